import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Choice, spread } from './spread.ts';

const IDS = [0, 1, 2, 3];

const choices: fc.Arbitrary<Choice> = fc
  .record({
    topic: fc.constantFrom('a', 'b'),
    ids: fc.shuffledSubarray(IDS, { minLength: 2 }),
    fixedCount: fc.nat(1),
    count: fc.nat(3),
    present: fc.subarray(IDS),
  })
  .map(({ topic, ids, fixedCount, count, present }) => ({
    topic,
    fixed: ids.slice(0, fixedCount),
    candidates: ids.slice(fixedCount),
    count: Math.min(count, ids.length - fixedCount),
    present,
  }));

function subsets(ids: readonly number[], count: number): number[][] {
  if (count === 0) return [[]];
  return ids.flatMap((id, index) => subsets(ids.slice(index + 1), count - 1).map((rest) => [id, ...rest]));
}

/** The sum of the squares of how often each key occurs, which is least when they are even. */
function unevenness(keys: readonly string[]): number {
  return keys.reduce((sum, key) => sum + keys.filter((other) => other === key).length, 0);
}

/** The four aims as the digits of one number. */
function score(all: readonly Choice[], racks: ReadonlyMap<number, string>, chosen: number[][]): number {
  const places = all.flatMap(({ topic, fixed }, index) =>
    [...fixed, ...chosen[index]!].map((id) => ({ topic, index, id })),
  );
  return [
    unevenness(places.map(({ index, id }) => `${index} ${racks.get(id) ?? id}`)),
    unevenness(places.map(({ topic, id }) => `${topic} ${id}`)),
    unevenness(places.map(({ id }) => `${id}`)),
    all.flatMap(({ present }, index) => chosen[index]!.filter((id) => !present.includes(id))).length,
  ].reduce((sum, digit) => sum * 1000 + digit);
}

test('no other outcome is better, by a search of them all', () => {
  const rackLists = fc.array(fc.constantFrom('x', 'y', 'z'), { maxLength: 4, size: 'max' });
  const property = fc.property(fc.array(choices, { maxLength: 6, size: 'max' }), rackLists, (all, names) => {
    const racks = new Map(names.entries());
    const outcomes = all.reduce<number[][][]>(
      (earlier, { candidates, count }) =>
        earlier.flatMap((outcome) => subsets(candidates, count).map((ids) => [...outcome, ids])),
      [[]],
    );
    const chosen = spread(all, racks);
    expect(outcomes.map((each) => each.join('|'))).toContain(chosen.join('|'));
    expect(score(all, racks, chosen)).toBe(Math.min(...outcomes.map((each) => score(all, racks, each))));
  });
  fc.assert(property, { numRuns: process.env.LOGRAFT_TEST_FULL ? 20_000 : 300 });
});
