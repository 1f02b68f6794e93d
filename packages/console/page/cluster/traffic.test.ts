import { expect, test } from 'vitest';
import { addSample, rateOf, WINDOW_MS } from './traffic.ts';

/** Each reply is its time in seconds, and then each node's total. */
function ratesOf(...replies) {
  const samples = replies.reduce((earlier, [seconds, ...totals]) => {
    const atMs = seconds * 1000;
    const nodes = totals.map((bytesIn, id) => ({
      id,
      traffic: { atMs, bytesIn, bytesOut: 0, recordsIn: 0 },
    }));
    return addSample(earlier, nodes, atMs);
  }, []);
  return samples.map((sample) => rateOf(sample, 'bytesIn'));
}

test('adds up the nodes, and leaves out one that restarted', () => {
  expect(ratesOf([0, 100, 100], [2, 120, 160], [3, 125, 7], [4, 125, 8])).toEqual([null, 40, 5, 1]);
});

test('a repeated figure keeps its rate, a long silence is a gap, and old samples go', () => {
  expect(ratesOf([0, 0], [1, 9], [1, 9], [60, 900])).toEqual([null, 9, 9, null]);
  expect(ratesOf([0, 0], [1, 9], [1 + WINDOW_MS / 1000, 9])).toEqual([null]);
});
