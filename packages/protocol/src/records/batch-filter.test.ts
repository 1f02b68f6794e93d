import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildBatch } from './batch-builder.ts';
import { BatchFilter, emptied } from './batch-filter.ts';
import { batchCrc, readBatchHeader, stampPosition, stampTime } from './batch-header.ts';
import { anyRecords, batchAround, runs, threadLikeWork } from './batches.fixture.ts';
import { CODECS } from './compression.ts';
import { openRecords, readRecords } from './read-records.ts';
import { RecordError } from './record-error.ts';

const PRODUCER = { producerId: 2n ** 62n + 1n, producerEpoch: 3, baseSequence: 17 };
const filter = new BatchFilter(threadLikeWork);

async function keeping(batch: Buffer, keeps: (offsetDelta: number) => boolean, horizonMs?: number) {
  const header = readBatchHeader(batch);
  const records = await openRecords(threadLikeWork, batch, header, undefined, 100_000);
  filter.begin();
  while (records.next()) if (keeps(records.offsetDelta)) filter.keep(records, header);
  const kept = await filter.finish(batch, header, records, horizonMs);
  return kept === batch ? batch : Buffer.from(kept);
}

const entry = (key: string, value: string | null, timestamp = 1000) => ({
  key: Buffer.from(key),
  value: value === null ? null : Buffer.from(value),
  timestamp,
});

test.each(CODECS)('%s: the kept records read as they did, under the same header', async (codec) => {
  const horizon = fc.option(fc.oneof(fc.nat(), fc.maxSafeNat()), { nil: undefined });
  await fc.assert(
    fc.asyncProperty(
      anyRecords,
      fc.nat(4095),
      horizon,
      fc.boolean(),
      async (records, mask, horizonMs, isAppendTime) => {
        const keeps = (delta: number) => delta === mask % records.length || ((mask >> delta) & 1) === 1;
        const batch = buildBatch(records, { codec, ...PRODUCER });
        stampPosition(batch, 2 ** 40, 7);
        if (isAppendTime) stampTime(batch, 5555, true);
        const original = Buffer.from(batch);
        const expected = [...readRecords(original)].filter((_, index) => keeps(index));

        const kept = await keeping(batch, keeps, horizonMs);
        const hasDeleteHorizon = horizonMs !== undefined && expected.some(({ value }) => value === null);
        assert.deepEqual([...readRecords(kept)], expected);
        expect(readBatchHeader(kept)).toEqual({
          ...readBatchHeader(original),
          sizeBytes: kept.length,
          crc: batchCrc(kept),
          recordCount: expected.length,
          maxTimestamp: Math.max(...expected.map(({ timestamp }) => timestamp)),
          ...(hasDeleteHorizon && { hasDeleteHorizon, baseTimestamp: horizonMs }),
        });
        expect(kept === batch).toBe(expected.length === records.length && !hasDeleteHorizon);
        expect(batch.equals(original)).toBe(true);
      },
    ),
    runs(25),
  );
});

test.each(CODECS)('%s: a large batch is inflated and repacked on the other thread', async (codec) => {
  const records = Array.from({ length: 600 }, (_, index) =>
    entry(`${index}`, index === 4 ? null : 'v'.repeat(300), index),
  );
  const kept = await keeping(buildBatch(records, { codec }), (delta) => delta % 2 === 0, 1e12);
  expect([...readRecords(kept)].map(({ offset, timestamp }) => [offset, timestamp])).toEqual(
    Array.from({ length: 300 }, (_, index) => [2 * index, 2 * index]),
  );
});

test('a delete horizon stays until another is given, and goes with the last tombstone', async () => {
  const stamped = await keeping(buildBatch([entry('a', '1'), entry('b', null)]), () => true, 9000);
  expect(stamped.readInt16BE(21)).toBe(0x40);
  expect(await keeping(stamped, () => true)).toBe(stamped);
  expect(readBatchHeader(await keeping(stamped, () => true, 20_000)).baseTimestamp).toBe(20_000);

  const cleared = await keeping(stamped, (delta) => delta === 0, 20_000);
  expect(readBatchHeader(cleared).hasDeleteHorizon).toBe(false);
  expect([...readRecords(cleared)]).toMatchObject([entry('a', '1')]);
});

test('a timestamp that no double holds survives a delete horizon', async () => {
  // One tombstone, with an empty key, whose delta is -(2^62 + 1) from a base of 1000.
  const batch = batchAround(Buffer.from('1e00' + '81808080808080808001' + '00000100', 'hex'));
  const stamped = await keeping(batch, () => true, 1002);
  expect(stamped.subarray(61).toString('hex')).toBe('1e00' + '85808080808080808001' + '00000100');
});

test('an emptied batch keeps its offsets, producer and time, and has no codec', () => {
  const batch = buildBatch([entry('a', '1'), entry('b', '2', 2000)], { codec: 'gzip', ...PRODUCER });
  const header = readBatchHeader(batch);
  const empty = emptied(batch, header);
  expect(readBatchHeader(empty)).toEqual({
    ...header,
    sizeBytes: 61,
    codecId: 0,
    recordCount: 0,
    crc: batchCrc(empty),
  });
  expect([...readRecords(empty)]).toEqual([]);
});

test('records that cannot be inflated are an error', async () => {
  await expect(keeping(batchAround(Buffer.from('junk'), 1, 'gzip'), () => true)).rejects.toThrow(RecordError);
});
