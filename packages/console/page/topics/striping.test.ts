import { expect, test } from 'vitest';
import { writeSetOf } from './striping.ts';

test('entries go round the ensemble, and from a replacement on round the new one', () => {
  const ensembles = [
    { firstEntry: 0, bookieIds: [7, 8, 9] },
    { firstEntry: 4, bookieIds: [7, 5, 9] },
  ];
  const ledger = { ensembleSize: 3, writeQuorum: 2, ensembles };
  expect([0, 1, 2, 3, 4].map((entry) => writeSetOf(ledger, entry).join())).toEqual([
    '7,8',
    '8,9',
    '9,7',
    '7,8',
    '5,9',
  ]);
});
