// Compaction among replicas: what one has removed must not mislead another.
import { expect } from 'vitest';
import {
  alter,
  always,
  cleanUp,
  compact,
  COMPACTED,
  expectAllToHold,
  logOf,
  newProducer,
  recoverAll,
  story,
  TOPIC,
  untilLeads,
  write,
} from './replication.fixture.ts';

story(
  'a tombstone stays until a replica that was away has compacted past it',
  COMPACTED,
  async (cluster, a, b, c) => {
    await write(cluster, 'k=1');
    await cluster.stop(c, { handOver: true });
    await write(cluster, ['k!', 'other=1']);
    await compact(cluster, a, b);
    await cluster.restart(a, { handOver: true });
    await cluster.settle();
    await compact(cluster, a, b);
    expect([a, b, c].map((node) => node.values(TOPIC))).toEqual([
      ['k!', 'other=1'],
      ['k!', 'other=1'],
      ['k=1'],
    ]);

    await recoverAll(cluster);
    await compact(cluster, a, b, c);
    await expectAllToHold(cluster, ['other=1']);
  },
);

story(
  'what a replica had compacted before it was wiped does not count',
  COMPACTED,
  async (cluster, a, b, c) => {
    await write(cluster, ['k=1', 'k!', 'other=1']);
    await compact(cluster, b, c);
    c.wipe();
    await recoverAll(cluster);
    await compact(cluster, a, b);
    expect([a.values(TOPIC), c.values(TOPIC)]).toEqual([
      ['k!', 'other=1'],
      ['k=1', 'k!', 'other=1'],
    ]);
  },
);

story('compaction spares a value whose successor is not committed', COMPACTED, async (cluster, a, b) => {
  await write(cluster, 'k=1');
  await cluster.settle();
  b.machine.pause();
  await write(cluster, 'k=2', 1);
  await cluster.advance(10);
  await cleanUp(cluster, a);
  expect(a.values(TOPIC)).toEqual(['k=1', 'k=2']);
});

story(
  'a log with gaps is copied and recovered after its topic has ceased to be compacted',
  COMPACTED,
  async (cluster, a, b, c) => {
    await write(cluster, ['first=1', 'k=1', 'k=2', 'k=3']);
    await compact(cluster, a, b, c);
    await alter(cluster, { 'cleanup.policy': 'delete' });
    c.wipe();
    await recoverAll(cluster);
    c.kill();
    await expectAllToHold(cluster, ['first=1', 'k=3']);
    expect(cluster.logged(/^Cutting the log|^Cannot replicate orders/)).toEqual([]);
  },
);

story(
  'a leader that copied a compacted log still finds where an old follower diverges',
  COMPACTED,
  async (cluster, a, b, c) => {
    await write(cluster, 'first=1');
    cluster.isolate(a);
    await write(cluster, 'orphan=1', 1);
    await cluster.leaderChange(TOPIC);
    await cluster.stop(a);
    await write(cluster, ['k=1', 'k=2', 'k=3']);
    await compact(cluster, b, c);
    c.wipe();
    await cluster.start(c);
    await cluster.settle();
    await cluster.restart(b, { handOver: true });
    await untilLeads(cluster, c);
    await expectAllToHold(cluster, ['first=1', 'k=3']);
  },
);

story(
  'a replica rebuilt from a compacted log recognises retries of batches that were emptied',
  COMPACTED,
  async (cluster, a, b, c) => {
    const send = await newProducer(cluster, (sequence) => `k=${sequence}`);
    await write(cluster, 'first=1');
    expect(await send([0, 1, 2])).toEqual([1, 2, 3]);
    await write(cluster, 'k=last');
    await compact(cluster, a, b, c);
    b.wipe();
    await recoverAll(cluster);
    await cluster.stop(a, { handOver: true });
    await untilLeads(cluster, b);
    expect(b.values(TOPIC)).toEqual(['first=1', 'k=last']);
    expect(await send([0, 2, 4, 3])).toEqual([1, 3, 'OUT_OF_ORDER_SEQUENCE_NUMBER', 5]);
  },
);

story(
  'a follower whose cleaner meets damage is not readmitted on what it reported before its cut',
  COMPACTED,
  async (cluster, _a, _b, c) => {
    await write(cluster, ['k=1', 'k=2', 'other=1']);
    await cluster.settle();
    const { path, position, bytes } = c.batches(TOPIC)[1]!;
    c.machine.disk.flip(path, position + bytes.length - 2, 1);
    always(
      cluster,
      'the ISR holds all that is committed',
      () => !cluster.isr(TOPIC).includes(c.id) || logOf(cluster, c).endOffset === 3,
    );
    await compact(cluster, c);
    await cluster.settle();
    expect(cluster.logged(/^Cutting the damaged log of orders-0 at offset 1/)).toHaveLength(1);
    expect(c.values(TOPIC).slice(-2)).toEqual(['k=2', 'other=1']);
  },
);

story(
  "a replica that started anew inside a compacted gap can follow a leader that still has the gap's batch",
  { ...COMPACTED, topic: { ...COMPACTED.topic, 'cleanup.policy': 'compact,delete' } },
  async (cluster, a, b, c) => {
    await cluster.stop(c, { handOver: true });
    await write(cluster, 'first=1');
    await cluster.run(cluster.client.produce(a, TOPIC, ['k=1', 'k=2', 'k=3']));
    await write(cluster, 'k=4');
    await compact(cluster, a);
    expect((await cluster.run(cluster.client.deleteRecords(a, TOPIC, 2))).error).toBe('NONE');
    await cluster.start(c);
    await cluster.settle();
    c.machine.powerCut('lose-unsynced');
    await cluster.stop(a, { handOver: true });
    await untilLeads(cluster, b);
    await cluster.start(c);
    await cluster.advance(10_000);
    expect(cluster.logged(/^Cannot replicate orders/)).toEqual([]);
    expect(cluster.isr(TOPIC)).toContain(c.id);
    expect(logOf(cluster, c).startOffset).toBe(2);
  },
);

story(
  'a tombstone stays for delete.retention.ms on a replica that still served the value it deletes',
  { ...COMPACTED, topic: { ...COMPACTED.topic, 'delete.retention.ms': 20_000 } },
  async (cluster, a, b, c) => {
    await write(cluster, 'k=1');
    await cluster.stop(c, { handOver: true });
    await write(cluster, ['k!', 'other=1']);
    await compact(cluster, a, b);
    await cluster.advance(20_000);
    await recoverAll(cluster);
    expect(c.values(TOPIC)).toEqual(['k=1', 'k!', 'other=1']);
    await compact(cluster, a, b, c);
    expect(c.values(TOPIC)).toEqual(['k!', 'other=1']);
    await cluster.advance(20_000);
    await compact(cluster, a, b, c);
    await expectAllToHold(cluster, ['other=1']);
  },
);
