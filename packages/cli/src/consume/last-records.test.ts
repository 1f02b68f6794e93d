import fc from 'fast-check';
import { expect, test } from 'vitest';
import { offsetOfLast } from './last-records.ts';

test('the last wanted records are found, whatever gaps compaction has left', async () => {
  const logs = fc.array(fc.record({ gap: fc.constantFrom(0, 0, 3, 1e9), isWanted: fc.boolean() }), {
    size: 'medium',
  });
  const property = fc.asyncProperty(
    logs,
    fc.integer({ min: 1, max: 20 }),
    fc.nat(3),
    async (entries, count, lastGap) => {
      let next = 100;
      const all = entries.map(({ gap, isWanted }) => ({ offset: (next += gap + 1) - 1, isWanted }));
      const endOffset = next + lastGap;
      let fetchCount = 0;
      const fetch = async (from) => {
        fetchCount++;
        const records = all.filter(({ offset }) => offset >= from).slice(0, 4);
        return { records, nextOffset: records.length === 0 ? endOffset : records.at(-1)!.offset + 1 };
      };
      const offset = await offsetOfLast(
        { startOffset: 100, endOffset, fetch },
        count,
        ({ isWanted }) => isWanted,
      );
      expect(offset).toBe(all.filter(({ isWanted }) => isWanted).slice(-count)[0]?.offset ?? endOffset);
      expect(fetchCount).toBeLessThan(all.length + 50);
    },
  );
  await fc.assert(property, { seed: 1 });
});
