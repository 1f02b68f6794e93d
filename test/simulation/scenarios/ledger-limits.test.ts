// Ledger partitions on full disks, in great numbers, and under settings at the ends of their ranges.
import { expect, test } from 'vitest';
import { scenario } from '../cluster.ts';
import { hold, ledgerStory, move, readAll, stateOf, TOPIC, write } from './ledger.fixture.ts';

const RESERVE_BYTES = 200_000;
const LARGE = 'x'.repeat(20_000);

for (const [when, isRefused] of [
  ['between two batches', false],
  ['under a batch', true],
] as const) {
  ledgerStory(
    `retention frees disks that one open ledger has filled ${when}, and its producers are kept`,
    {
      topic: { 'retention.ms': 10_000 },
      settings: {
        'bookie.disk.reserve.bytes': RESERVE_BYTES,
        'bookie.flush.interval.ms': 100,
        'log.retention.check.interval.ms': 500,
      },
    },
    async ({ cluster, owner, heir, ledger }) => {
      const batch = { ...(await cluster.run(cluster.client.newProducer(owner)))!, baseSequence: 0 };
      await cluster.produce(TOPIC, 'once', batch);
      await write(cluster, Array(10).fill(LARGE));
      await cluster.advance(2000);
      const modes = () => cluster.bookies.map(({ id }) => cluster.image!.ledgers.bookies.get(id)!.isReadOnly);
      for (const { machine } of cluster.bookies) machine.disk.limitSpace(RESERVE_BYTES - 1000);
      await cluster.until(() => !modes().includes(false));
      if (isRefused)
        expect((await cluster.produce(TOPIC, 'late', { timeoutMs: 500 })).error).not.toBe('NONE');

      await cluster.until(() => stateOf(cluster, ledger) === undefined && !modes().includes(true), 30_000);
      await move(cluster, heir);
      expect(await cluster.produce(TOPIC, 'once', batch)).toEqual({ error: 'NONE', offset: 1 });
      await write(cluster, 'again');
      expect(await readAll(cluster)).toEqual(['again']);
    },
  );
}

test(
  'many takeovers do not each wait for a bookie that is known to be down',
  scenario({ brokers: 2, controllers: 1, bookies: 4 }, async (cluster) => {
    const partitions = 200;
    const { owner } = await cluster.ledgerTopic(TOPIC, { partitions, quorums: [3, 2, 2], owner: 1 });
    const writes = Array.from({ length: partitions }, (_, partition) =>
      cluster.client.produce(owner, TOPIC, ['first'], { partition }),
    );
    expect(new Set((await cluster.run(Promise.all(writes))).map(({ error }) => error))).toEqual(
      new Set(['NONE']),
    );
    const down = cluster.bookies[0]!;
    down.machine.pause();
    await cluster.until(() => !cluster.image!.ledgers.bookies.get(down.id)!.isLive);
    owner.kill();
    await cluster.until(() => cluster.state(TOPIC).leader === 2);
    const isTaken = (partition) => cluster.chain(TOPIC, partition).ledgers[0]!.sealed !== null;
    // One request timeout, and not one for each few partitions.
    await cluster.until(() => writes.every((_, partition) => isTaken(partition)), 5000);
  }),
);

ledgerStory(
  'a fetch with no limit at all is answered',
  { settings: { 'fetch.max.bytes': 2 ** 31 - 1 } },
  async ({ cluster }) => {
    await write(cluster, 'second');
    expect((await cluster.fetch(TOPIC, { maxBytes: 2 ** 31 - 1 })).values).toEqual(['first', 'second']);
  },
);

ledgerStory(
  'batches that each fit socket.request.max.bytes reach the bookies, however many go together',
  { settings: { 'socket.request.max.bytes': 30_000 } },
  async ({ cluster, x, y, send }) => {
    for (const bookie of [x, y]) bookie.machine.pause();
    const answers = Promise.all([send(LARGE), send(LARGE), send(LARGE)]);
    await cluster.advance(3500);
    cluster.heal();
    expect((await cluster.run(answers)).map(({ offset }) => offset)).toEqual([1, 2, 3]);
    expect((await cluster.run(send('x'.repeat(29_840)))).error).toBe('MESSAGE_TOO_LARGE');
    await write(cluster, 'x'.repeat(29_750));
  },
);

ledgerStory(
  "a ledger topic's settings for replicas and segments are said to have no effect",
  { topic: { 'segment.ms': 1000, 'retention.ms': 100_000, 'min.insync.replicas': 3 } },
  async ({ cluster }) => {
    expect(cluster.logged(/have no effect/)).toEqual([
      `These settings of topic ${TOPIC} are kept but have no effect: segment.ms, min.insync.replicas`,
    ]);
  },
);

ledgerStory(
  'a partition whose roll is undecided holds up a connection once, and not at every retry',
  { topic: { 'ledger.max.entries': 3 }, settings: { 'ledger.request.timeout.ms': 500 } },
  async ({ cluster, owner, send }) => {
    hold(cluster, owner, cluster.controller!);
    await write(cluster, 'last');
    const startMs = cluster.world.nowMs;
    const answers = await cluster.run(Promise.all(['a', 'b', 'c'].map((value) => send(value))));
    expect(answers.map(({ error }) => error)).toEqual(Array(3).fill('NOT_ENOUGH_REPLICAS'));
    expect(cluster.world.nowMs - startMs).toBeLessThan(1000);

    cluster.heal();
    await cluster.advance(500);
    await write(cluster, 'again');
  },
);

ledgerStory(
  'a snapshot that no bookie would take is named as the reason why writes stop',
  { settings: { 'socket.request.max.bytes': 2000 }, topic: { 'ledger.max.entries': 20 } },
  async ({ cluster }) => {
    const produce = (producerId: bigint) =>
      cluster.produce(TOPIC, 'a', { producerId, producerEpoch: 0, baseSequence: 0 });
    let producerId = 0n;
    while (producerId < 100n && (await produce(producerId)).error === 'NONE') producerId += 1n;
    expect(producerId).toBeLessThan(100n);
    expect(cluster.logged(/until socket.request.max.bytes is raised/)).toHaveLength(1);
  },
);
