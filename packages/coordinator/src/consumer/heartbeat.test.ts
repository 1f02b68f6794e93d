import { describe, expect, test } from 'vitest';
import { type Beat, Consumer, REBALANCE_MS, Rig, SESSION_MS } from './rig.fixture.ts';

/** `a` owns all four partitions of `orders`, in epoch 2. */
function started(settings: ConstructorParameters<typeof Rig>[0] = {}, fields: Beat = {}) {
  const rig = new Rig(settings);
  const orders = rig.topic('orders', 4);
  const [a, b] = [new Consumer(rig, 'a', fields), new Consumer(rig, 'b')];
  expect(a.join()).toBe('2: orders 0,1,2,3');
  return { rig, orders, a, b };
}

/** `a` has 0 and 1, and `b` has 2 and 3, in epoch 3. */
function shared(fields: Beat = {}) {
  const { rig, orders, a, b } = started({}, fields);
  expect([b.join(), a.beat(), a.beat(), b.beat()].slice(2)).toEqual(['3: orders 0,1', '3: orders 2,3']);
  rig.history.length = 0;
  return { rig, orders, a, b };
}

describe('reconciliation', () => {
  test('a partition reaches its new owner only once the old one has revoked it', () => {
    const { rig, a, b } = started();
    const all = a.owned;
    expect(b.join()).toBe('3:');
    expect(a.beat()).toBe('2: orders 0,1');
    for (const topicPartitions of [all, null]) {
      expect(a.beat({ topicPartitions })).toBe('2: orders 0,1');
      expect(b.beat()).toBe('3:');
    }
    expect(a.beat()).toBe('3: orders 0,1');
    expect(rig.group.state).toBe('Reconciling');
    expect(b.beat()).toBe('3: orders 2,3');
    expect(rig.group.state).toBe('Stable');
    expect(rig.history).toEqual(['a joined', 'settled at 2 with 1', 'b joined', 'settled at 3 with 2']);
  });

  test('a settled member writes nothing, and is told its partitions only when it sends everything', () => {
    const { rig, a } = started();
    const { length } = rig.log;
    const beat = { memberId: 'a', memberEpoch: 2 };
    expect(rig.send(beat)).toMatchObject({ memberEpoch: 2, heartbeatIntervalMs: 5000, assignment: null });
    const full = { ...beat, rebalanceTimeoutMs: REBALANCE_MS, subscribedTopicNames: ['orders', 'orders'] };
    expect(rig.send({ ...full, topicPartitions: [] })).toMatchObject({
      assignment: { topicPartitions: a.owned },
    });
    expect(rig.log).toHaveLength(length);
  });

  test('a member that lost the reply with its new epoch carries on, unless it claims what is not its own', () => {
    const { orders, a, b } = started();
    b.join();
    a.beat();
    expect(a.beat()).toBe('3: orders 0,1');
    expect(a.beat({ memberEpoch: 2, topicPartitions: [{ topicId: orders, partitions: [0, 2] }] })).toBe(
      'FENCED_MEMBER_EPOCH',
    );
    expect(a.beat({ memberEpoch: 2, topicPartitions: null })).toBe('FENCED_MEMBER_EPOCH');
    expect(a.beat({ memberEpoch: 1 })).toBe('FENCED_MEMBER_EPOCH');
    expect(a.beat({ memberEpoch: 4 })).toBe('FENCED_MEMBER_EPOCH');
    expect(a.beat({ memberEpoch: 2 })).toBe('3: orders 0,1');
  });

  test('joins within the assignment interval share one assignment, and unsubscribing does not wait for it', () => {
    const { rig, a, b } = started({ assignmentIntervalMs: 1000 });
    expect([b.join(), new Consumer(rig, 'c').join(), rig.group.state]).toEqual(['2:', '2:', 'Assigning']);
    expect(a.beat({ subscribedTopicNames: [] })).toBe('2:');
    rig.pass(1000);
    expect([b.beat(), a.beat(), b.beat()]).toEqual(['5:', '5:', '5: orders 0,2']);
  });

  test('the assignor is the one that most members ask for', () => {
    const { rig, a, b } = shared();
    a.beat({ serverAssignor: 'range' });
    expect(rig.group.describe()).toMatchObject({ assignorName: 'range', groupEpoch: 4 });
    b.beat({ serverAssignor: 'uniform' });
    expect(rig.group.describe()).toMatchObject({ assignorName: 'uniform', groupEpoch: 5 });
  });
});

