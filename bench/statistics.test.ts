import { expect, test } from 'vitest';
import { summarise } from './statistics.ts';

test.each([
  [[7], 7, 7, 7],
  [[100, 9, 20], 20, 9, 100],
  [[100, 9, 20, 30], 25, 9, 100],
])('%j has the median %d', (samples, median, min, max) => {
  expect(summarise([...samples])).toEqual({ median, min, max, samples });
});
