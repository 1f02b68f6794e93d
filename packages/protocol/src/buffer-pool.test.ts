import { InvariantError } from '@lograft/host';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BufferPool, type Lease } from './buffer-pool.ts';

const KIB = 1024;
const MIB = KIB * KIB;

/** Leases all the sizes at once, releases them, and returns the memory that they had. */
function cycle(pool: BufferPool, ...sizesBytes: number[]) {
  const leases = sizesBytes.map((sizeBytes) => pool.lease(sizeBytes));
  for (const lease of leases) lease.release();
  return leases.map((lease) => lease.bytes.buffer);
}

const countShared = (some: unknown[], others: unknown[]) => some.filter((it) => others.includes(it)).length;

test('released memory serves the next lease of a similar size', () => {
  const pool = new BufferPool();
  const [memory] = cycle(pool, 57 * KIB);
  expect(cycle(pool, 64 * KIB)[0]).toBe(memory);
  expect(cycle(pool, 32 * KIB + 1)[0]).toBe(memory);
  expect(cycle(pool, 32 * KIB)[0]).not.toBe(memory);
  expect(cycle(pool, 64 * KIB + 1)[0]).not.toBe(memory);
});

test('leases just over a power of two are all kept, if they add up to four fifths of the budget', () => {
  const pool = new BufferPool(MIB);
  const sizesBytes = Array(51).fill(16 * KIB + 1);
  expect(countShared(cycle(pool, ...sizesBytes), cycle(pool, ...sizesBytes))).toBe(51);
});

test('memory is reused only when its last holder has released it', () => {
  const pool = new BufferPool();
  const lease = pool.lease(8 * KIB).retain();
  lease.release();
  expect(pool.lease(8 * KIB).bytes.buffer).not.toBe(lease.bytes.buffer);
  lease.release();
  expect(pool.lease(8 * KIB).bytes.buffer).toBe(lease.bytes.buffer);
});

test('touching a released lease is a broken invariant', () => {
  const lease = new BufferPool().lease(8 * KIB);
  lease.release();
  expect(() => lease.release()).toThrow(InvariantError);
  expect(() => lease.retain()).toThrow(InvariantError);
});

test('idle memory stays within the budget', () => {
  const pool = new BufferPool(128 * KIB);
  const sizesBytes = Array(5).fill(64 * KIB);
  expect(countShared(cycle(pool, ...sizesBytes), cycle(pool, ...sizesBytes))).toBe(2);
});

test('a size that has gone out of use makes as much way as the current one needs', () => {
  const pool = new BufferPool(128 * KIB);
  const old = cycle(pool, 64 * KIB, 64 * KIB);
  expect(cycle(pool, 8 * KIB)[0]).toBe(cycle(pool, 8 * KIB)[0]);
  expect(countShared(old, cycle(pool, 64 * KIB, 64 * KIB))).toBe(1);
});

test('memory too large to keep displaces none that is kept', () => {
  const pool = new BufferPool(128 * KIB);
  const [memory] = cycle(pool, 64 * KIB);
  cycle(pool, MIB);
  expect(cycle(pool, 64 * KIB)[0]).toBe(memory);
});

test('a huge lease is neither rounded up nor kept', () => {
  const pool = new BufferPool(1024 * MIB);
  const [memory] = cycle(pool, 17 * MIB);
  expect(memory!.byteLength).toBe(17 * MIB);
  expect(cycle(pool, 17 * MIB)[0] === memory).toBe(false);
});

test('leases have the size asked for, and never overlap while held', () => {
  const step = fc.record({ sizeBytes: fc.nat(40 * KIB), release: fc.nat(6) });
  fc.assert(
    fc.property(fc.array(step, { minLength: 40, maxLength: 100 }), (steps) => {
      const pool = new BufferPool(100 * KIB);
      const held: { lease: Lease; expected: Buffer }[] = [];
      for (const [mark, { sizeBytes, release }] of steps.entries()) {
        const lease = pool.lease(sizeBytes);
        lease.bytes.fill(mark);
        held.push({ lease, expected: Buffer.alloc(sizeBytes, mark) });
        expect(held.every(({ lease, expected }) => lease.bytes.equals(expected))).toBe(true);
        held.splice(release, 1)[0]?.lease.release();
      }
    }),
    { seed: 1, numRuns: 20 },
  );
});
