// Disks that are down to their reserve, and disks that something else has filled to the last byte.
import { OFFSETS_TOPIC } from '@lograft/coordinator';
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { type Cluster, scenario, type Settings } from '../cluster.ts';
import { TransactionalEpoch } from '../raw-transactions.ts';
import { ledgerStory, readAll } from './ledger.fixture.ts';
import { alter, elect, expectAllToHold, story, TOPIC, untilIsr, write } from './replication.fixture.ts';

const RESERVE_BYTES = 1_000_000;
const LARGE = 'x'.repeat(50_000);
const settings = {
  'log.disk.reserve.bytes': RESERVE_BYTES,
  'offsets.topic.num.partitions': 1,
  'transaction.state.log.num.partitions': 1,
  'replica.high.watermark.checkpoint.interval.ms': 500,
};

/** One node is the whole cluster, so nothing can move away from its disk. */
function loneStory(title: string, more: Settings, tell: (cluster: Cluster, a: ClusterNode) => Promise<void>) {
  test(
    title,
    scenario({ brokers: 1, settings: { ...settings, ...more } }, async (cluster) => {
      await cluster.topic(TOPIC, { settings: { 'internal.segment.bytes': 60_000 } });
      await tell(cluster, cluster.node(1));
    }),
  );
}

async function leaveFree(cluster: Cluster, freeBytes: number, ...nodes: ClusterNode[]) {
  for (const { machine } of nodes) machine.disk.limitSpace(freeBytes);
  await cluster.until(() => nodes.every(({ id, image }) => image!.isFull(id)));
}

/** Gives the values that were acknowledged. */
async function writeUntilRefused(cluster: Cluster, textOf = (count: number) => `${count} ${LARGE}`) {
  const values: string[] = [];
  for (let count = 0; count < 50; count++) {
    const { error } = await cluster.produce(TOPIC, textOf(count));
    if (error === 'KAFKA_STORAGE_ERROR') return values;
    expect(error).toBe('NONE');
    values.push(textOf(count));
    await cluster.advance(300);
  }
  throw new Error('the disk never filled');
}

const untilRoom = (cluster: Cluster, { id }: ClusterNode) =>
  cluster.until(() => !cluster.image!.isFull(id), 10_000);

async function commit(cluster: Cluster, offset: number) {
  await cluster.run(cluster.admin.alterGroupOffsets('billing', [{ topic: TOPIC, partition: 0, offset }]));
  expect(await cluster.run(cluster.admin.listGroupOffsets('billing'))).toMatchObject([{ offset }]);
}

loneStory('at the reserve only producers are refused, through a stop and a crash', {}, async (cluster, a) => {
  const taken = { protocol: 'newer', transactionalId: 'pay', transactionTimeoutMs: 600_000 } as const;
  await cluster.run(cluster.admin.describeTransaction('pay').catch(() => {}));
  const open = (await cluster.run(TransactionalEpoch.take(cluster.client, a, taken)))!;
  await cluster.produce(TOPIC, 'open', open.nextBatch(TOPIC));
  a.machine.disk.limitSpace(RESERVE_BYTES + 120_000);
  await cluster.advance(1000);
  const values = ['open', ...(await writeUntilRefused(cluster))];
  expect(Math.abs(a.machine.disk.freeBytes - RESERVE_BYTES)).toBeLessThan(LARGE.length);

  expect((await cluster.run(open.end(cluster.client, a, 'commit'))).error).toBe('NONE');
  await commit(cluster, 1);
  await cluster.restart(a);
  a.kill();
  await cluster.start();
  await cluster.settle();
  await commit(cluster, 2);
  expect((await cluster.produce(TOPIC, 'late', { acks: 1 })).error).toBe('KAFKA_STORAGE_ERROR');
  expect(await readAll(cluster)).toEqual(values);
  expect(await cluster.fetch(TOPIC)).toMatchObject({ lastStableOffset: values.length + 1 });
  const { problems } = await cluster.run(cluster.admin.describeHealth());
  expect(problems.map(({ code }) => code)).toEqual(['DISK_FULL']);
});

const remedies = {
  DeleteRecords: (cluster: Cluster) => cluster.run(cluster.client.deleteRecords(cluster.node(1), TOPIC, -1)),
  'a shorter retention': (cluster: Cluster) => alter(cluster, { 'retention.bytes': 1 }),
  compaction: (cluster: Cluster) => alter(cluster, { 'cleanup.policy': 'compact' }),
};
for (const [name, remedy] of Object.entries(remedies)) {
  loneStory(
    `writes resume by themselves when ${name} has made room`,
    { 'log.cleaner.backoff.ms': 500 },
    async (cluster, a) => {
      a.machine.disk.limitSpace(RESERVE_BYTES + 400_000);
      await cluster.advance(1000);
      await writeUntilRefused(cluster, () => `key=${LARGE}`);
      await cluster.until(() => a.image!.isFull(a.id));
      await remedy(cluster);
      await untilRoom(cluster, a);
      await write(cluster, 'key=again');
    },
  );
}

