import { expect, test } from 'vitest';
import { type DecidedCluster, errorsIn, origin, withOrders } from './cluster.fixture.ts';
import { addPartitions } from './topic-decisions.ts';

/** `digits` is as in `231 312`: the replicas of two partitions. */
function grow(
  cluster: DecidedCluster,
  firstIndex: number,
  digits: string,
  { validateOnly = false, name = 'orders' } = {},
) {
  const id = cluster.image.topicNamed(name)?.id ?? cluster.newId();
  const topics = [
    { id, firstIndex, assignment: digits.split(' ').map((replicas) => Array.from(replicas, Number)) },
  ];
  return errorsIn(
    cluster.commit(addPartitions(cluster.image, cluster.config, { origin, validateOnly, topics })),
  )[0];
}

const placed = ({ image }: DecidedCluster) =>
  image
    .topicNamed('orders')!
    .partitions.map(({ replicas }) => replicas.join(''))
    .join(' ');

test('a new partition is led by its first live replica', () => {
  const { cluster } = withOrders();
  cluster.fence(2);
  expect(grow(cluster, 1, '231')).toBe('NONE');
  expect(cluster.state('orders', 1)).toMatchObject({
    leader: 3,
    isr: [3, 1],
    leaderEpoch: 0,
    partitionEpoch: 0,
  });
});

test('a repeat leaves its partitions alone, and a rival succeeds only where the two agree', () => {
  const { cluster } = withOrders();
  grow(cluster, 1, '231');
  cluster.fence(2);
  const before = cluster.state('orders', 1);
  expect(grow(cluster, 1, '231')).toBe('NONE');
  expect(grow(cluster, 1, '312 123')).toBe('INVALID_PARTITIONS');
  expect(grow(cluster, 1, '231 312')).toBe('NONE');
  expect(cluster.state('orders', 1)).toBe(before);
  expect(placed(cluster)).toBe('123 231 312');
});

test.each([
  [1, '12', {}, 'INVALID_REPLICA_ASSIGNMENT'],
  [1, '231 124', {}, 'INVALID_REPLICA_ASSIGNMENT'],
  [1, '112', {}, 'INVALID_REPLICA_ASSIGNMENT'],
  [2, '231', {}, 'INVALID_PARTITIONS'],
  [-1, '123 231', {}, 'INVALID_PARTITIONS'],
  [1, '231 '.repeat(99).trim(), {}, 'POLICY_VIOLATION'],
  [1, '231', { name: 'other' }, 'UNKNOWN_TOPIC_OR_PARTITION'],
  [1, '2', { name: '__consumer_offsets' }, 'INVALID_REQUEST'],
  [1, '231', { validateOnly: true }, 'NONE'],
])('request %# changes nothing', (firstIndex, digits, options, error) => {
  const { cluster, image } = withOrders();
  cluster.add(cluster.placed('__consumer_offsets', [[1]]));
  const before = image.snapshot();
  expect(grow(cluster, firstIndex, digits, options)).toBe(error);
  expect(image.snapshot()).toEqual(before);
});
