import { expect, test } from 'vitest';
import { buildEntry, isSnapshot, parseEntry, payloadOf } from './entry.ts';

const summary = {
  entryCount: 2 ** 33,
  endOffset: 2 ** 52,
  sizeBytes: 2 ** 40,
  maxTimestamp: -1,
  snapshotEntry: 7,
};
const entry = buildEntry(2 ** 32, 2 ** 33 - 2, summary, Buffer.from('batch'));

test('an entry reads back as it was built, with numbers beyond 32 bits', () => {
  const parsed = parseEntry(Buffer.from(entry.bytes))!;
  expect(parsed).toEqual(entry);
  expect([parsed.entryId, String(payloadOf(parsed)), isSnapshot(parsed)]).toEqual([
    2 ** 33 - 1,
    'batch',
    false,
  ]);
});

test('no flipped bit and no cut goes unnoticed', () => {
  for (const [position, byte] of entry.bytes.entries()) {
    expect(parseEntry(entry.bytes.subarray(0, position))).toBeUndefined();
    for (let bit = 0; bit < 8; bit++)
      expect(
        parseEntry(Buffer.from(entry.bytes).fill(byte ^ (1 << bit), position, position + 1)),
      ).toBeUndefined();
  }
});

test('an entry cannot say that it was itself confirmed', () => {
  expect(parseEntry(buildEntry(1, 4, { ...summary, entryCount: 5 }, Buffer.of()).bytes)).toBeUndefined();
});
