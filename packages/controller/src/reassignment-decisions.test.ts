import { effectiveMinInsync, NO_LEADER, type PartitionState, replicationFactorOf } from '@lograft/metadata';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { registerBroker } from './broker-decisions.ts';
import { removeBroker } from './broker-removal.ts';
import { DecidedCluster, errorsIn, origin } from './cluster.fixture.ts';
import { alterIsr } from './partition-decisions.ts';
import { reassignPartitions } from './reassignment-decisions.ts';
import { addPartitions } from './topic-decisions.ts';

/** Brokers 1 to 6, and one partition that starts on `replicas`. */
class Moving extends DecidedCluster {
  constructor(replicas = [1, 2, 3], settings: Record<string, string> = {}) {
    super([1, 2, 3, 4, 5, 6]);
    this.add(this.placed('orders', [replicas], settings));
  }

  get orders() {
    return this.state('orders');
  }

  /** As a broker asks for it, which has seen `seen`. Null cancels. */
  decide(target: number[] | null, { seen = this.orders, allowsFactorChange = true } = {}) {
    const replicas = target ?? seen.reassignment?.original ?? seen.replicas;
    const moves = [{ ...seen, replicas, isCancel: target === null }];
    return this.commit(reassignPartitions(this.image, this.config, { origin, allowsFactorChange, moves }));
  }

  move(...asked: Parameters<Moving['decide']>) {
    return errorsIn(this.decide(...asked))[0];
  }

  join(...ids: number[]) {
    const { leader, isr } = this.orders;
    const joiners = ids.map((brokerId) => ({ brokerId, brokerEpoch: this.epochOf(brokerId) }));
    const proposals = [{ ...this.orders, isr: [...isr, ...ids], joiners }];
    const request = { brokerId: leader, brokerEpoch: this.epochOf(leader), proposals };
    this.commit(alterIsr(this.image, this.config, request));
  }
}

describe('a move', () => {
  test('grows first, and shrinks when the last new replica joins the ISR', () => {
    const cluster = new Moving();
    expect(cluster.move([5, 4, 3])).toBe('NONE');
    cluster.join(4);
    expect(cluster.orders).toMatchObject({ replicas: [5, 4, 3, 1, 2], isr: [1, 2, 3, 4], leader: 1 });
    cluster.join(5);
    expect(cluster.orders).toMatchObject({
      replicas: [5, 4, 3],
      isr: [3, 4, 5],
      leader: 5,
      reassignment: null,
    });
  });

  test('that only reorders is complete at once, and deposes nobody', () => {
    const cluster = new Moving();
    cluster.move([3, 2, 1]);
    expect(cluster.orders).toMatchObject({
      replicas: [3, 2, 1],
      leader: 1,
      leaderEpoch: 0,
      reassignment: null,
    });
  });

  test('waits until the replicas that stay can commit by themselves', () => {
    const cluster = new Moving();
    cluster.fence(2, 3);
    cluster.move([4, 2, 3]);
    cluster.join(4);
    expect(cluster.orders.replicas).toEqual([4, 2, 3, 1]);
    cluster.unfence(2);
    cluster.join(2);
    expect(cluster.orders).toMatchObject({ replicas: [4, 2, 3], isr: [4, 2] });
  });

  test('to fewer replicas waits for each of them', () => {
    const cluster = new Moving();
    cluster.fence(2);
    cluster.move([1, 2]);
    expect(cluster.orders.replicas).toEqual([1, 2, 3]);
    cluster.move([3, 1]);
    expect(cluster.orders).toMatchObject({ replicas: [3, 1], leader: 1, reassignment: null });
  });

  test('keeps the last copy while its broker is down, and elects no empty one', () => {
    const cluster = new Moving([1]);
    cluster.fence(1);
    cluster.move([2]);
    expect(cluster.orders).toMatchObject({ replicas: [2, 1], leader: NO_LEADER, eligible: [1] });
    cluster.unfence(1);
    cluster.join(2);
    expect(cluster.orders).toMatchObject({ replicas: [2], leader: 2 });
  });

  test('is completed by the election that it was waiting for', () => {
    const cluster = new Moving([1, 2]);
    cluster.fence(1, 2);
    cluster.move([2]);
    cluster.unfence(2);
    expect(cluster.orders).toMatchObject({ replicas: [2], leader: 2, reassignment: null });
  });

  test('with another target drops at once only the new replicas that nothing rests on', () => {
    const cluster = new Moving();
    cluster.move([4, 5, 3]);
    cluster.join(4);
    cluster.move([6, 2, 3]);
    expect(cluster.orders.replicas).toEqual([6, 2, 3, 1, 4]);
    cluster.move(null);
    expect(cluster.orders).toMatchObject({ replicas: [1, 2, 3], isr: [1, 2, 3], arrivals: [] });
  });

  test('gives a replica that returns a later arrival, and a leader epoch of its own', () => {
    const cluster = new Moving();
    const arrivals = [[1, 2, 4], null, [1, 2, 4]].map((target) => {
      cluster.move(target);
      return cluster.orders.arrivals;
    });
    expect(arrivals).toEqual([[{ brokerId: 4, leaderEpoch: 1 }], [], [{ brokerId: 4, leaderEpoch: 3 }]]);
    expect(cluster.orders.leaderEpoch).toBe(3);
  });
});

