import { sleep } from '@lograft/host';
import { BATCH_HEADER_BYTES, ErrorCode } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { numbers } from '../fake-cluster.fixture.ts';
import { serializers } from '../index.ts';
import { batchOf, resealed, setUp } from './consumer.fixture.ts';

const first = { topic: 't', partition: 0 };

test('nothing of a paused partition is handed out of the prefetch, and it goes on where it was', async () => {
  const { cluster, world, consumer, records, values } = await setUp();
  const logs = cluster.topic('t', 1, 1);
  logs[0].append(batchOf(['a', 'b', 'c']));
  void consumer.run((record) => records.push(record) === 1 && consumer.pause([record]));
  await world.advance(100);
  logs[1].append(batchOf(['other']));
  await world.advance(1000);
  expect(values()).toEqual(['a', 'other']);
  expect(cluster.requests('Fetch').at(-1)?.request.topics[0].partitions).toMatchObject([{ partition: 1 }]);
  consumer.resume();
  await world.advance(10);
  expect(values()).toEqual(['a', 'other', 'b', 'c']);
  await world.run(consumer.close());
  await cluster.expectNothingLeftOpen();
});

test('the answer to a fetch that was sent before a seek is dropped', async () => {
  const { cluster, world, log, consumer, read } = await setUp();
  for (const value of numbers(4)) log.append(batchOf([value]));
  cluster.once('Fetch', (_request, serve) => (consumer.seek({ ...first, offset: 3 }), serve()));
  expect(await world.run(read(1))).toEqual(['3']);
});

test('a broker that answers empty fetches at once is not asked in a busy loop', async () => {
  const { cluster, world, log, read } = await setUp();
  cluster.scripts.Fetch = (request, serve) => ((request.maxWaitMs = 0), serve());
  const reading = read(1);
  await world.advance(2000);
  expect(cluster.requests('Fetch').length).toBeLessThan(60);
  log.append(batchOf(['a']));
  expect(await world.run(reading)).toEqual(['a']);
  await cluster.expectNothingLeftOpen();
});

test('run handles partitions side by side, each in order, and never more than its concurrency', async () => {
  const { cluster, world, consumer, records } = await setUp();
  for (const log of cluster.topic('t', 1, 2, 3))
    for (const from of [0, 5]) log.append(batchOf(numbers(5, from)));
  const inHand: number[] = [];
  const overlaps = new Set<string>();
  const running = consumer.run(
    async (record) => {
      inHand.push(record.partition);
      overlaps.add(`${inHand.length} records of ${new Set(inHand).size} partitions`);
      await sleep(cluster.host.clock, 30 + record.partition);
      inHand.splice(inHand.indexOf(record.partition), 1);
      if (records.push(record) === 30) await consumer.close();
    },
    { concurrency: 2 },
  );
  await world.run(running);
  expect([...overlaps]).toEqual(['1 records of 1 partitions', '2 records of 2 partitions']);
  for (const index of [0, 1, 2]) {
    expect(records.filter(({ partition }) => partition === index).map(({ value }) => String(value))).toEqual(
      numbers(10),
    );
  }
});

test('a stuck partition that fills the prefetch holds up no other', async () => {
  const { cluster, world, consumer, records } = await setUp({ prefetchBytes: 1 });
  for (const log of cluster.topic('t', 1, 1)) for (const value of numbers(10)) log.append(batchOf([value]));
  void consumer.run((record) => (record.partition === 0 ? new Promise(() => {}) : records.push(record)), {
    concurrency: 2,
  });
  await world.runUntil(() => records.length === 10, 1000);
});

test('batches tell of a position that moves over emptied batches, gaps and markers', async () => {
  const { world, log, consumer } = await setUp();
  const emptied = resealed(batchOf(numbers(3)).subarray(0, BATCH_HEADER_BYTES), (batch) => {
    batch.writeInt32BE(BATCH_HEADER_BYTES - 12, 8);
    batch.writeInt32BE(0, 57);
  });
  log.append(emptied);
  log.append(resealed(batchOf(['marker']), (batch) => batch.writeInt16BE(0x30, 21)));
  log.endOffset += 6;
  log.append(resealed(batchOf(['kept']), (batch) => batch.writeInt32BE(4, 23)));
  const seen: unknown[] = [];
  const read = async () => {
    for await (const { records, nextOffset, highWatermark } of consumer.batches({ includeEmpty: true })) {
      seen.push([records.map(({ offset }) => offset), nextOffset]);
      if (nextOffset === highWatermark) break;
    }
  };
  await world.run(read());
  expect(seen).toEqual([
    [[], 4],
    [[10], 15],
  ]);
});

