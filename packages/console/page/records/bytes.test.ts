import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromHex, hexDump, partsOf, rawOf, toHex } from './bytes.ts';

const utf8 = (text: string) => new TextEncoder().encode(text);

test('bytes survive base64 and hex', () => {
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => {
      const shown = { encoding: 'base64', data: Buffer.from(bytes).toString('base64') } as const;
      expect([rawOf(shown), fromHex(toHex(bytes))]).toEqual([bytes, shown]);
    }),
  );
  expect(['abc', '0x00', 'zz'].map(fromHex)).toEqual([undefined, undefined, undefined]);
});

test('a dump gives positions, bytes and ASCII', () => {
  expect(hexDump(utf8(`${'-'.repeat(16)}A\0`), 16, 64)).toBe(`00000010  41 00${' '.repeat(44)}A.`);
});

test('parts are bounded, whole characters, and add up to the text', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('a', '\n', '😀'), maxLength: 60, size: 'max' }), (text) => {
      const parts = partsOf(text, 8);
      expect(parts.join('')).toBe(text);
      for (const part of parts) expect(part.length <= 8 && part.isWellFormed()).toBe(true);
    }),
  );
});
