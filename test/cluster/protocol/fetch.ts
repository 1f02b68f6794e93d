import { buildBatch, errorName, Fetch, OffsetQuery } from '@lograft/protocol';
import { beforeAll, expect, test } from 'vitest';
import { createTopic, describeTopic, only } from '../../support/admin.ts';
import type { Cluster } from '../../support/index.ts';
import { batchesIn } from '../../support/partition-files.ts';
import { ask } from '../../support/raw-connection.ts';
import {
  batchOf,
  connect,
  fetch,
  fetchRequest,
  fetchResults,
  FOREVER_MS,
  listOffset,
  produce,
  valuesIn,
} from '../requests.fixture.ts';

const NO_BYTES = Buffer.alloc(0);

export function fetchCases(cluster: Cluster) {
  const broker = cluster.node(1);
  const batch = batchOf(['a', 'b', 'c'].map((letter) => letter.repeat(100)));
  const baseOffsets = (records: Buffer | null) => batchesIn(records!).map((b) => b.baseOffset);

  // Partition 0 is empty, 1 and 2 hold two batches of three records, and 3 is led elsewhere.
  beforeAll(async () => {
    await createTopic(cluster, 'shelf', { assignment: [[1], [1], [1], [2]] });
    for (const partition of [1, 1, 2, 2]) await produce(broker, 'shelf', batch, { partition });
  });

  test.for([
    ['an empty partition', 'shelf', 0, 0, 'NONE'],
    ['the end of the log', 'shelf', 1, 6, 'NONE'],
    ['past the end', 'shelf', 1, 7, 'OFFSET_OUT_OF_RANGE'],
    ['a negative offset', 'shelf', 1, -1, 'OFFSET_OUT_OF_RANGE'],
    ["another broker's partition", 'shelf', 3, 0, 'NOT_LEADER_OR_FOLLOWER'],
    ['an unknown partition', 'shelf', 4, 0, 'UNKNOWN_TOPIC_OR_PARTITION'],
    ['an unknown topic', 'absent', 0, 0, 'UNKNOWN_TOPIC_OR_PARTITION'],
  ] as const)('%s gives empty records, never null', async ([, topic, partition, offset, error]) => {
    // An error is answered at once, however long the client would wait.
    const maxWaitMs = error === 'NONE' ? 0 : FOREVER_MS;
    expect(await fetch(broker, topic, offset, { partitions: [partition], maxWaitMs })).toMatchObject({
      partitionIndex: partition,
      error,
      records: NO_BYTES,
    });
  });

  test.for([4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17])('Fetch %i is served', async (version) => {
    const { topicId } = await describeTopic(broker, 'shelf');
    const request = fetchRequest('shelf', 0, { partitions: [1] });
    const topics = request.topics.map((topic) => ({ ...topic, topicId }));
    const result = only(fetchResults(await ask(broker, Fetch, version, { ...request, topics })));
    expect(result).toMatchObject({
      error: 'NONE',
      highWatermark: 6,
      lastStableOffset: 6,
      abortedTransactions: null,
    });
    expect(baseOffsets(result.records)).toEqual([0, 3]);
  });

  test('an unknown topic id is refused as such', async () => {
    const request = fetchRequest('', 0, { maxWaitMs: FOREVER_MS });
    const topics = request.topics.map((topic) => ({ ...topic, topicId: 'bm8gc3VjaCB0b3BpYyBpZA' }));
    const result = only(fetchResults(await ask(broker, Fetch, 13, { ...request, topics })));
    expect(result).toMatchObject({ error: 'UNKNOWN_TOPIC_ID', records: NO_BYTES });
  });

  test.for([{ maxBytes: 1 }, { partitionMaxBytes: 1 }])(
    'with %j, the first partition that has data still gives one whole batch',
    async (limit) => {
      const request = fetchRequest('shelf', 0, { partitions: [0, 2, 1], ...limit });
      const results = fetchResults(await ask(broker, Fetch, 12, request));
      expect(results.map(({ partitionIndex, records }) => [partitionIndex, records!.length])).toEqual([
        [0, 0],
        [2, batch.length],
        [1, 0],
      ]);
    },
  );

  test('later batches stay within the limits', async () => {
    const maxBytes = 3 * batch.length + 20;
    const request = fetchRequest('shelf', 0, { partitions: [1, 2], maxBytes });
    const records = fetchResults(await ask(broker, Fetch, 12, request)).map((each) => each.records!);
    expect(records.map(baseOffsets)).toEqual([[0, 3], [0]]);
    expect(Buffer.concat(records).length).toBeLessThanOrEqual(maxBytes);
  });

  test('many partitions are answered in the order asked, and fill the reply in that order', async () => {
    const partitions = Array.from({ length: 40 }, (_, index) => 39 - index);
    await createTopic(cluster, 'wide', { assignment: partitions.map(() => [1]) });
    const batchFor = (partition: number) => batchOf([String(partition).padEnd(100)]);
    for (const partition of partitions) await produce(broker, 'wide', batchFor(partition), { partition });
    const sizeBytes = batchFor(0).length;
    for (const count of [1, 2, 17, 25, 40]) {
      const limits = { maxBytes: count * sizeBytes, partitionMaxBytes: 2 * sizeBytes };
      const request = fetchRequest('wide', 0, { partitions, ...limits });
      const results = fetchResults(await ask(broker, Fetch, 12, request));
      expect(
        results.map(({ partitionIndex, records }) => [partitionIndex, valuesIn(records).map(Number)]),
      ).toEqual(partitions.map((partition, index) => [partition, index < count ? [partition] : []]));
    }
  });

  test('an offset inside a batch gives that whole batch', async () => {
    const from = async (offset: number) =>
      baseOffsets((await fetch(broker, 'shelf', offset, { partitions: [1] })).records);
    expect([await from(2), await from(3), await from(5)]).toEqual([[0, 3], [3], [3]]);
  });

  test('with nothing to read, a fetch waits out its time', async () => {
    const startMs = performance.now();
    expect((await fetch(broker, 'shelf', 0, { maxWaitMs: 300 })).records).toEqual(NO_BYTES);
    // A lower bound, which no slow machine can break.
    expect(performance.now() - startMs).toBeGreaterThan(250);
  });

  test('a waiting fetch wakes when its minimum of bytes has come, and not before', async () => {
    await createTopic(cluster, 'awaited', { assignment: [[1, 2]] });
    const connection = await connect(broker.port);
    const waiting = { maxWaitMs: FOREVER_MS, minBytes: 1000 };
    connection.send(Fetch, 12, fetchRequest('awaited', 0, waiting));

    const values = ['small', 'also small', 'large'.repeat(200)];
    for (const value of values) await produce(broker, 'awaited', batchOf([value]));
    const { records } = only(fetchResults(await connection.receive(Fetch, 12)));
    expect(valuesIn(records)).toEqual(values);
  });

  test('a request for a session gets a full reply, which lists failed partitions too', async () => {
    const request = fetchRequest('shelf', 0, { partitions: [0, 1, 3, 4] });
    const reply = await ask(broker, Fetch, 12, { ...request, sessionId: 0, sessionEpoch: 0 });
    const errors = fetchResults(reply).map(({ partitionIndex, error }) => [partitionIndex, error]);
    expect(Object.fromEntries(errors)).toEqual({
      0: 'NONE',
      1: 'NONE',
      3: 'NOT_LEADER_OR_FOLLOWER',
      4: 'UNKNOWN_TOPIC_OR_PARTITION',
    });
    // A departure: Lograft declines every session, as the protocol allows.
    expect(reply.sessionId === 0).toBe(cluster.product === 'lograft');
  });

  test('a session that the broker never opened is not found', async () => {
    const request = { ...fetchRequest('shelf', 0), sessionId: 12_345, sessionEpoch: 1 };
    const { errorCode, responses } = await ask(broker, Fetch, 12, request);
    expect([errorName(errorCode), responses]).toEqual(['FETCH_SESSION_ID_NOT_FOUND', []]);
  });

  test.for(['none', 'gzip'] as const)(
    'ListOffsets looks inside batches compressed with %s, where times need not rise',
    async (codec) => {
      const topic = `timed-${codec}`;
      await createTopic(cluster, topic, { assignment: [[1]] });
      const startMs = Date.now() - 60_000;
      for (const times of [
        [10, 30, 20],
        [5, 15],
        [25, 60, 60, 40],
      ]) {
        const records = times.map((ms) => ({ key: null, value: null, timestamp: startMs + ms }));
        await produce(broker, topic, buildBatch(records, { codec }));
      }
      const find = async (timestamp: number) => {
        const { error, offset, timestamp: found } = await listOffset(broker, topic, timestamp);
        expect(error).toBe('NONE');
        return { offset, ms: found === -1 ? 'none' : found - startMs };
      };

      expect(await find(0)).toEqual({ offset: 0, ms: 10 });
      expect(await find(startMs + 10)).toEqual({ offset: 0, ms: 10 });
      expect(await find(startMs + 15)).toEqual({ offset: 1, ms: 30 });
      expect(await find(startMs + 31)).toEqual({ offset: 6, ms: 60 });
      expect(await find(startMs + 61)).toEqual({ offset: -1, ms: 'none' });
      expect(await find(OffsetQuery.MAX_TIMESTAMP)).toEqual({ offset: 6, ms: 60 });
      expect(await find(OffsetQuery.EARLIEST)).toEqual({ offset: 0, ms: 'none' });
      expect(await find(OffsetQuery.LATEST)).toEqual({ offset: 9, ms: 'none' });
    },
  );
}