test('a batch too large to inflate at once is read in its turn, by the loop and by fetch', async () => {
  const { world, log, consumer, read } = await setUp();
  const large = 'x'.repeat(2 ** 21);
  for (const value of [large, 'after']) log.append(batchOf([value], 'gzip'));
  const { records } = await world.run(consumer.fetch({ ...first, offset: 0 }));
  expect(records.map(({ offset }) => offset)).toEqual([0, 1]);
  expect((await world.run(read(2))).map(({ length }) => length)).toEqual([large.length, 5]);
});

test('a record that cannot be deserialized is named, after those before it', async () => {
  const { cluster, world, log, records, read } = await setUp({ valueDeserializer: serializers.json() });
  log.append(batchOf(['{"id":1}', '\x1b[2J', '3']));
  await expect(world.run(read(3))).rejects.toMatchObject({
    code: 'DESERIALIZATION_FAILED',
    message: expect.stringMatching(
      /^The value at offset 1 in partition 0 of topic "t" cannot be deserialized \(\P{Cc}+$/u,
    ),
    cause: expect.any(SyntaxError),
  });
  expect(records).toMatchObject([{ key: null, value: { id: 1 } }]);
  await cluster.expectNothingLeftOpen();
});

test('truncation is noticed even where the new leader has more of an older epoch than we read of ours', async () => {
  const { cluster, world, log, events, values, read } = await setUp();
  log.append(batchOf(['shared']));
  log.moveTo(1);
  log.append(batchOf(['lost']));
  const reading = read(4);
  await world.runUntil(() => values().length === 2);
  log.batches.pop();
  Object.assign(log, { endOffset: 1, epoch: 0 });
  log.append(batchOf(['theirs 1', 'theirs 2']));
  Object.assign(log, { leader: 2, epoch: 2 });
  expect(await world.run(reading)).toEqual(['shared', 'lost', 'theirs 1', 'theirs 2']);
  expect(events).toContainEqual(expect.objectContaining({ type: 'truncated', offset: 1, readOffset: 2 }));
  expect(cluster.requests('Fetch').at(-1)?.request.topics[0].partitions[0].currentLeaderEpoch).toBe(2);
});

test('without a group, partitions that are added are read from their start', async () => {
  const { cluster, world, log, read } = await setUp({ autoOffsetReset: 'latest', metadataMaxAgeMs: 1000 });
  const reading = read(1);
  await world.advance(100);
  const grown = cluster.topic('t', 1, 2);
  grown[0] = log;
  grown[1].append(batchOf(['new']));
  expect(await world.run(reading, 2000)).toEqual(['new']);
});

test.each([
  ['no answer', 'BROKER_UNREACHABLE', () => undefined],
  ['answers that leave the partition out', 'INVALID_RESPONSE', () => ({ responses: [] })],
  [
    'a refusal of every offset',
    'OFFSET_OUT_OF_RANGE',
    () => answer({ errorCode: ErrorCode.OFFSET_OUT_OF_RANGE }),
  ],
  ['the same batch for ever', 'CORRUPT_MESSAGE', () => answer({ errorCode: 0, records: batchOf(['again']) })],
])('%s is an error in bounded time', async (_name, code, script) => {
  const { cluster, world, read } = await setUp({ timeoutMs: 3000, requestTimeoutMs: 1000 });
  cluster.scripts.Fetch = script;
  await expect(world.run(read(2), 8000)).rejects.toMatchObject({ code });
  await cluster.expectNothingLeftOpen();
});

function answer(part: object) {
  const partition = {
    partitionIndex: 0,
    highWatermark: 9,
    abortedTransactions: null,
    records: null,
    ...part,
  };
  return { responses: [{ topic: 't', partitions: [partition] }] };
}

test('a signal that is already aborted ends the loop before it connects', async () => {
  const { cluster, world, read } = await setUp({ signal: AbortSignal.abort() });
  expect(await world.run(read(1))).toEqual([]);
  expect(cluster.seen).toEqual([]);
});

test('misuse is refused by name', async () => {
  const { consumer } = await setUp();
  await expect(setUp({ groupID: 'g' } as object)).rejects.toThrow('did you mean groupId?');
  await expect(setUp({ autoCommit: false })).rejects.toThrow('autoCommit needs a groupId');
  await expect(setUp({ groupId: 'g', heartbeatIntervalMs: 45_000 })).rejects.toThrow(
    'less than sessionTimeoutMs',
  );
  await expect(consumer.commit()).rejects.toThrow('without a groupId');
  await expect(consumer.commit({ ...first } as never)).rejects.toThrow('commit takes a record or a batch');
  expect(() => consumer.seek({ ...first, offset: 1, timestamp: 1 })).toThrow('not both');
  expect(() => consumer.seek({ ...first, offset: 1 })).toThrow(
    expect.objectContaining({ code: 'PARTITION_NOT_ASSIGNED' }),
  );
  expect(() => consumer.pause(['t'] as never)).toThrow('each with a topic and a partition');
  void consumer.run(() => {});
  await expect(consumer.run(() => {})).rejects.toThrow('has been started before');
});
