// Moves of replicas: what they wait for, what they delete, and what they carry along.
import { describe, expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { type Cluster, scenario } from '../cluster.ts';
import { stable, UNVERIFIED, Writer } from './partition-transactions.fixture.ts';
import { ask, begin, move, untilDeleted, WITH_SPARE } from './reassignment.fixture.ts';
import {
  compact,
  COMPACTED,
  expectAllToHold,
  newProducer,
  recoverAll,
  story,
  TOPIC,
  untilIsr,
  write,
} from './replication.fixture.ts';

describe('a move ends with nothing lost', () => {
  const isAdded = (cluster: Cluster) => cluster.state(TOPIC).replicas.includes(4);
  const stages: Record<string, (cluster: Cluster) => boolean> = {
    'it is recorded': isAdded,
    'the copy is half made': (cluster) => cluster.node(4).values(TOPIC).length > 0,
    'the new replica is proposed': (cluster) =>
      cluster.node(1).replica(cluster.state(TOPIC))?.leader?.proposal !== undefined,
    'the old replica is dropped': (cluster) => !cluster.state(TOPIC).replicas.includes(1),
  };
  const victims = { 'the old leader': [1], 'the new replica': [4], 'every node': [1, 2, 3, 4, 101] };
  const settings = { 'replica.fetch.max.bytes': 1 };
  for (const [stage, isReached] of Object.entries(stages)) {
    for (const [victim, ids] of Object.entries(victims)) {
      story(
        `though ${victim} is killed when ${stage}`,
        { ...WITH_SPARE, settings },
        async (cluster, a, b) => {
          await write(cluster, ['one', 'two', 'three']);
          void cluster.client.reassign(b, TOPIC, [4, 2, 3]);
          await cluster.until(() => isReached(cluster));
          for (const id of ids) cluster.node(id).kill();
          await expectAllToHold(cluster, ['one', 'two', 'three']);
          expect(cluster.state(TOPIC)).toMatchObject({ replicas: [4, 2, 3], reassignment: null });
          await untilDeleted(cluster, a);
        },
      );
    }
  }
});

story(
  'the only copy is deleted only once its successor would survive a power cut',
  { replicas: [1] },
  async (cluster, a, b) => {
    await write(cluster, ['one', 'two']);
    await begin(cluster, [2]);
    await cluster.until(() => cluster.state(TOPIC).reassignment === null);
    b.powerCut();
    await untilDeleted(cluster, a);
    await expectAllToHold(cluster, ['one', 'two']);
  },
);

story('a move waits for the broker that has the only copy', { replicas: [1] }, async (cluster, a) => {
  await write(cluster, 'one');
  await cluster.stop(a, { handOver: true });
  await begin(cluster, [2, 3]);
  await cluster.advance(10_000);
  expect(cluster.state(TOPIC)).toMatchObject({ replicas: [2, 3, 1], leader: -1 });
  await expectAllToHold(cluster, ['one']);
  expect(cluster.state(TOPIC).replicas).toEqual([2, 3]);
});

story(
  'a dead replica is replaced, and deletes its log when it starts again',
  WITH_SPARE,
  async (cluster, a, b, c) => {
    await write(cluster, 'one');
    c.kill();
    await untilIsr(cluster, a, b);
    await move(cluster, [1, 2, 4]);
    expect(c.values(TOPIC)).toEqual(['one']);
    await expectAllToHold(cluster, ['one']);
    await untilDeleted(cluster, c);
  },
);

const absences: Record<string, (cluster: Cluster, node: ClusterNode) => unknown> = {
  stopped: (cluster, node) => cluster.stop(node, { handOver: true }),
  'cut off': (cluster, node) => cluster.isolate(node),
};
for (const [absence, takeAway] of Object.entries(absences)) {
  story(
    `a replica that is dropped and added back while ${absence} revives no deleted key`,
    COMPACTED,
    async (cluster, a, b, c) => {
      await write(cluster, 'k=1');
      await takeAway(cluster, c);
      await untilIsr(cluster, a, b);
      await begin(cluster, [1, 2]);
      await write(cluster, ['k!', 'other=1']);
      await compact(cluster, a, b);
      await begin(cluster, [1, 2, 3]);
      expect([a.values(TOPIC), c.values(TOPIC)]).toEqual([['other=1'], ['k=1']]);
      await expectAllToHold(cluster, ['other=1']);
    },
  );
}

story(
  'a leader that was dropped while cut off acknowledges nothing',
  WITH_SPARE,
  async (cluster, a, b, c) => {
    await write(cluster, 'one');
    cluster.isolate(a);
    await untilIsr(cluster, b, c);
    await begin(cluster, [2, 3, 4]);
    await untilIsr(cluster, b, c, cluster.node(4));
    expect((await cluster.produce(TOPIC, 'stale', { to: a, timeoutMs: 500 })).error).toBe(
      'REQUEST_TIMED_OUT',
    );
    await write(cluster, 'two');
    await expectAllToHold(cluster, ['one', 'two']);
    await untilDeleted(cluster, a);
  },
);

story(
  'a cancel deletes the unfinished copy, whose late proposal admits nobody',
  WITH_SPARE,
  async (cluster, a, b) => {
    const d = cluster.node(4);
    await write(cluster, 'one');
    await begin(cluster, [4, 2, 3]);
    await cluster.until(() => d.values(TOPIC).length > 0);
    cluster.separate(a, cluster.controller!);
    await cluster.until(() => a.replica(cluster.state(TOPIC))?.leader?.proposal !== undefined);
    expect(await cluster.run(cluster.client.reassign(b, TOPIC, null))).toBe('NONE');
    await untilDeleted(cluster, d);
    await expectAllToHold(cluster, ['one']);
    expect(cluster.state(TOPIC)).toMatchObject({ replicas: [1, 2, 3], isr: [1, 2, 3] });
    expect(await ask(cluster, null)).toBe('NO_REASSIGNMENT_IN_PROGRESS');
  },
);

story(
  'a cancel is refused while only a new replica has the newest records',
  { replicas: [1] },
  async (cluster, a, b, c) => {
    await cluster.stop(c, { handOver: true });
    await begin(cluster, [2, 3]);
    await untilIsr(cluster, a, b);
    await cluster.stop(a, { handOver: true });
    await cluster.settle();
    await write(cluster, 'one');
    expect(await ask(cluster, null)).toBe('INVALID_REPLICA_ASSIGNMENT');
    await begin(cluster, [1]);
    await expectAllToHold(cluster, ['one']);
    expect(cluster.state(TOPIC).replicas).toEqual([1]);
  },
);

story(
  'the default minimum ISR rises only when the replicas that it needs are there',
  { replicas: [1] },
  async (cluster, a, b, c) => {
    for (const node of [b, c]) await cluster.stop(node, { handOver: true });
    await begin(cluster, [1, 2, 3]);
    await write(cluster, 'alone');
    await expectAllToHold(cluster, ['alone']);
    for (const node of [b, c]) await cluster.stop(node, { handOver: true });
    await untilIsr(cluster, a);
    expect((await cluster.produce(TOPIC, 'refused')).error).toBe('NOT_ENOUGH_REPLICAS');
    await begin(cluster, [1]);
    await write(cluster, 'again');
  },
);

story(
  'transactions and sequences move with a log whose start is gone',
  { replicas: [1], settings: UNVERIFIED },
  async (cluster, a) => {
    const send = await newProducer(cluster);
    const [open, aborted] = [new Writer(cluster, 1000n), new Writer(cluster, 1001n)];
    expect(await send([0])).toEqual([0]);
    await aborted.write('discarded', 'abort');
    await open.write('pending');
    expect((await cluster.run(cluster.client.deleteRecords(a, TOPIC, 1))).error).toBe('NONE');
    await move(cluster, [2, 3]);
    expect(await stable(cluster, 1)).toEqual({ values: [], lastStableOffset: 3 });
    expect(await send([0, 2, 1])).toEqual([0, 'OUT_OF_ORDER_SEQUENCE_NUMBER', 4]);
    await open.write('commit');
    expect((await stable(cluster, 1)).values).toEqual(['pending', 'value1']);
  },
);

story(
  "a group's offsets move with their internal partition",
  { settings: { 'offsets.topic.num.partitions': 1, 'offsets.topic.replication.factor': 1 } },
  async (cluster) => {
    const offsets = [{ topic: TOPIC, partition: 0, offset: 7 }];
    await cluster.run(cluster.admin.alterGroupOffsets('billing', offsets));
    const former = cluster.leader('__consumer_offsets');
    await move(
      cluster,
      [1, 2, 3].filter((id) => id !== former.id),
      '__consumer_offsets',
    );
    former.wipe();
    await recoverAll(cluster);
    expect(await cluster.run(cluster.admin.listGroupOffsets('billing'))).toMatchObject(offsets);
  },
);

test(
  'a ledger partition is reassigned to one live owner',
  scenario({ brokers: 3, controllers: 1, bookies: 3 }, async (cluster) => {
    await cluster.ledgerTopic(TOPIC, { owner: 1 });
    await write(cluster, 'one');
    await cluster.stop(cluster.node(3), { handOver: true });
    const refusals = [await ask(cluster, [1, 2]), await ask(cluster, [3]), await ask(cluster, null)];
    expect(refusals).toEqual([
      'INVALID_REPLICA_ASSIGNMENT',
      'INVALID_REPLICA_ASSIGNMENT',
      'NO_REASSIGNMENT_IN_PROGRESS',
    ]);
    await move(cluster, [2]);
    expect(cluster.state(TOPIC)).toMatchObject({ leader: 2, preferredOwner: 2 });
    expect((await cluster.fetch(TOPIC)).values).toEqual(['one']);
  }),
);
