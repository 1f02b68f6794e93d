import { NO_LEADER } from '@lograft/metadata';
import { expect, test } from 'vitest';
import { errorsIn, origin } from '../cluster.fixture.ts';
import { electLeaders, moveLeader, rebalanceLeaders } from '../leader-decisions.ts';
import { adoptDefaults } from '../partition-decisions.ts';
import { addPartitions } from '../topic-decisions.ts';
import { LEDGER, LedgerCluster } from './ledgers.fixture.ts';

const ownersOf = (cluster, name) => cluster.image.topicNamed(name).partitions.map(({ leader }) => leader);
const move = (cluster, brokerId, topic = 'orders', index = 0) =>
  moveLeader(cluster.image, { origin, topicId: cluster.state(topic).topicId, index, brokerId });

test('the first broker of an assignment is the owner and the only replica, unless it is down', () => {
  const cluster = new LedgerCluster();
  cluster.fence(3);
  expect(cluster.add(cluster.placed('refunds', [[2, 1, 3], [3]], LEDGER))).toEqual(['NONE']);
  expect(cluster.image.topicNamed('refunds')).toMatchObject({
    isLedger: true,
    partitions: [
      { leader: 2, replicas: [2], isr: [2], preferredOwner: 2, leaderEpoch: 0 },
      { leader: 1, replicas: [1], isr: [1], preferredOwner: 3, leaderEpoch: 0 },
    ],
  });
});

test("a fenced owner's partitions go to the brokers that lead least, in either mode", () => {
  const cluster = new LedgerCluster();
  cluster.add(
    cluster.placed('replicated', [[2], [2], [2]]),
    cluster.placed('many', [[1], [1], [1], [1]], LEDGER),
  );
  cluster.fence(1);
  expect(cluster.state('orders')).toMatchObject({ leader: 3, replicas: [3], isr: [3], leaderEpoch: 1 });
  expect(ownersOf(cluster, 'many')).toEqual([3, 3, 2, 3]);
});

test('a restarted owner never has the epoch of its last run, even as the only broker', () => {
  const cluster = new LedgerCluster();
  cluster.fence(2, 3);
  cluster.crashAndRegister(1);
  expect(cluster.state('orders')).toMatchObject({ leader: NO_LEADER, isr: [], eligible: [], leaderEpoch: 1 });
  cluster.unfence(1);
  expect(cluster.state('orders')).toMatchObject({ leader: 1, isr: [1], leaderEpoch: 2 });
});

test("the rules of replicas' elections leave a ledger partition alone", () => {
  const cluster = new LedgerCluster([11], {
    'min.insync.replicas': '3',
    'unclean.leader.election.enable': 'true',
  });
  const before = cluster.state('orders');
  cluster.commit(adoptDefaults(cluster.image, { ...cluster.config, minInsyncReplicas: 2 }));
  cluster.fence(2);
  expect(cluster.state('orders')).toBe(before);
});

test('an election or a rebalance gives a partition back to its preferred owner, once that is live', () => {
  const cluster = new LedgerCluster();
  const { image, config } = cluster;
  const partitions = [cluster.state('orders')];
  const elect = (isUnclean = false) =>
    errorsIn(cluster.commit(electLeaders(image, config, { origin, isUnclean, partitions })));
  expect(elect()).toEqual(['ELECTION_NOT_NEEDED']);
  cluster.fence(1);
  expect(elect()).toEqual(['PREFERRED_LEADER_NOT_AVAILABLE']);
  expect(rebalanceLeaders(image)).toMatchObject({ records: [] });
  cluster.unfence(1);
  expect(rebalanceLeaders(image)).toMatchObject({ records: [{ value: { leader: 1, replicas: [1] } }] });
  expect(elect()).toEqual(['NONE']);
  expect(cluster.state('orders')).toMatchObject({ leader: 1, isr: [1], leaderEpoch: 2 });
  cluster.fence(1, 2, 3);
  expect(elect(true)).toEqual(['ELIGIBLE_LEADERS_NOT_AVAILABLE']);
});

test('a move stays, and repeating it changes nothing', () => {
  const cluster = new LedgerCluster();
  cluster.commit(move(cluster, 3));
  expect(cluster.state('orders')).toMatchObject({
    leader: 3,
    replicas: [3],
    preferredOwner: 3,
    leaderEpoch: 1,
  });
  expect(move(cluster, 3)).toMatchObject({ records: [] });
  expect(rebalanceLeaders(cluster.image)).toMatchObject({ records: [] });
});

test('a move to the present owner makes it the preferred one, with no new leader epoch', () => {
  const cluster = new LedgerCluster();
  cluster.fence(1);
  cluster.commit(move(cluster, 2));
  expect(cluster.state('orders')).toMatchObject({
    leader: 2,
    preferredOwner: 2,
    leaderEpoch: 1,
    partitionEpoch: 2,
  });
});

test('a move is refused with the reason', () => {
  const cluster = new LedgerCluster();
  cluster.add(cluster.placed('replicated'));
  cluster.fence(2);
  expect(move(cluster, 2)).toMatchObject({ message: 'Broker 2 is down.' });
  expect(move(cluster, 11)).toMatchObject({ message: 'The cluster has no broker 11.' });
  expect(move(cluster, 3, 'orders', 1)).toMatchObject({ error: 'UNKNOWN_TOPIC_OR_PARTITION' });
  expect(move(cluster, 2, 'replicated')).toMatchObject({ message: 'Broker 2 is not in the ISR.' });
});

test('a member of an ISR is given the lead under a new leader epoch, once', () => {
  const cluster = new LedgerCluster();
  cluster.add(cluster.placed('replicated'));
  const { isr, leaderEpoch } = cluster.state('replicated');
  cluster.commit(move(cluster, isr[1], 'replicated'));
  expect(cluster.state('replicated')).toMatchObject({ leader: isr[1], isr, leaderEpoch: leaderEpoch + 1 });
  expect(move(cluster, isr[1], 'replicated')).toMatchObject({ records: [] });
});

test('added partitions get owners, and the request may be repeated after those have changed', () => {
  const cluster = new LedgerCluster();
  const topics = [{ id: cluster.state('orders').topicId, firstIndex: 1, assignment: [[2, 3, 1], [3]] }];
  const grow = () =>
    errorsIn(
      cluster.commit(addPartitions(cluster.image, cluster.config, { origin, validateOnly: false, topics })),
    );
  expect(grow()).toEqual(['NONE']);
  expect(ownersOf(cluster, 'orders')).toEqual([1, 2, 3]);
  cluster.fence(2);
  expect(grow()).toEqual(['NONE']);
  expect(ownersOf(cluster, 'orders')).toEqual([1, 1, 3]);
});
