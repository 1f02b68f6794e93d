import { expect, test } from 'vitest';
import { murmur2, Partitioner } from './partitioner.ts';

const random = { below: () => 0, bytes: (count: number) => Buffer.alloc(count) };
const ledBy = (...leaders: number[]) =>
  leaders.map((leader, partition) => ({
    partition,
    leader: leader < 0 ? undefined : leader,
    leaderEpoch: 0,
    replicas: [],
    isr: [],
    offlineReplicas: [],
  }));

// What Utils.murmur2 of kafka-clients 4.4.0 gives.
test.each([
  ['', 275646681],
  ['a', -1563381124],
  ['ab', 316155434],
  ['abc', 479470107],
  ['abcd', -1323649548],
  ['order-4711', 1584983611],
  ['ÿþ世界!', 1137716994],
])('the hash of %j is the same as in Java', (key, hash) => {
  expect(murmur2(Buffer.from(key))).toBe(hash);
});

test('a key keeps its partition even while that has no leader', () => {
  const partition = new Partitioner(random, 100, () => true).choose(
    Buffer.from('a'),
    1,
    ledBy(-1, -1, -1, -1, -1, -1, 1),
  );
  expect(partition).toBe((-1563381124 & 0x7fffffff) % 7);
});

test('records without a key fill a batch, then move to the next partition that has a leader', () => {
  const partitioner = new Partitioner(random, 100, () => true);
  const chosen = Array.from({ length: 6 }, () => partitioner.choose(null, 50, ledBy(1, -1, 3)));
  expect(chosen).toEqual([0, 0, 2, 2, 0, 0]);
});

test('when batches leave before they are full, it moves on after 16 KiB', () => {
  const partitioner = new Partitioner(random, 1_000_000, () => false);
  const chosen = Array.from({ length: 5 }, () => partitioner.choose(null, 10_000, ledBy(1, 2)));
  expect(chosen).toEqual([0, 0, 1, 1, 0]);
});
