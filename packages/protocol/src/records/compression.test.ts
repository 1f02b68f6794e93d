import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { buildBatch } from './batch-builder.ts';
import { BATCH_HEADER_BYTES, batchCrc, readBatchHeader } from './batch-header.ts';
import { batchAround, check, MIB, record } from './batches.fixture.ts';
import { compress } from './compression.ts';
import { discard } from './discard.ts';
import { inflateLz4 } from './lz4.ts';
import { readRecords } from './read-records.ts';
import { foreignSegments, lz4ToolOutput, toolInput, zstdToolOutput } from './samples.fixture.ts';
import { inflateSnappy } from './snappy.ts';
import { xxhash32 } from './xxhash32.ts';
import { inflateZstd } from './zstd.ts';

const bytes = (hex: string) => Buffer.from(hex.replaceAll(' ', ''), 'hex');
const repeat = (piece: Buffer, times: number) => Buffer.alloc(piece.length * times, piece);
const skippableFrame = bytes('5a2a4d18 02000000 ffff');
const oneRecord = buildBatch([record('v')]).subarray(BATCH_HEADER_BYTES);

function flipped(original: Buffer, at: number) {
  const copy = Buffer.from(original);
  copy[at]! ^= 1;
  return copy;
}

test.each(Object.entries(foreignSegments))(
  'batches from %s pass the check and are read',
  (_name, segment) => {
    const read: string[] = [];
    for (let position = 0; position < segment.length;) {
      const header = readBatchHeader(segment, position);
      const batch = segment.subarray(position, (position += header.sizeBytes));
      expect(batchCrc(batch)).toBe(header.crc);
      expect(check(batch)).toMatchObject({ ok: true, maxTimestamp: header.maxTimestamp, hasNullKey: false });
      for (const { offset, key, value, headers } of readRecords(batch)) {
        read.push([offset, key, value, ...headers.flatMap(Object.values)].join(' '));
      }
    }
    expect(read).toEqual([`0 k1 ${'a'.repeat(40)} h v`, `1 k2 ${'b'.repeat(40)} h v`]);
  },
);

// Each would inflate to more than a Buffer can hold, so a codec that only checked afterwards would fail.
test.each([
  ['gzip', () => repeat(gzipSync(Buffer.alloc(MIB)), 5000)],
  [
    'lz4',
    () => {
      const frame = compress('lz4', Buffer.alloc(4 * MIB));
      return Buffer.concat([frame.subarray(0, 7), repeat(frame.subarray(7, -4), 1100), frame.subarray(-4)]);
    },
  ],
  [
    'zstd',
    () => Buffer.concat([bytes('28b52ffd 0058'), repeat(bytes('020010 00'), 200_000), bytes('010000')]),
  ],
] as const)('a %s bomb of gigabytes stops at the limit', async (codec, bomb) => {
  expect(await check(batchAround(bomb(), 1, codec), 8 * MIB)).toMatchObject({
    error: 'INVALID_RECORD',
    message: expect.stringContaining('inflates to more than'),
  });
});

test.each(['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const)(
  'checking a large batch of %s leaves it whole, whether or not it shrank',
  async (codec) => {
    for (const value of [Buffer.alloc(200_000, 'lograft'), randomBytes(50_000), randomBytes(200_000)]) {
      const records = buildBatch([{ ...record(''), value }]).subarray(BATCH_HEADER_BYTES);
      const batch = batchAround(compress(codec, records), 1, codec);
      expect(await check(batch)).toMatchObject({ ok: true });
      expect([...readRecords(batch)][0]!.value!.equals(value)).toBe(true);
    }
  },
);

test('inflated bytes are freed at once, and a view of other memory is not', () => {
  const inflated = inflateLz4(compress('lz4', Buffer.alloc(50_000)), MIB, true);
  discard(inflated.subarray(1));
  expect(inflated).toHaveLength(50_000);
  discard(inflated);
  expect(inflated).toHaveLength(0);
});

describe('snappy', () => {
  test('a block that declares more than it could hold is refused unread', () => {
    expect(() => inflateSnappy(bytes('80808020 0061'), 128 * MIB)).toThrow(/impossible size/);
  });

  test('streams may be concatenated', () => {
    const stream = compress('snappy', toolInput);
    expect(inflateSnappy(repeat(stream, 2), MIB).equals(repeat(toolInput, 2))).toBe(true);
  });
});

describe('lz4', () => {
  function storedFrame(flags: number, content: Buffer) {
    const descriptor = Buffer.from([flags, 0x40]);
    const checksum = (xxhash32(descriptor) >> 8) & 0xff;
    const block = Buffer.from([checksum, content.length, 0, 0, 0x80]);
    return Buffer.concat([bytes('04224d18'), descriptor, block, content, bytes('00000000')]);
  }

  test('linked blocks, checksums, stored blocks and several frames are read', () => {
    const frames = Buffer.concat([lz4ToolOutput, skippableFrame, storedFrame(0x60, oneRecord)]);
    expect(inflateLz4(frames, MIB, false).equals(Buffer.concat([toolInput, oneRecord]))).toBe(true);
    expect(() => inflateLz4(frames, toolInput.length, false)).toThrow(/inflates to more than/);
  });

  test.each([
    ['header', 14],
    ['block', 30],
    ['content', lz4ToolOutput.length - 1],
  ])('a wrong %s checksum is noticed', (part, at) => {
    expect(() => inflateLz4(flipped(lz4ToolOutput, at), MIB, false)).toThrow(
      new RegExp(`${part}.* checksum`),
    );
  });

  test('a producer may not store what a Java consumer cannot read', () => {
    const verdict = (...frames: Buffer[]) => check(batchAround(Buffer.concat(frames), 1, 'lz4'));
    expect(verdict(storedFrame(0x60, oneRecord))).toMatchObject({ ok: true });
    expect(verdict(storedFrame(0x40, oneRecord))).toMatchObject({
      message: expect.stringContaining('linked'),
    });
    expect(
      verdict(storedFrame(0x60, oneRecord.subarray(0, 3)), storedFrame(0x60, oneRecord.subarray(3))),
    ).toMatchObject({ message: expect.stringContaining('follow its frame') });
  });
});

describe('zstd', () => {
  test('streamed frames with a large window are read, one after another', () => {
    const frames = Buffer.concat([zstdToolOutput, skippableFrame, zstdToolOutput]);
    expect(inflateZstd(frames, MIB).equals(repeat(toolInput, 2))).toBe(true);
    expect(() => inflateZstd(frames, 2 * toolInput.length - 1)).toThrow(/inflates to more than/);
  });

  test.each([
    ['a window that streaming decoders refuse', flipped(zstdToolOutput, 5)],
    ['a wrong checksum', flipped(zstdToolOutput, zstdToolOutput.length - 1)],
    ['a cut frame', zstdToolOutput.subarray(0, -1)],
    ['a frame of one byte that declares a terabyte', bytes('28b52ffd c058 0000000000010000 090000 61')],
  ])('%s is corrupt', async (_name, frame) => {
    expect(await check(batchAround(frame, 1, 'zstd'))).toMatchObject({ error: 'CORRUPT_MESSAGE' });
  });

  test('the decoder still works after a batch that outgrew its memory', () => {
    const large = Buffer.alloc(40 * MIB);
    expect(inflateZstd(compress('zstd', large), large.length).equals(large)).toBe(true);
    expect(inflateZstd(zstdToolOutput, MIB).equals(toolInput)).toBe(true);
  });
});
