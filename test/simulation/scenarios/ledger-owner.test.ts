// How an owner spends time and memory when bookies or the controller are slow.
import { expect, test } from 'vitest';
import { type Cluster, scenario } from '../cluster.ts';

const TOPIC = 'orders';
const MIB = 1024 * 1024;
const settings = { 'log.tail.cache.bytes': 0, 'auto.leader.rebalance.enable': false };
const SHAPE = { brokers: 2, controllers: 1, bookies: 3, settings };

const numbers = (count: number) => Array.from({ length: count }, (_, each) => String(each));

async function write(cluster: Cluster, values: string[]) {
  for (const value of values) expect((await cluster.produce(TOPIC, value)).error).toBe('NONE');
}

test(
  'a read that one bookie does not answer goes to another, long before it would time out',
  scenario(SHAPE, async (cluster) => {
    await cluster.ledgerTopic(TOPIC, { quorums: [3, 2, 2] });
    await write(cluster, numbers(9));
    for (const { machine } of cluster.bookies) {
      machine.pause();
      const startMs = cluster.world.nowMs;
      expect((await cluster.fetch(TOPIC, { offset: 1 })).values).toEqual(numbers(9).slice(1));
      expect(cluster.world.nowMs - startMs).toBeLessThan(500);
      machine.resume();
    }
  }),
);

test(
  'without a controller a full ledger grows, and it rolls once there is one',
  scenario(SHAPE, async (cluster) => {
    const { owner } = await cluster.ledgerTopic(TOPIC, { settings: { 'ledger.max.entries': 3 } });
    await write(cluster, ['first']);
    const { id } = cluster.tail(TOPIC);
    cluster.controller!.kill();
    await cluster.until(() => owner.run!.node!.cluster.quorum.leader === undefined);
    await write(cluster, numbers(8));

    await cluster.start();
    await cluster.until(() => cluster.tail(TOPIC).id !== id);
    expect(cluster.chain(TOPIC).ledgers[0]!.sealed).toMatchObject({ entryCount: 10, endOffset: 9 });
  }),
);

test(
  'entries are held for a paused bookie only up to a bound',
  scenario({ ...SHAPE, settings: { ...settings, 'ledger.request.timeout.ms': 600_000 } }, async (cluster) => {
    const { owner } = await cluster.ledgerTopic(TOPIC);
    await write(cluster, ['first']);
    const [paused] = cluster.tail(TOPIC).fragments[0]!.ensemble;
    const isWaitedFor = () => owner.run!.node!['broker']!['bookies'].isReachable(paused!);
    cluster.node(paused!.bookieId).machine.pause();
    const large = (count: number) => Array.from({ length: count }, () => 'x'.repeat(MIB - 1024));
    await write(cluster, large(30));
    expect(isWaitedFor()).toBe(true);
    await write(cluster, large(6));
    expect(isWaitedFor()).toBe(false);
  }),
);

test(
  'a new owner needs nothing from before the newest snapshot, and still knows a retry from then',
  scenario(
    { ...SHAPE, settings: { ...settings, 'ledger.snapshot.interval.bytes': 1000 } },
    async (cluster) => {
      const { owner } = await cluster.ledgerTopic(TOPIC);
      const producer = { producerId: 7n, producerEpoch: 0, baseSequence: 0 };
      await cluster.produce(TOPIC, 'the oldest record', producer);
      await write(cluster, numbers(40));
      for (const bookie of cluster.bookies) {
        await cluster.stop(bookie);
        const [path] = bookie.files('bookie-ledgers', '.entries');
        bookie.machine.disk.flip(path!, bookie.machine.disk.read(path!).indexOf('the oldest record'));
        await cluster.start(bookie);
      }

      owner.kill();
      await cluster.leaderChange(TOPIC);
      expect(await cluster.produce(TOPIC, 'the oldest record', producer)).toEqual({
        error: 'NONE',
        offset: 0,
      });
      expect((await cluster.fetch(TOPIC)).error).toBe('KAFKA_STORAGE_ERROR');
      expect((await cluster.fetch(TOPIC, { offset: 2 })).values).toEqual(numbers(40).slice(1));
    },
  ),
);
