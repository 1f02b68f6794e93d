import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BatchBuilder, buildBatch, compressBatch } from './batch-builder.ts';
import { batchCrc, readBatchHeader, stampPosition, stampProducer } from './batch-header.ts';
import { anyRecords, check, record, runs, threadLikeWork } from './batches.fixture.ts';
import { codecOf, CODECS, recordBytesOf } from './compression.ts';
import { readRecords } from './read-records.ts';
import { foreignSegments } from './samples.fixture.ts';

const hex = (bytes: Buffer) => bytes.toString('hex');

test.each(CODECS)('what is built with %s passes the check and reads back', (codec) => {
  const text = (value: unknown) =>
    JSON.stringify(value, function (key, field) {
      return Buffer.isBuffer(this[key]) ? hex(this[key]) : field;
    });
  fc.assert(
    fc.property(anyRecords, fc.nat(), (records, baseOffset) => {
      const batch = buildBatch(records, { codec });
      const header = readBatchHeader(batch);
      const timestamps = records.map(({ timestamp }) => timestamp);
      expect(codecOf(header)).toBe(codec);
      expect(header).toMatchObject({
        magic: 2,
        sizeBytes: batch.length,
        crc: batchCrc(batch),
        maxTimestamp: Math.max(...timestamps),
      });
      expect(check(batch)).toEqual({
        ok: true,
        minTimestamp: Math.min(...timestamps.filter((timestamp) => timestamp !== -1)),
        maxTimestamp: Math.max(...timestamps),
        hasNullKey: records.some(({ key }) => key === null),
      });
      stampPosition(batch, baseOffset, 0);
      expect(text([...readRecords(batch)])).toBe(
        text(
          records.map(({ timestamp, ...rest }, index) => ({
            offset: baseOffset + index,
            timestamp,
            ...rest,
          })),
        ),
      );
    }),
    runs(40),
  );
});

test('a batch is byte for byte what Java writes, in xerial framing with big-endian versions', () => {
  const java = foreignSegments['Java snappy'];
  const header = readBatchHeader(java);
  const { producerId, producerEpoch, baseSequence } = header;
  const ours = buildBatch([...readRecords(java)], {
    codec: 'snappy',
    producerId,
    producerEpoch,
    baseSequence,
  });
  stampPosition(ours, 0, 0);
  expect(hex(recordBytesOf(ours, readBatchHeader(ours), 1000))).toBe(hex(recordBytesOf(java, header, 1000)));
  expect(hex(ours)).toBe(hex(java));
});

test('a builder fills to the byte, and always takes a first record', () => {
  const sizeOfTwo = buildBatch([record('a'), record('b')]).length;
  const builder = new BatchBuilder();
  expect(builder.append(record('a'), 1)).toBe(true);
  expect(builder.append(record('b'), sizeOfTwo - 1)).toBe(false);
  expect(builder.append(record('b'), sizeOfTwo)).toBe(true);
  expect(builder.finish()).toEqual(buildBatch([record('a'), record('b')]));
});

test('a large batch is compressed by the worker, and can be given its producer afterwards', async () => {
  const records = [record(Buffer.alloc(100_000, 'x'))];
  const producer = { producerId: 2n ** 62n + 1n, producerEpoch: 3, baseSequence: 7 };
  const pending = compressBatch(threadLikeWork, buildBatch(records), 'lz4');
  expect(pending).toBeInstanceOf(Promise);
  const batch = await pending;
  stampProducer(batch, producer);
  expect(batch).toEqual(buildBatch(records, { codec: 'lz4', ...producer }));
  expect(readBatchHeader(batch)).toMatchObject(producer);
});
