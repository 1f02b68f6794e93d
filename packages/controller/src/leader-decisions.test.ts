import { Election } from '@lograft/metadata';
import { expect, test } from 'vitest';
import { DecidedCluster, errorsIn, origin, withOrders } from './cluster.fixture.ts';
import { electLeaders, rebalanceLeaders } from './leader-decisions.ts';
import { alterIsr } from './partition-decisions.ts';

function elect(cluster: DecidedCluster, isUnclean: boolean, index = 0) {
  const partitions = [{ topicId: cluster.state('orders').topicId, index }];
  return errorsIn(
    cluster.commit(electLeaders(cluster.image, cluster.config, { origin, isUnclean, partitions })),
  )[0];
}

/** Broker 1 leaves, and comes back into the ISR of every partition of `orders` behind broker 2. */
function demoteFirst(cluster: DecidedCluster) {
  cluster.fence(1);
  cluster.unfence(1);
  const proposals = cluster.image.topicNamed('orders')!.partitions.map((state) => ({
    ...state,
    isr: [...state.isr, 1],
    joiners: [{ brokerId: 1, brokerEpoch: 0 }],
  }));
  cluster.commit(alterIsr(cluster.image, cluster.config, { brokerId: 2, proposals }));
}

test('a preferred election needs the preferred leader in sync and out of the lead', () => {
  const { cluster, orders } = withOrders();
  expect(elect(cluster, false)).toBe('ELECTION_NOT_NEEDED');
  expect(elect(cluster, false, 1)).toBe('UNKNOWN_TOPIC_OR_PARTITION');
  cluster.fence(1);
  cluster.unfence(1);
  expect(elect(cluster, false)).toBe('PREFERRED_LEADER_NOT_AVAILABLE');
  demoteFirst(cluster);
  expect(elect(cluster, false)).toBe('NONE');
  expect(orders()).toMatchObject({ leader: 1, isr: [2, 3, 1], leaderEpoch: 2 });
});

test("an unclean election needs a leaderless partition and a live replica, but not the topic's consent", () => {
  const { cluster, orders } = withOrders();
  expect(elect(cluster, true)).toBe('ELECTION_NOT_NEEDED');
  cluster.fence(3, 2, 1);
  expect(elect(cluster, true)).toBe('ELIGIBLE_LEADERS_NOT_AVAILABLE');
  cluster.unfence(3);
  expect(elect(cluster, true)).toBe('NONE');
  expect(orders()).toMatchObject({ leader: 3, isr: [3], eligible: [], election: Election.UNCLEAN });
});

test('rebalancing moves at most a thousand partitions at a time, until none is left', () => {
  const cluster = new DecidedCluster([1, 2], { maxPartitionsPerCluster: 2000 });
  cluster.add(
    cluster.placed(
      'orders',
      Array.from({ length: 1001 }, () => [1, 2]),
    ),
  );
  demoteFirst(cluster);
  const moved = [1, 2, 3].map(() => {
    const decision = rebalanceLeaders(cluster.image);
    cluster.commit(decision);
    return decision.ok && decision.records.length;
  });
  expect(moved).toEqual([1000, 1, 0]);
});
