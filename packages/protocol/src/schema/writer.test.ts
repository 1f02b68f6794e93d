import { expect, test } from 'vitest';
import { ProtocolError } from './reader.ts';
import { Writer } from './writer.ts';

function chunksOf(write: (writer: Writer) => void) {
  const writer = new Writer();
  write(writer);
  return writer.finish();
}

const CASES: [string, string, (writer: Writer) => void][] = [
  ['a bool', '01', (w) => w.bool(true)],
  ['an int8', '80', (w) => w.int8(-128)],
  ['an int16', 'fffe', (w) => w.int16(-2)],
  ['a uint16', 'fffe', (w) => w.uint16(65_534)],
  ['an int32', '80000001', (w) => w.int32(-2_147_483_647)],
  ['an int64', 'ffffffff00000000', (w) => w.int64(-(2 ** 32))],
  ['an id64', '7fffffffffffffff', (w) => w.id64(2n ** 63n - 1n)],
  ['a UUID', 'fbff0000000000000000000000000001', (w) => w.uuid('-_8AAAAAAAAAAAAAAAAAAQ')],
  ['a one-byte varint', '7f', (w) => w.unsignedVarint(127)],
  ['a two-byte varint', '8001', (w) => w.unsignedVarint(128)],
  ['the largest varint', 'ffffffff0f', (w) => w.unsignedVarint(2 ** 32 - 1)],
  ['a string', '0002c3a9', (w) => w.string('é', false)],
  ['a compact string', '03c3a9', (w) => w.string('é', true)],
  ['an empty string', '0000', (w) => w.string('', false)],
  ['half a surrogate pair', '04efbfbd', (w) => w.string('\ud83e', true)],
  ['a null string', 'ffff', (w) => w.string(null, false)],
  ['a compact null string', '00', (w) => w.string(null, true)],
  ['null bytes', 'ffffffff', (w) => w.bytes(null, false)],
  ['bytes in pieces', '04010203', (w) => w.bytes([Buffer.of(1), Buffer.of(), Buffer.of(2, 3)], true)],
  ['a tagged field', '07020001', (w) => w.tagged(7, (inner) => inner.int16(1))],
];

test.each(CASES)('%s is %s, wherever a buffer ends', (_name, hex, write) => {
  for (let before = 0; before < 300; before++) {
    const chunks = chunksOf((writer) => {
      for (let count = 0; count < before; count++) writer.int8(0x11);
      write(writer);
      writer.int8(0x22);
    });
    expect(Buffer.concat(chunks).toString('hex')).toBe(`${'11'.repeat(before)}${hex}22`);
  }
});

test('large pieces are referred to, and small ones copied', () => {
  const [small, large] = [Buffer.alloc(10, 1), Buffer.alloc(100_000, 2)];
  const chunks = chunksOf((writer) => writer.bytes([small, large, small], false));
  const expected = Buffer.concat([Buffer.from('000186b4', 'hex'), small, large, small]);
  small.fill(0);
  expect(chunks.map((chunk) => chunk === large)).toEqual([false, true, false]);
  expect(Buffer.concat(chunks).equals(expected)).toBe(true);
});

test('a long message takes few chunks', () => {
  const chunks = chunksOf((writer) => {
    for (let count = 0; count < 250_000; count++) writer.int32(count);
  });
  expect(chunks.length).toBeLessThan(25);
  expect(Buffer.concat(chunks).readInt32BE(999_996)).toBe(249_999);
});

test('the limit on a string is in bytes', () => {
  expect(Buffer.concat(chunksOf((writer) => writer.string('x'.repeat(32_767), false)))).toHaveLength(32_769);
  expect(() => new Writer().string('é'.repeat(16_384), true)).toThrow(ProtocolError);
});

test.each(['', 'orders', '00000000-0000-0000-0000-000000000001'])('%j is not written as a UUID', (text) => {
  expect(() => new Writer().uuid(text)).toThrow('is not a UUID');
});
