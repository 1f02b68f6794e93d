import { expect, test } from 'vitest';
import { Image } from '../image.ts';
import { encodeRecords } from '../records.ts';
import { expectedBookieCount, faultInQuorums, resolveQuorums, writeSet } from './quorums.ts';
import { bookie } from './records.fixture.ts';

const quorums = ([ensembleSize, writeQuorum, ackQuorum]) => ({ ensembleSize, writeQuorum, ackQuorum });
const _ = undefined;

test.each([
  [[_, _, _], 9, [3, 3, 2]],
  [[_, _, _], 2, [2, 2, 2]],
  [[_, _, _], 1, [1, 1, 1]],
  [[5, _, _], 9, [5, 3, 2]],
  [[2, _, _], 9, [2, 2, 2]],
  [[_, 1, _], 9, [3, 1, 1]],
  [[_, 5, _], 9, [5, 5, 2]],
  [[_, _, 4], 9, [4, 4, 4]],
])('%j on %d bookies comes to %j', (chosen, bookieCount, expected) => {
  expect(resolveQuorums(quorums(chosen), bookieCount)).toEqual(quorums(expected));
  expect(faultInQuorums(quorums(expected))).toBeUndefined();
});

test.each([[[2, 3, 2]], [[3, 2, 3]], [[1, 1, 0]]])('%j is out of order', (numbers) => {
  expect(faultInQuorums(quorums(numbers))).toContain(
    `they are ${numbers[0]}, ${numbers[1]} and ${numbers[2]}`,
  );
});

test('write sets go round the ensemble', () => {
  const sets = [0, 1, 2, 3, 2 ** 40].map((entryId) => writeSet(quorums([3, 2, 2]), entryId).join(''));
  expect(sets).toEqual(['01', '12', '20', '01', '12']);
});

test('a cluster is meant to have its bookies that are down, and the voters that may yet be bookies', () => {
  const image = new Image();
  const records = [bookie(1), bookie(8, { isLive: false }), bookie(9, { isDecommissioned: true })];
  image.apply(encodeRecords([...records, { kind: 'dedicatedController', value: { nodeId: 2 } }]));
  expect(expectedBookieCount(image, [{ nodeId: 1 }, { nodeId: 2 }, { nodeId: 3 }])).toBe(3);
});