describe('a cancel', () => {
  test('is refused while the partition needs its new replicas', () => {
    const cluster = new Moving();
    cluster.move([4, 5, 6]);
    cluster.join(4, 5);
    cluster.fence(1, 2);
    const before = cluster.orders;
    expect(cluster.move(null)).toBe('INVALID_REPLICA_ASSIGNMENT');
    expect(cluster.orders).toBe(before);
    cluster.unfence(2);
    cluster.join(2);
    expect(cluster.move(null)).toBe('NONE');
    expect(cluster.orders).toMatchObject({ replicas: [1, 2, 3], isr: [3, 2], leader: 2 });
  });

  test('may go back to a broker that has been unregistered', () => {
    const cluster = new Moving();
    cluster.fence(3);
    cluster.commit(removeBroker(cluster.image, { origin, brokerId: 3, brokerEpoch: cluster.epochOf(3) }));
    cluster.move([1, 2, 4]);
    expect(cluster.move(null)).toBe('NONE');
    expect(cluster.orders.replicas).toEqual([1, 2, 3]);
  });
});

test('the repeat of a request succeeds, and a late copy undoes nothing', () => {
  const cluster = new Moving();
  const seen = cluster.orders;
  cluster.move([1, 2, 4]);
  const moving = cluster.orders;
  expect(cluster.decide([1, 2, 4], { seen }).outcomes).toEqual([{ errorCode: 0, errorMessage: null }]);
  cluster.move(null);
  const cancelled = cluster.orders;
  expect(cluster.decide(null, { seen: moving }).outcomes).toEqual([{ errorCode: 0, errorMessage: null }]);
  expect(cluster.decide([1, 2, 4], { seen }).outcomes).toMatchObject([{ isStale: true }]);
  expect(cluster.orders).toBe(cancelled);
});

test.for<[number[], string, string]>([
  [[], 'INVALID_REPLICA_ASSIGNMENT', 'has no replica'],
  [[1, 2, 9], 'INVALID_REPLICA_ASSIGNMENT', 'broker 9, which is not registered'],
  [[1, 2, -1], 'INVALID_REPLICA_ASSIGNMENT', 'broker -1, which is not registered'],
  [[1, 4, 4], 'INVALID_REPLICA_ASSIGNMENT', 'broker 4 twice'],
  [[1, 2], 'INVALID_REPLICATION_FACTOR', 'from 3 to 2'],
])('the target %j is refused', ([target, error, reason]) => {
  const cluster = new Moving();
  const reply = cluster.decide(target, { allowsFactorChange: false });
  expect(errorsIn(reply)).toEqual([error]);
  expect(reply.outcomes[0]!.errorMessage).toContain(reason);
  expect(cluster.orders.partitionEpoch).toBe(0);
});

test('a disk that ignores case gets no replica of topics that differ only by it', () => {
  const cluster = new Moving();
  const { image, config } = cluster;
  cluster.add(cluster.placed('Orders'), cluster.placed('payments'));
  cluster.commit(registerBroker(image, config, cluster.registration(7, { diskIgnoresCase: true })));
  expect(cluster.move([1, 2, 7])).toBe('INVALID_REPLICA_ASSIGNMENT');
  expect(cluster.move([1, 2, 7], { seen: cluster.state('payments') })).toBe('NONE');
  const topics = [{ id: cluster.orders.topicId, firstIndex: 1, assignment: [[1, 2, 7]] }];
  const grown = cluster.commit(addPartitions(image, config, { origin, validateOnly: false, topics }));
  expect(grown.outcomes[0]!.errorMessage).toContain("cannot tell 'orders' from 'Orders'");
});

test('no order of moves, cancels and failures forgets a complete replica that is needed', () => {
  const id = fc.integer({ min: 1, max: 6 });
  const target = fc.uniqueArray(id, { minLength: 1, maxLength: 4 });
  const step = fc.record({
    action: fc.constantFrom('move', 'cancel', 'join', 'join', 'join', 'fence', 'unfence', 'crashAndRegister'),
    id,
    target,
  });
  const complete = ({ isr, eligible, lastKnownEligible }: PartitionState) => [
    ...isr,
    ...eligible,
    ...lastKnownEligible,
  ];
  fc.assert(
    fc.property(target, fc.array(step, { maxLength: 40, size: 'max' }), (replicas, steps) => {
      const cluster = new Moving(replicas);
      for (const { action, ...given } of steps) {
        const before = cluster.orders;
        if (action === 'move' || action === 'cancel') cluster.move(action === 'move' ? given.target : null);
        else cluster[action](given.id);
        const after = cluster.orders;
        const minimum = effectiveMinInsync(new Map(), null, replicationFactorOf(after));
        const joiners = action === 'join' ? [given.id] : [];
        const known = new Set(complete(after));
        expect(known.size).toBeGreaterThanOrEqual(minimum);
        expect([...known].filter((each) => !after.replicas.includes(each))).toEqual([]);
        expect([...known].filter((each) => ![...complete(before), ...joiners].includes(each))).toEqual([]);
        expect(after.leader === NO_LEADER || after.isr.includes(after.leader)).toBe(true);
        if (
          String(after.replicas.toSorted((a, b) => a - b)) !==
          String(before.replicas.toSorted((a, b) => a - b))
        )
          expect(after.leaderEpoch).toBe(before.leaderEpoch + 1);
      }
    }),
    { numRuns: process.env.LOGRAFT_TEST_FULL ? 3000 : 60 },
  );
});
