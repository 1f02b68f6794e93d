import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readInt64, writeInt64 } from './int64.ts';

function bytesOf(value: bigint) {
  const bytes = Buffer.alloc(11);
  bytes.writeBigInt64BE(value, 3);
  return bytes;
}

test('every safe integer has the bytes of the same bigint', () => {
  const edges = [0, -1, 2 ** 31, 2 ** 32 - 1, 2 ** 32, -(2 ** 32), -(2 ** 32) - 1, 2 ** 53 - 1, 1 - 2 ** 53];
  fc.assert(
    fc.property(fc.maxSafeInteger(), (value) => {
      const bytes = Buffer.alloc(11);
      writeInt64(bytes, value, 3);
      expect(bytes).toEqual(bytesOf(BigInt(value)));
      expect(readInt64(bytes, 3)).toBe(value);
    }),
    { seed: 1, numRuns: 500, examples: edges.map((edge) => [edge]) },
  );
});

test.each([2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n])('%s saturates, with either sign', (value) => {
  expect(readInt64(bytesOf(value), 3)).toBe(Number.MAX_SAFE_INTEGER);
  expect(readInt64(bytesOf(-value), 3)).toBe(Number.MIN_SAFE_INTEGER);
});

test.each([2 ** 53, -(2 ** 53), 0.5, NaN, Infinity])('%s is not written', (value) => {
  expect(() => writeInt64(Buffer.alloc(8), value, 0)).toThrow('is not a safe integer');
});