describe('departures', () => {
  test('a member that leaves frees its partitions, and the last one leaves an empty group', () => {
    const { rig, a, b } = shared();
    b.beat({ memberEpoch: -1 });
    expect([a.beat(), b.beat({ memberEpoch: 3 })]).toEqual(['4: orders 0,1,2,3', 'UNKNOWN_MEMBER_ID']);
    a.beat({ memberEpoch: -1 });
    expect(rig.group.describe()).toMatchObject({ groupState: 'Empty', groupEpoch: 5, assignmentEpoch: 5 });
    expect(rig.history).toEqual(['b left', 'settled at 4 with 1', 'a left', 'settled at 5 with 0']);
  });

  test.for([false, true])('a silent member is removed when its session ends (reloaded: %s)', (reloads) => {
    const { rig, a } = shared();
    if (reloads) rig.reload();
    rig.pass(SESSION_MS - 1);
    expect(a.beat()).toBe('3: orders 0,1');
    rig.pass(1);
    expect(a.beat()).toBe('4: orders 0,1,2,3');
    expect(rig.history).toEqual([`b session-timeout ${SESSION_MS}`, 'settled at 4 with 1']);
  });

  test.for([false, true])(
    'heartbeats do not save a member that fails to revoke (reloaded: %s)',
    (reloads) => {
      const { rig, a, b } = started();
      const topicPartitions = a.owned;
      b.join();
      a.beat();
      if (reloads) rig.reload();
      rig.pass(REBALANCE_MS - 1);
      expect([a.beat({ topicPartitions }), b.beat()]).toEqual(['2: orders 0,1', '3:']);
      rig.pass(1);
      expect([a.beat(), b.beat()]).toEqual(['UNKNOWN_MEMBER_ID', '4: orders 0,1,2,3']);
      expect(rig.history).toContain(`a rebalance-timeout ${REBALANCE_MS}`);
    },
  );

  test('a member that revokes in time stays', () => {
    const { rig, a } = shared();
    rig.pass(REBALANCE_MS);
    expect(a.beat()).toBe('3: orders 0,1');
  });

  test('losing its connections removes a dynamic member, and not a static one', () => {
    const { rig, a } = shared({ instanceId: 'i' });
    for (const id of ['a', 'b', 'nobody']) rig.group.disconnected(id);
    expect(a.beat()).toBe('4: orders 0,1,2,3');
    expect(rig.history).toEqual(['b disconnected', 'settled at 4 with 1']);
  });
});

describe('static members', () => {
  test('a successor gets the same partitions with no rebalance, and fences its predecessor', () => {
    const { rig, a, b } = shared({ instanceId: 'i' });
    const successor = new Consumer(rig, 'a2', { instanceId: 'i' });
    expect(successor.join()).toBe('UNRELEASED_INSTANCE_ID');
    a.beat({ memberEpoch: -2 });
    expect([a.beat({ memberEpoch: 3 }), b.beat()]).toEqual(['FENCED_MEMBER_EPOCH', '3: orders 2,3']);
    expect(new Consumer(rig, 'b', { instanceId: 'i' }).join()).toBe('INVALID_REQUEST');
    expect(successor.join()).toBe('3: orders 0,1');
    for (const memberEpoch of [3, -1, -2]) expect(a.beat({ memberEpoch })).toBe('FENCED_INSTANCE_ID');
    expect([rig.group.state, rig.history]).toEqual(['Stable', []]);
  });

  test('one that does not return loses its partitions with its session', () => {
    const { rig, a, b } = shared({ instanceId: 'i' });
    a.beat({ memberEpoch: -2 });
    rig.pass(SESSION_MS - 1);
    expect(b.beat()).toBe('3: orders 2,3');
    rig.pass(1);
    expect(b.beat()).toBe('4: orders 0,1,2,3');
  });

  test('one that leaves while revoking frees those partitions, and keeps the others past the rebalance timeout', () => {
    const { rig, a, b } = started({}, { instanceId: 'i' });
    b.join();
    a.beat();
    a.beat({ memberEpoch: -2 });
    rig.reload();
    rig.pass(REBALANCE_MS);
    expect([b.beat(), a.join()]).toEqual(['3: orders 2,3', '3: orders 0,1']);
  });

  test('one whose join was answered in vain may join again', () => {
    expect(started({}, { instanceId: 'i' }).a.join()).toBe('2: orders 0,1,2,3');
  });

  test('a full group takes a successor, and no newcomer', () => {
    const { rig, a, b } = started({ maxSize: 1 }, { instanceId: 'i' });
    a.beat({ memberEpoch: -2 });
    expect(b.join()).toBe('GROUP_MAX_SIZE_REACHED');
    expect(new Consumer(rig, 'a2', { instanceId: 'i' }).join()).toBe('2: orders 0,1,2,3');
  });
});

