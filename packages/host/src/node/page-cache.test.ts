import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { PageCache, RecentAppends } from './page-cache.ts';

afterEach(() => vi.useRealTimers());

test('only bytes of the latest run of appends are read inline', () => {
  const file = new RecentAppends(new PageCache(1000));
  expect(file.mayReadInline(0, 1)).toBe(false);
  file.add(100, 10);
  file.add(110, 10);
  expect([99, 100, 110, 111].map((at) => file.mayReadInline(at, 10))).toEqual([false, true, true, false]);
  file.add(0, 10);
  expect([0, 50, 100].map((at) => file.mayReadInline(at, 10))).toEqual([true, false, false]);
});

test("other files' writes push a file's bytes out, the oldest first", () => {
  const cache = new PageCache(1000);
  const [file, other] = [new RecentAppends(cache), new RecentAppends(cache)];
  file.add(0, 10);
  other.add(0, 600);
  file.add(10, 10);
  expect([0, 10].map((at) => file.mayReadInline(at, 10))).toEqual([true, true]);
  other.add(600, 600);
  expect([0, 10].map((at) => file.mayReadInline(at, 10))).toEqual([false, true]);
});

test('so does time', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const file = new RecentAppends(new PageCache(1000));
  file.add(0, 10);
  vi.advanceTimersByTime(31_000);
  file.add(10, 10);
  expect([0, 10].map((at) => file.mayReadInline(at, 10))).toEqual([false, true]);
});

test('one turn of the event loop reads only so much', async () => {
  const file = new RecentAppends(new PageCache(2 ** 40));
  file.add(0, 10_000_000);
  expect([1, 2].map(() => file.mayReadInline(0, 10_000_000))).toEqual([true, false]);
  await nextTurn();
  expect(file.mayReadInline(0, 10_000_000)).toBe(true);
});
