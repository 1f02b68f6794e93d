// What one partition makes of transactions, whatever happens to its replicas.
import { ErrorCode, Fetch, ListOffsets, OffsetQuery, READ_COMMITTED } from '@lograft/protocol';
import { expect } from 'vitest';
import { RawClient } from '../raw-client.ts';
import { readCommitted, stable, UNVERIFIED, Writer } from './partition-transactions.fixture.ts';
import { elect, handLeadToSecond, logOf, recoverAll, story, TOPIC, write } from './replication.fixture.ts';

const PLAIN = { settings: UNVERIFIED };
/** Each batch has a segment of its own. */
const ROLLING = { ...PLAIN, topic: { 'internal.segment.bytes': 100 } };

story(
  'a waiting read_committed fetch returns once the marker is committed, and no sooner',
  PLAIN,
  async (cluster, a, b) => {
    const writer = new Writer(cluster);
    await writer.write('inside');
    await write(cluster, 'outside');
    expect((await cluster.fetch(TOPIC)).values).toEqual(['inside', 'outside']);

    b.machine.pause();
    const ended = writer.end('commit');
    await cluster.until(() => a.values(TOPIC).includes('commit'));
    const reader = new RawClient(cluster.world.machine('reader').start());
    let values: string[] | undefined;
    void reader
      .fetch(a, TOPIC, { isolationLevel: 'read_committed', maxWaitMs: 60_000 })
      .then((answer) => (values = answer.values));
    await cluster.advance(500);
    expect(values).toBeUndefined();

    b.machine.resume();
    expect(await cluster.run(ended)).toBe('NONE');
    await cluster.until(() => values !== undefined, 100);
    expect(values).toEqual(['inside', 'outside']);
  },
);

story('ListOffsets stops at the last stable offset only for read_committed', PLAIN, async (cluster, a) => {
  await write(cluster, 'before');
  await cluster.advance(10);
  const laterMs = cluster.client.host.clock.wallMs();
  await new Writer(cluster).write('inside');
  const offsetsAt = async (isolationLevel: number) => {
    const offsets = [];
    for (const timestamp of [
      OffsetQuery.EARLIEST,
      OffsetQuery.LATEST,
      0,
      laterMs,
      OffsetQuery.MAX_TIMESTAMP,
    ]) {
      const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp }] }];
      const response = await cluster.run(
        cluster.client.ask(a, ListOffsets, 7, { replicaId: -1, isolationLevel, topics }),
      );
      offsets.push(response!.topics[0]!.partitions[0]!.offset);
    }
    return offsets;
  };
  expect(await offsetsAt(0)).toEqual([0, 2, 0, 1, 1]);
  expect(await offsetsAt(READ_COMMITTED)).toEqual([0, 1, 0, -1, -1]);
});

story(
  'a fetch from the middle of an aborted transaction lists it, if it is read_committed',
  ROLLING,
  async (cluster, a) => {
    await new Writer(cluster).write('first', 'second', 'third', 'abort', 'next', 'commit');
    const fetchAt = async (isolationLevel: number) => {
      const topics = [{ topic: TOPIC, partitions: [{ partition: 0, fetchOffset: 1, partitionMaxBytes: 1 }] }];
      const request = { maxWaitMs: 0, minBytes: 1, isolationLevel, topics };
      return (await cluster.run(cluster.client.ask(a, Fetch, 12, request)))!.responses[0]!.partitions[0];
    };
    expect(await fetchAt(READ_COMMITTED)).toMatchObject({
      errorCode: ErrorCode.NONE,
      abortedTransactions: [{ producerId: 1000n, firstOffset: 0 }],
    });
    expect(await fetchAt(0)).toMatchObject({ abortedTransactions: null, lastStableOffset: 6 });
    expect((await stable(cluster, 1)).values).toEqual(['next']);
  },
);

story(
  'open and aborted transactions, and the fencing of a coordinator, outlast failover and restarts',
  ROLLING,
  async (cluster, a, b, c) => {
    const writer = new Writer(cluster);
    await writer.write('aborted', 'abort', 'committed', 'commit', 'open');
    const expectAllKnown = async () => {
      expect(await stable(cluster)).toEqual({ values: ['committed'], lastStableOffset: 4 });
      expect(await cluster.run(writer.end('abort', 4))).toBe('TRANSACTION_COORDINATOR_FENCED');
    };
    await handLeadToSecond(cluster);
    await expectAllKnown();

    for (const node of [a, b, c]) node.kill();
    await recoverAll(cluster);
    await expectAllKnown();
    await writer.write('commit');
    expect((await stable(cluster)).values).toEqual(['committed', 'open']);
  },
);

story('a marker that is cut off leaves its transaction open', PLAIN, async (cluster, a) => {
  const writer = new Writer(cluster);
  await writer.write('inside');
  cluster.isolate(a);
  const lost = writer.end('abort');
  await cluster.leaderChange(TOPIC);
  expect(a.values(TOPIC)).toEqual(['inside', 'abort']);
  expect(await cluster.run(lost)).not.toBe('NONE');
  await recoverAll(cluster);
  expect(await elect(cluster, 'PREFERRED', a)).toBe('NONE');
  await cluster.settle();

  expect(cluster.leader(TOPIC)).toBe(a);
  expect(await stable(cluster)).toEqual({ values: [], lastStableOffset: 0 });
  await writer.write('commit');
  expect((await stable(cluster)).values).toEqual(['inside']);
});

story(
  "a replica that starts from its leader's snapshot knows the transactions that began in deleted records",
  ROLLING,
  async (cluster, a, b, c) => {
    const [open, aborted] = [new Writer(cluster, 1000n), new Writer(cluster, 1001n)];
    await open.write('deleted');
    await aborted.write('deleted too', 'aborted', 'abort');
    await write(cluster, 'plain');
    expect((await cluster.run(cluster.client.deleteRecords(a, TOPIC, 2))).error).toBe('NONE');
    b.wipe();
    await recoverAll(cluster);
    await cluster.stop(c, { handOver: true });
    await cluster.restart(a, { handOver: true });
    await cluster.settle();

    expect([cluster.leader(TOPIC).id, logOf(cluster, b).startOffset]).toEqual([b.id, 2]);
    expect(await readCommitted(cluster, { offset: 2 })).toMatchObject({ values: [], lastStableOffset: 2 });
    await open.write('commit');
    expect(await stable(cluster, 2)).toEqual({ values: ['plain'], lastStableOffset: 6 });
  },
);