describe('topics', () => {
  test('assignments follow a topic that is grown, deleted and made again, and ignore others', () => {
    const { rig, a } = started();
    rig.topic('other', 1);
    expect(a.beat()).toBe('2: orders 0,1,2,3');
    rig.topic('orders', 5);
    expect(a.beat()).toBe('3: orders 0,1,2,3,4');
    rig.deleteTopic('orders');
    expect([a.beat(), a.beat()]).toEqual(['3:', '4:']);
    rig.topic('orders', 1);
    expect(a.beat()).toBe('5: orders 0');
    expect(rig.history.filter((line) => line === 'topics-changed')).toHaveLength(3);
  });

  test('a new coordinator notices a topic that was made anew, with as many partitions, before it loaded', () => {
    const { rig, a } = started();
    rig.deleteTopic('orders');
    rig.topic('orders', 4);
    rig.reload();
    expect([a.beat(), a.beat()]).toEqual(['2:', '3: orders 0,1,2,3']);
  });

  test('a pattern matches whole names, as topics come and go', () => {
    const { rig, a } = started();
    for (const name of ['log-1', 'log-1x', 'xlog-1']) rig.topic(name, 1);
    expect(a.beat({ subscribedTopicRegex: 'log-\\d+' })).toBe('3: log-1 0 orders 0,1,2,3');
    rig.topic('log-2', 1);
    expect(a.beat()).toBe('4: log-1 0 log-2 0 orders 0,1,2,3');
    rig.deleteTopic('log-1');
    expect([a.beat(), a.beat()]).toEqual(['4: log-2 0 orders 0,1,2,3', '5: log-2 0 orders 0,1,2,3']);
    expect(['log-1', 'log-2', 'orders'].map((name) => rig.group.isSubscribedTo(name))).toEqual([
      false,
      true,
      true,
    ]);
    expect(a.beat({ subscribedTopicRegex: '' })).toBe('5: orders 0,1,2,3');
    expect(rig.group.isSubscribedTo('log-2')).toBe(false);
  });

  test('a costly pattern is matched over several turns', () => {
    const rig = new Rig();
    for (let index = 0; index < 12; index++) rig.topic(`${'a'.repeat(200)}${index}`, 1);
    const a = new Consumer(rig, 'a');
    expect(a.join({ subscribedTopicRegex: '(a+)+b{0,500}1?1' })).toBe('2:');
    rig.pass(1000);
    expect(a.beat().replaceAll('a', '')).toBe('3: 1 0 11 0');
  });

  test('a malformed pattern is refused', () => {
    const { a, b } = started();
    expect(a.beat({ subscribedTopicRegex: '(' })).toBe('INVALID_REGULAR_EXPRESSION');
    expect(b.join({ subscribedTopicRegex: '(' })).toBe('INVALID_REGULAR_EXPRESSION');
  });
});

