import { expect, test } from 'vitest';
import { buildBatch } from './batch-builder.ts';
import { readBatchHeader, stampPosition, stampTime } from './batch-header.ts';
import { batchAround, MIB, record, threadLikeWork } from './batches.fixture.ts';
import { CODECS } from './compression.ts';
import { findRecordAtOrAfter, openRecords, readRecords } from './read-records.ts';
import { RecordError } from './record-error.ts';

const find = (batch: Buffer, timestamp: number) => findRecordAtOrAfter(threadLikeWork, batch, timestamp);

test.each(CODECS)(
  '%s: a time finds the first record at or after it, though times do not rise',
  async (codec) => {
    const batch = buildBatch(
      [20, 10, 40, 30, 50].map((time) => record(Buffer.alloc(MIB / 4), time)),
      { codec },
    );
    stampPosition(batch, 2 ** 40, 0);
    expect(await find(batch, 10)).toEqual({ offset: 2 ** 40, timestamp: 20 });
    expect(await find(batch, 30)).toEqual({ offset: 2 ** 40 + 2, timestamp: 40 });
    expect(await find(batch, 50)).toEqual({ offset: 2 ** 40 + 4, timestamp: 50 });
    expect(await findRecordAtOrAfter(threadLikeWork, batch, 30, 2 ** 40 + 3)).toMatchObject({
      timestamp: 30,
    });
    expect(await find(batch, 51)).toBeUndefined();
  },
);

test('LogAppendTime stands for the time of every record', async () => {
  const batch = buildBatch([record('a', 10), record('b', 900)]);
  stampTime(batch, 500, true);
  expect(Array.from(readRecords(batch), ({ timestamp }) => timestamp)).toEqual([500, 500]);
  expect(await find(batch, 400)).toEqual({ offset: 0, timestamp: 500 });
  expect(await find(batch, 600)).toBeUndefined();
});

test('the gaps and empty batches that compaction leaves are read', () => {
  const gapped = batchAround(Buffer.from('0c000006010100', 'hex'));
  expect([...readRecords(gapped)]).toMatchObject([{ offset: 3 }]);
  expect([...readRecords(batchAround(Buffer.alloc(0), 0))]).toEqual([]);
});

test('records inflated by the worker come back as Buffers, within the limit', async () => {
  const value = Buffer.alloc(2 * MIB, 'v');
  const batch = buildBatch([record(value)], { codec: 'snappy' });
  const inflate = (maxBytes: number) => openRecords(threadLikeWork, batch, readBatchHeader(batch), maxBytes);
  const cursor = await inflate(3 * MIB);
  expect(cursor.next() && cursor.value()?.equals(value)).toBe(true);
  await expect(inflate(2 * MIB)).rejects.toBeInstanceOf(RecordError);
});
