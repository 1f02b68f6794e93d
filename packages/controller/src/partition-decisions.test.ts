import { BrokerPhase, NO_LEADER, type PartitionState } from '@lograft/metadata';
import { describe, expect, test } from 'vitest';
import { withOrders } from './cluster.fixture.ts';
import { adoptDefaults, alterIsr, distrustDamaged, recoverPartitions } from './partition-decisions.ts';

describe('a proposed ISR', () => {
  /** Broker 3 is live but out of sync, and its leader has seen it catch up. */
  function rig() {
    const parts = withOrders();
    const { cluster, image, config, orders } = parts;
    cluster.fence(3);
    cluster.unfence(3);
    const { topicId, index, partitionEpoch } = orders();
    const proposal = {
      topicId,
      index,
      partitionEpoch,
      isr: [1, 2, 3],
      joiners: [{ brokerId: 3, brokerEpoch: 0 }],
    };
    const propose = (changes: Partial<typeof proposal> = {}, brokerId = 1) =>
      alterIsr(image, config, { brokerId, proposals: [{ ...proposal, ...changes }] });
    return { ...parts, before: orders(), proposal, propose };
  }
  type Rig = ReturnType<typeof rig>;

  test('may grow or shrink, within one leader epoch', () => {
    const { cluster, orders, before, propose } = rig();
    cluster.commit(propose());
    expect(orders()).toEqual({ ...before, isr: [1, 2, 3], partitionEpoch: before.partitionEpoch + 1 });
    cluster.commit(propose({ isr: [1], joiners: [], partitionEpoch: orders().partitionEpoch }));
    expect(orders()).toMatchObject({ isr: [1], eligible: [2, 3], leaderEpoch: before.leaderEpoch });
  });

  test.each<[string, (parts: Rig) => Partial<Rig['proposal']> | void]>([
    ['a fenced joiner', ({ cluster }) => cluster.fence(3)],
    [
      'a joiner that has restarted since it caught up',
      ({ cluster }) => {
        cluster.crashAndRegister(3);
        cluster.unfence(3);
      },
    ],
    ['a joiner whose run is not named', () => ({ joiners: [] })],
    [
      'a joiner that is no replica',
      ({ cluster }) => {
        cluster.crashAndRegister(4);
        cluster.unfence(4);
        return { isr: [1, 2, 4], joiners: [{ brokerId: 4, brokerEpoch: 0 }] };
      },
    ],
    ['no leader in it', () => ({ isr: [2, 3] })],
  ])('with %s is refused by moving the partition epoch alone', (_, arrange) => {
    const parts = rig();
    const { cluster, orders, before, propose } = parts;
    cluster.commit(propose(arrange(parts) ?? {}));
    expect(orders()).toEqual({ ...before, partitionEpoch: before.partitionEpoch + 1 });
  });

  test('that is replayed later changes nothing', () => {
    const { cluster, propose } = rig();
    cluster.commit(propose());
    expect(propose()).toMatchObject({ ok: true, records: [] });
    cluster.fence(3);
    cluster.unfence(3);
    expect(propose()).toMatchObject({ ok: true, records: [] });
  });

  test('changes nothing if it is from a follower, or for a partition that does not exist', () => {
    const { cluster, propose } = rig();
    for (const decision of [propose({}, 2), propose({ index: 1 }), propose({ topicId: cluster.newId() })]) {
      expect(decision).toMatchObject({ ok: true, records: [] });
    }
  });

  test('from the future tells a controller that it has been replaced', () => {
    const { before, propose } = rig();
    expect(propose({ partitionEpoch: before.partitionEpoch + 1 })).toMatchObject({ error: 'NOT_CONTROLLER' });
  });

  test('that is named twice in one request gives one state for the next epoch', () => {
    const { image, config, proposal } = rig();
    const decision = alterIsr(image, config, {
      brokerId: 1,
      proposals: [proposal, { ...proposal, isr: [1] }],
    });
    expect(decision.ok && decision.records).toHaveLength(1);
  });
});