describe('offsets', () => {
  const claim = (memberId: string, epoch: number, version = 9) => ({
    memberId,
    instanceId: null,
    epoch,
    version,
  });

  test('an older epoch may commit only what the member has held since', () => {
    const { rig, orders, a, b } = shared();
    b.beat({ memberEpoch: -1 });
    expect(a.beat()).toBe('4: orders 0,1,2,3');
    rig.reload();
    const commit = (...args: Parameters<typeof claim>) => {
      const check = rig.group.checkCommit(claim(...args));
      return typeof check === 'string' ? check : [0, 3, 9].map((partition) => check(orders, partition));
    };
    const STALE = 'STALE_MEMBER_EPOCH';
    expect(commit('a', 4)).toEqual(['NONE', 'NONE', 'NONE']);
    expect(commit('a', 2)).toEqual(['NONE', STALE, STALE]);
    expect(commit('a', 1)).toEqual([STALE, STALE, STALE]);
    expect([commit('a', 5), commit('a', 4, 8)]).toEqual([STALE, 'UNSUPPORTED_VERSION']);
    expect([commit('b', 3), commit('', -1)]).toEqual(['UNKNOWN_MEMBER_ID', 'UNKNOWN_MEMBER_ID']);
    a.beat({ memberEpoch: -1 });
    expect(commit('', -1)).toEqual(['NONE', 'NONE', 'NONE']);
  });

  describe('a member that is still in its epoch cannot commit what it has given up', () => {
    const STALE = 'STALE_MEMBER_EPOCH';
    const commit = (rig: Rig, topicId: string, partitions: number[]) => {
      const check = rig.group.checkCommit(claim('a', 2));
      return partitions.map((partition) => check(topicId, partition));
    };

    test('between two revocations', () => {
      const { rig, orders, a, b } = started();
      b.join();
      expect(a.beat()).toBe('2: orders 0,1');
      for (const id of ['c', 'd']) new Consumer(rig, id).join();
      expect(a.beat()).toBe('2: orders 0');
      rig.reload();
      expect(commit(rig, orders, [0, 1, 2, 3, 9])).toEqual(['NONE', 'NONE', STALE, STALE, 'NONE']);
    });

    test('by unsubscribing, even once its successor has left', () => {
      const { rig, orders, a, b } = started({ assignmentIntervalMs: 1000 });
      rig.topic('refunds', 1);
      expect([a.beat({ subscribedTopicNames: ['refunds'] }), a.beat()]).toEqual(['2:', '2:']);
      rig.pass(1000);
      expect(b.join()).toBe('4: orders 0,1,2,3');
      b.beat({ memberEpoch: -1 });
      expect(commit(rig, orders, [0, 9])).toEqual([STALE, 'NONE']);
    });
  });

  test('as in Kafka, a revoking member may commit what it gave up in an earlier epoch', () => {
    const { rig, orders, a } = shared();
    for (const id of ['c', 'd']) new Consumer(rig, id).join();
    expect(a.beat()).toBe('3: orders 0');
    expect(rig.group.checkCommit(claim('a', 3))(orders, 2)).toBe('NONE');
  });

  test('a fetch names no member, or a member in its current epoch', () => {
    const { rig } = shared();
    const claims = [claim('', -1), claim('a', 3), claim('a', 2), claim('c', 3)];
    expect(claims.map((each) => rig.group.checkFetch(each))).toEqual([
      'NONE',
      'NONE',
      'STALE_MEMBER_EPOCH',
      'UNKNOWN_MEMBER_ID',
    ]);
  });
});

test.for<[Beat, string]>([
  [{ memberId: ' ' }, 'INVALID_REQUEST'],
  [{ instanceId: '' }, 'INVALID_REQUEST'],
  [{ rackId: '' }, 'INVALID_REQUEST'],
  [{ memberEpoch: -2 }, 'INVALID_REQUEST'],
  [{ memberEpoch: -3 }, 'INVALID_REQUEST'],
  [{ rebalanceTimeoutMs: -1 }, 'INVALID_REQUEST'],
  [{ topicPartitions: null }, 'INVALID_REQUEST'],
  [{ subscribedTopicNames: null }, 'INVALID_REQUEST'],
  [{ subscribedTopicNames: Array.from({ length: 33 }, () => 'x'.repeat(32_000)) }, 'INVALID_REQUEST'],
  [{ serverAssignor: 'sticky' }, 'UNSUPPORTED_ASSIGNOR'],
])('bad join %# is refused', ([beat, error]) => {
  expect(started().b.join(beat)).toBe(error);
});