story(
  'a full leader hands over, drops out of the ISR, and returns',
  { settings },
  async (cluster, a, b, c) => {
    await commit(cluster, 0);
    await leaveFree(cluster, RESERVE_BYTES * 0.8, a);
    await cluster.settle();
    expect(cluster.leader(TOPIC)).toBe(b);
    expect(cluster.leader(OFFSETS_TOPIC)).not.toBe(a);
    expect(await elect(cluster, 'PREFERRED', b)).toBe('PREFERRED_LEADER_NOT_AVAILABLE');
    // Each within the client's five seconds, and so long before replica.lag.time.max.ms.
    const values = [LARGE, LARGE, 'last'];
    await write(cluster, values);
    await untilIsr(cluster, b, c);
    await commit(cluster, 3);
    expect(cluster.isr(OFFSETS_TOPIC)).toEqual([1, 2, 3]);
    await expectAllToHold(cluster, values);
    await untilRoom(cluster, a);
    expect(await elect(cluster, 'PREFERRED', b)).toBe('NONE');
  },
);

story(
  'with too few replicas that have room, nothing is appended and all stay in sync',
  { settings },
  async (cluster, a, b, c) => {
    await write(cluster, 'before');
    await leaveFree(cluster, RESERVE_BYTES * 0.9, b, c);
    await cluster.settle();
    expect((await cluster.produce(TOPIC, 'refused')).error).toBe('KAFKA_STORAGE_ERROR');
    await leaveFree(cluster, RESERVE_BYTES * 0.9, a);
    await commit(cluster, 1);
    expect(cluster.state(TOPIC)).toMatchObject({ leader: a.id, leaderEpoch: 0, isr: [1, 2, 3] });

    for (const { machine } of [b, c]) machine.disk.heal();
    await cluster.leaderChange(TOPIC);
    await cluster.settle();
    await write(cluster, 'after');
    await expectAllToHold(cluster, ['before', 'after']);
  },
);

for (const end of ['stop', 'crash'] as const) {
  loneStory(
    `with no byte free, a lone node serves reads after a ${end}, and a topic can be deleted`,
    // Every change of the metadata makes a snapshot due, for which there is no room.
    { 'metadata.log.max.record.bytes.between.snapshots': 1 },
    async (cluster, a) => {
      const values = Array<string>(30).fill(LARGE);
      await write(cluster, values);
      await leaveFree(cluster, 0, a);
      if (end === 'stop') await cluster.stop(a);
      else a.kill();
      a.machine.disk.limitSpace(0);
      await cluster.start();
      await cluster.settle();
      a.machine.disk.limitSpace(0);
      expect(await readAll(cluster)).toEqual(values);

      await cluster.run(cluster.admin.createTopic({ name: 'next' }));
      await cluster.run(cluster.admin.deleteTopic(TOPIC));
      await untilRoom(cluster, a);
      await cluster.settle();
      expect((await cluster.produce('next', 'again')).error).toBe('NONE');
    },
  );
}

for (const role of ['leader', 'follower'] as const) {
  story(
    `a Raft ${role} with no room for its log holds up no change, and catches up`,
    { controllers: 0, settings },
    async (cluster) => {
      const full = cluster.voters.find((node) => (node === cluster.controller) === (role === 'leader'))!;
      await leaveFree(cluster, 0, full);
      const configs = { 'leader.replication.throttled.replicas': Array(3000).fill('0:1').join() };
      for (let count = 0; cluster.logged(/no room for the cluster's metadata/).length === 0; count++) {
        expect(count).toBeLessThan(200);
        await cluster.run(cluster.admin.createTopic({ name: `${count}`.padEnd(200, 'x'), configs }));
      }
      await cluster.run(cluster.admin.createTopic({ name: 'later' }));
      await cluster.until(() => full.image!.topicNamed('later') !== undefined);
      await write(cluster, 'meanwhile');

      cluster.heal();
      await cluster.settle();
      full.powerCut();
      await expectAllToHold(cluster, ['meanwhile']);
    },
  );
}

ledgerStory(
  'bookies with no byte free restart, serve reads, and take entries once there is room',
  { settings: { ...settings, 'bookie.disk.reserve.bytes': RESERVE_BYTES } },
  async ({ cluster, x, y, z }) => {
    await write(cluster, 'second');
    for (const { machine } of [x, y, z]) machine.disk.limitSpace(0);
    await cluster.restart(x);
    y.kill();
    await cluster.start();
    await cluster.until(() =>
      [x, y, z].every(({ id }) => cluster.image!.ledgers.bookies.get(id)!.isReadOnly),
    );
    expect(await readAll(cluster)).toEqual(['first', 'second']);
    cluster.heal();
    await cluster.advance(3000);
    await cluster.settle();
    await write(cluster, 'third');
    expect(await readAll(cluster)).toEqual(['first', 'second', 'third']);
  },
);
