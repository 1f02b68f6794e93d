import { writeSet } from '@lograft/metadata';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shareOf } from './census.ts';

test("a position's share is what counting its entries one by one gives", () => {
  const upTo = (max: number) => fc.integer({ min: 0, max });
  fc.assert(
    fc.property(upTo(5), upTo(5), upTo(5), upTo(30), upTo(30), (size, copies, place, fromEntry, length) => {
      const ensembleSize = size + 1;
      const quorums = { ensembleSize, writeQuorum: 1 + (copies % ensembleSize), ackQuorum: 1 };
      const position = place % ensembleSize;
      const entryIds = Array.from({ length }, (_, index) => fromEntry + index);
      expect(shareOf(quorums, position, fromEntry, fromEntry + length)).toBe(
        entryIds.filter((entryId) => writeSet(quorums, entryId).includes(position)).length,
      );
    }),
  );
});
