import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildBatch } from './batch-builder.ts';
import { BATCH_HEADER_BYTES, readBatchHeader } from './batch-header.ts';
import { anyRecords, batchAround, check, MIB, record, runs } from './batches.fixture.ts';
import { CODECS } from './compression.ts';
import { readRecords } from './read-records.ts';
import { RecordError } from './record-error.ts';

const bytes = (hex: string) => Buffer.from(hex.replaceAll(' ', ''), 'hex');
const compressing = CODECS.filter((codec) => codec !== 'none');

test('the smallest record is accepted', () => {
  expect(check(batchAround(bytes('0c 00 00 00 01 01 00')))).toMatchObject({ ok: true });
});

test.each([
  ['no records', '', 0, /0 records/],
  ['fewer records than declared', '0c 00 00 00 01 01 00', 2, /holds 1/],
  ['a byte after the last record', '0c 00 00 00 01 01 00 00', 1, /bytes after/],
  ['a negative length', '0b 00 00 00 01 01 00', 1, /impossible length/],
  ['a length past the batch', '0e 00 00 00 01 01 00', 1, /impossible length/],
  ['a length past the fields', '0e 00 00 00 01 01 00 00', 1, /do not fill/],
  ['a length short of the fields', '0a 00 00 00 01 01 00', 1, /do not fill/],
  ['a key past the record', '0c 00 00 00 7e 01 00', 1, /does not fit/],
  ['a value of length -2', '0c 00 00 00 01 03 00', 1, /does not fit/],
  ['an offset delta out of turn', '0c 00 00 02 01 01 00', 1, /offset delta 1/],
  ['a negative header count', '0c 00 00 00 01 01 01', 1, /negative number/],
  ['two billion headers', '14 00 00 00 01 01 feffffff0f', 1, /does not fit/],
  ['a null header key', '10 00 00 00 01 01 02 01 01', 1, /null key/],
  ['a varint of six bytes', '16 00 00 808080808000 01 01 00', 1, /varint/],
  ['a varlong of eleven bytes', '20 00 8080808080808080808000 00 01 01 00', 1, /varlong/],
])('%s is an invalid record', (_name, payload, recordCount, message) => {
  expect(check(batchAround(bytes(payload), recordCount))).toEqual({
    ok: false,
    error: 'INVALID_RECORD',
    message: expect.stringMatching(message),
  });
});

test('a last offset that disagrees with the count is an invalid record', () => {
  const batch = buildBatch([record('a')]);
  batch.writeInt32BE(5, 23);
  expect(check(batch)).toMatchObject({ error: 'INVALID_RECORD' });
});

test('a timestamp delta of ten bytes saturates', () => {
  const batch = batchAround(bytes('1e 00 feffffffffffffffff01 00 01 01 00'));
  expect(check(batch)).toMatchObject({ ok: true, maxTimestamp: Number.MAX_SAFE_INTEGER });
});

test('an unknown codec is refused as such', () => {
  expect(check(batchAround(bytes('00'), 1, 5))).toMatchObject({ error: 'UNSUPPORTED_COMPRESSION_TYPE' });
});

test('an uncompressed batch is checked synchronously, whatever its size', () => {
  expect(check(buildBatch([record(Buffer.alloc(3 * MIB))]), MIB)).toMatchObject({ ok: true });
});

test.each(compressing)('%s: the limit holds to the byte, inline and on the worker', async (codec) => {
  for (const valueBytes of [5000, 3 * MIB]) {
    const records = [record(Buffer.alloc(valueBytes))];
    const inflatedBytes = buildBatch(records).length - BATCH_HEADER_BYTES;
    const batch = buildBatch(records, { codec });
    const verdict = check(batch, inflatedBytes);
    expect(verdict instanceof Promise).toBe(valueBytes > MIB);
    expect(await verdict).toMatchObject({ ok: true });
    expect(await check(batch, inflatedBytes - 1)).toEqual({
      ok: false,
      error: 'INVALID_RECORD',
      message: `The batch inflates to more than ${inflatedBytes - 1} bytes.`,
    });
  }
});

test.each(CODECS)('%s: a damaged batch gets a verdict, and one that passes can be read', async (codec) => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  let refusals = 0;
  await fc.assert(
    fc.asyncProperty(anyRecords, edits, fc.constantFrom(0, 0, 0, 1, 5), async (records, changes, cut) => {
      const whole = buildBatch(records, { codec });
      const batch = whole.subarray(0, whole.length - cut);
      for (const [at, byte] of changes) {
        // Half the edits go to the first bytes, where the framing is.
        const span = Math.min(batch.length - BATCH_HEADER_BYTES, at % 2 === 0 ? 24 : Infinity);
        batch[BATCH_HEADER_BYTES + ((at >> 1) % span)] = byte;
      }
      if ((await check(batch)).ok) {
        expect([...readRecords(batch)]).toHaveLength(readBatchHeader(batch).recordCount);
        return;
      }
      refusals += 1;
      try {
        Array.from(readRecords(batch));
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
      }
    }),
    runs(150),
  );
  expect(refusals).toBeGreaterThan(50);
});
