import { expect, test } from 'vitest';
import { World } from '@lograft/faults';
import { Image } from '../image.ts';
import { encodeRecords } from '../records.ts';
import { chooseEnsemble } from './placement.ts';
import { bookie } from './records.fixture.ts';
import type { BookieState } from './records.ts';

/** Bookies whose ids count from 0. Gives the ids in each of many ensembles. */
function draw(
  bookies: Partial<BookieState>[],
  [ensembleSize, writeQuorum, ackQuorum]: number[],
  unreachableId = -1,
) {
  const image = new Image();
  image.apply(encodeRecords(bookies.map((changes, id) => bookie(id, changes))));
  const random = new World(1).random;
  const placing = {
    ledgers: image.ledgers,
    random,
    isReachable: ({ bookieId }) => bookieId !== unreachableId,
  };
  return Array.from({ length: 1000 }, () =>
    chooseEnsemble(placing, { ensembleSize, writeQuorum, ackQuorum })?.map(({ bookieId }) => bookieId),
  );
}

const kinds = (ensembles) => [...new Set(ensembles.map((ids) => ids?.toSorted().join('')))];
const shareOf = (ensembles, id) => ensembles.filter((ids) => ids.includes(id)).length / ensembles.length;

test('only healthy bookies are chosen while there are enough, each once', () => {
  const bookies = [{}, { isLive: false }, { isReadOnly: true }, { isDecommissioned: true }, {}, {}, {}];
  expect(kinds(draw(bookies, [3, 3, 2], 4))).toEqual(['056']);
});

test('an ensemble takes as many racks as it can, and neighbours are on different ones', () => {
  const onRacks = (racks: string, quorums) =>
    draw(
      racks.split('').map((rack) => ({ rack })),
      quorums,
    ).map((ids) => ids.map((id) => racks[id]));
  expect(kinds(onRacks('aaaabc', [3, 3, 2]))).toEqual(['abc']);
  expect(new Set(onRacks('aaabbb', [4, 2, 2]).map((racks) => racks.join('')))).toEqual(
    new Set(['abab', 'baba']),
  );
});

test('a bookie is chosen in proportion to its free space, up to three times the median', () => {
  const withSpace = (...sizes) =>
    draw(
      sizes.map((freeBytes) => ({ freeBytes })),
      [1, 1, 1],
    );
  expect(shareOf(withSpace(100, 100, 200), 2)).toBeCloseTo(2 / 4, 1);
  expect(shareOf(withSpace(100, 100, 1e12), 2)).toBeCloseTo(3 / 5, 1);
  expect(shareOf(withSpace(0, 0), 0)).toBeCloseTo(1 / 2, 1);
});

test.each([
  [[3, 3, 2], 1, ['012']],
  [[3, 3, 2], 2, [undefined]],
  [[3, 2, 2], 1, [undefined]],
  [[4, 2, 1], 2, ['0123']],
  [[5, 5, 3], 2, ['01234']],
])(
  '%j with %d of its bookies down is filled only if every write set keeps an ack quorum',
  (quorums, downCount, expected) => {
    const bookies = Array.from({ length: quorums[0] }, (_, id) => ({ isLive: id >= downCount }));
    expect(kinds(draw(bookies, quorums))).toEqual(expected);
  },
);

test('a decommissioned bookie never fills an ensemble', () => {
  expect(kinds(draw([{}, {}, { isDecommissioned: true }], [3, 3, 2]))).toEqual([undefined]);
});