describe("a new controller's default minimum", () => {
  test('is not recorded again if it is the same', () => {
    const { image, config } = withOrders();
    expect(adoptDefaults(image, config)).toMatchObject({ records: [] });
  });

  test('if lower, ends in the same step the eligibility of those that commits will now pass by', () => {
    const { cluster, image, config, orders } = withOrders();
    cluster.add(cluster.placed('strict', [[1, 2, 3]], { 'min.insync.replicas': '2' }));
    cluster.fence(3, 2);
    cluster.commit(adoptDefaults(image, { ...config, minInsyncReplicas: 1 }));
    expect(image.defaultMinInsyncReplicas).toBe('1');
    expect([orders().eligible, cluster.state('strict').eligible]).toEqual([[], [2]]);
  });

  test('if higher, makes nobody eligible that had left before', () => {
    const { cluster, image, config, orders } = withOrders();
    cluster.fence(3);
    cluster.commit(adoptDefaults(image, { ...config, minInsyncReplicas: 3 }));
    expect(orders()).toMatchObject({ isr: [1, 2], eligible: [] });
  });
});

test('recovery waits until every last-known member is live, and then happens once', () => {
  const { cluster, image, config, orders } = withOrders();
  for (const id of [1, 2, 3]) cluster.crashAndRegister(id);
  const logEndOf = (_: PartitionState, id: number) => ({ lastEpoch: 0, endOffset: id });
  const recover = () =>
    recoverPartitions(image, config, [orders(), orders(), { ...orders(), index: 7 }], logEndOf);
  cluster.unfence(2);
  expect(recover()).toMatchObject({ records: [] });
  cluster.unfence(3);
  expect(recover()).toMatchObject({ records: [{ value: { leader: 3, isr: [3] } }] });
});

describe('a damaged replica', () => {
  function report(
    { cluster, image, config, orders }: ReturnType<typeof withOrders>,
    id: number,
    changes = {},
  ) {
    const damagedLogs = [{ ...orders(), isCut: false, ...changes }];
    const heartbeat = {
      brokerId: id,
      brokerEpoch: 0,
      phase: BrokerPhase.SERVING,
      orphanedLogs: [],
      damagedLogs,
    };
    cluster.commit(distrustDamaged(image, config, heartbeat));
    return orders();
  }

  test('loses the lead and its seat, but its broker stays live', () => {
    const parts = withOrders();
    expect(report(parts, 1)).toMatchObject({ leader: 2, isr: [2, 3], eligible: [] });
    expect(parts.image.isLive(1)).toBe(true);
  });

  test('that follows begins a new leader epoch, whether or not it is in the ISR', () => {
    const parts = withOrders();
    expect(report(parts, 3)).toMatchObject({ leader: 1, isr: [1, 2], leaderEpoch: 1 });
    expect(report(parts, 3)).toMatchObject({ leader: 1, isr: [1, 2], leaderEpoch: 2 });
  });

  test('does not become eligible, and gives way to a live replica that is', () => {
    const parts = withOrders();
    parts.cluster.fence(3, 2);
    parts.cluster.unfence(2);
    expect(report(parts, 1)).toMatchObject({ leader: 2, isr: [2], eligible: [] });
  });

  test('leads on while no other complete replica is live', () => {
    const parts = withOrders({ 'unclean.leader.election.enable': 'true' });
    parts.cluster.fence(3, 2);
    parts.cluster.unfence(3);
    expect(report(parts, 1)).toMatchObject({ leader: 1, isr: [1], eligible: [2] });
  });

  test('that has already lost its tail does not, and the partition waits', () => {
    const parts = withOrders();
    parts.cluster.fence(3, 2);
    expect(report(parts, 1, { isCut: true })).toMatchObject({ leader: NO_LEADER, isr: [], eligible: [2] });
  });

  test('is not distrusted on a report from before its repair', () => {
    const parts = withOrders();
    parts.cluster.fence(3);
    expect(report(parts, 1, { partitionEpoch: 0 })).toMatchObject({ leader: 1, isr: [1, 2] });
  });
});
