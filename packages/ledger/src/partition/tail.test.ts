import { expect, test } from 'vitest';
import { buildEntry, emptySummary } from '../entry.ts';
import { Tail, TailBudget } from './tail.ts';

function add(tail: Tail, baseOffset: number, endOffset: number) {
  const summary = { ...emptySummary(0), entryCount: baseOffset + 2, endOffset };
  tail.add(buildEntry(1, -1, summary, Buffer.alloc(10_000)), baseOffset);
}

const endsFrom = (tail: Tail, offset: number) =>
  [...tail.from(offset)].map(({ summary }) => summary.endOffset);

test('a read begins with the batch that holds its offset, and never crosses a gap', () => {
  const tail = new Tail(new TailBudget(1e6));
  for (const baseOffset of [10, 12, 20]) add(tail, baseOffset, baseOffset + 2);
  expect([9, 10, 13, 14, 21, 22].map((offset) => endsFrom(tail, offset))).toEqual([
    [],
    [12, 14],
    [14],
    [],
    [22],
    [],
  ]);
});

test('the oldest entries go, whichever partition they are of', () => {
  const budget = new TailBudget(50_000);
  const [quiet, busy] = [new Tail(budget), new Tail(budget)];
  add(quiet, 0, 1);
  for (let offset = 0; offset < 5; offset++) add(busy, offset, offset + 1);
  expect([quiet.has(0), busy.has(0), endsFrom(busy, 1)]).toEqual([false, false, [2, 3, 4, 5]]);
});

test('a budget of nothing keeps nothing', () => {
  const tail = new Tail(new TailBudget(0));
  add(tail, 0, 1);
  expect(tail.has(0)).toBe(false);
});
