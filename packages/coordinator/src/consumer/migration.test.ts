import { ConsumerAssignment, ConsumerSubscription, errorName } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { ClassicGroupValue } from '../classic/records.ts';
import type { JoinReply } from '../group.ts';
import { consumerGroupKind } from './index.ts';
import { CLIENT, Consumer, REBALANCE_MS, Rig } from './rig.fixture.ts';

const CLASSIC_SESSION_MS = 40_000;
const timeouts = { sessionTimeoutMs: CLASSIC_SESSION_MS, rebalanceTimeoutMs: REBALANCE_MS };
const topic = 'orders';

const subscription = (...partitions: number[]) =>
  ConsumerSubscription.encode({ topics: [topic], ownedPartitions: [{ topic, partitions }] }, 1);
const assignment = (...partitions: number[]) =>
  ConsumerAssignment.encode({ assignedPartitions: [{ topic, partitions }] }, 1);

function classicGroup(fields: Partial<ClassicGroupValue['members'][number]> = {}): ClassicGroupValue {
  const { clientId, clientHost } = CLIENT;
  const member = { memberId: 'old', instanceId: null, clientId, clientHost, ...timeouts };
  return {
    protocolType: 'consumer',
    generation: 7,
    protocol: 'range',
    leader: 'old',
    stateTimestamp: 0,
    members: [{ ...member, subscription: subscription(), assignment: assignment(0, 1, 2, 3), ...fields }],
  };
}

/** `old` had everything in generation 7, and `new` has just joined. */
function upgraded(settings: ConstructorParameters<typeof Rig>[0] = {}, instanceId: string | null = null) {
  const rig = new Rig(settings);
  rig.topic(topic, 4);
  rig.group.adopt(classicGroup());
  const member = new Consumer(rig, 'new', { instanceId });
  expect(member.join()).toBe('8:');
  const from = (generationId: number) => ({
    groupId: 'g',
    memberId: 'old',
    groupInstanceId: null,
    generationId,
  });
  const join = (metadata: Buffer, fields = {}) => {
    let joined!: JoinReply;
    const protocols = ['sticky', 'range'].map((name) => ({ name, metadata }));
    const request = { ...from(0), ...timeouts, protocolType: 'consumer', protocols, reason: null, ...fields };
    rig.group.classic!.join(request, CLIENT, (reply) => (joined = reply));
    return joined;
  };
  const rejoin = (...owned: number[]) => {
    const { generationId } = join(subscription(...owned));
    const request = { ...from(generationId!), protocolType: null, protocolName: null, assignments: [] };
    let told = '';
    rig.group.classic!.sync(request, (reply) => {
      told = ConsumerAssignment.decode(reply.assignment).assignedPartitions[0]!.partitions.join();
    });
    return `${generationId}: ${told}`;
  };
  return {
    rig,
    member,
    join,
    rejoin,
    beat: (generation: number) => rig.group.classic!.heartbeat(from(generation)),
  };
}

test('a classic member gives up partitions by joining again without them', () => {
  const { rig, member, rejoin, beat } = upgraded();
  rig.reload();
  expect([beat(7), rejoin(0, 1, 2, 3), member.beat()]).toEqual(['REBALANCE_IN_PROGRESS', '7: 0,1', '8:']);
  expect([beat(7), rejoin(0, 1), member.beat()]).toEqual([
    'REBALANCE_IN_PROGRESS',
    '8: 0,1',
    '8: orders 2,3',
  ]);
  expect([beat(8), beat(7)]).toEqual(['NONE', 'ILLEGAL_GENERATION']);
  expect(rig.history).toEqual(['protocol-changed', 'new joined', 'settled at 8 with 2']);
});

test('an upgrade in mid-rebalance leaves members what they say that they own, unless it is assigned to another', () => {
  const rig = new Rig();
  rig.topic(topic, 4);
  const [rejoining] = classicGroup({
    memberId: 'rejoining',
    subscription: subscription(1, 2, 3),
    assignment: Buffer.alloc(0),
  }).members;
  const group = classicGroup({ assignment: assignment(0, 1) });
  rig.group.adopt({ ...group, members: [rejoining!, ...group.members] });
  expect(new Consumer(rig, 'new').join()).toBe('8:');
  const owned = rig.group
    .describe()
    .members.map((member) => member.assignment.topicPartitions[0]?.partitions);
  expect(owned).toEqual([[2, 3], [0, 1], undefined]);
});

test('a classic member has its own session timeout, and must join and sync within its rebalance timeout', () => {
  const [silent, deaf, unsynced] = [upgraded(), upgraded(), upgraded()];
  deaf.beat(7);
  unsynced.join(subscription());
  for (const { rig } of [silent, deaf, unsynced]) rig.pass(CLASSIC_SESSION_MS);
  expect([silent, deaf, unsynced].map(({ rig }) => rig.history.at(-1))).toEqual([
    `old session-timeout ${CLASSIC_SESSION_MS}`,
    `old rebalance-timeout ${REBALANCE_MS}`,
    `old rebalance-timeout ${REBALANCE_MS}`,
  ]);
});

test('when the last member of the newer protocol goes, a classic group without a leader is all that remains', () => {
  const { rig, member, rejoin } = upgraded();
  rejoin();
  member.beat({ memberEpoch: -1 });
  expect(rig.downgraded).toEqual({
    ...classicGroup({ assignment: assignment(0, 1) }),
    generation: 8,
    protocol: 'sticky',
    leader: null,
    stateTimestamp: expect.any(Number),
  });
  expect(rig.history.slice(-2)).toEqual(['new left', 'protocol-changed']);
  rig.compact();
  expect(rig.log).toHaveLength(1);
});

test('a static member that returns as a classic one downgrades the group without a rebalance', () => {
  const { rig, member, join, rejoin } = upgraded({}, 'i');
  rejoin();
  member.beat();
  const protocols = ['custom', 'range'].map((name) => ({ name, metadata: subscription() }));
  const joined = join(subscription(), { memberId: '', groupInstanceId: 'i', protocols });
  expect(joined).toMatchObject({ generationId: 8, protocolName: 'range' });
  expect(rig.downgraded).toMatchObject({
    generation: 8,
    protocol: 'range',
    leader: 'old',
    members: [{ assignment: assignment(0, 1) }, { memberId: joined.memberId, assignment: assignment(2, 3) }],
  });
});

test('where the policy forbids a downgrade, the classic members still get the partitions that are left', () => {
  const { rig, member, rejoin, beat } = upgraded({ migrationPolicy: 'upgrade' });
  rejoin();
  member.beat({ memberEpoch: -1 });
  expect([beat(8), rejoin(0, 1), rig.downgraded]).toEqual(['REBALANCE_IN_PROGRESS', '9: 0,1,2,3', undefined]);
});

test('members that would not fit in a classic group stay a consumer group', () => {
  const { rig, member, join } = upgraded();
  const large = ConsumerSubscription.encode({ topics: [topic], userData: Buffer.alloc(450_000) }, 1);
  const errors = Array.from({ length: 12 }, (_, index) =>
    errorName(join(large, { memberId: '', groupInstanceId: `large-${index}` }).errorCode),
  );
  member.beat({ memberEpoch: -1 });
  expect([new Set(errors), rig.downgraded]).toEqual([new Set(['NONE']), undefined]);
});

test('an expelled classic member that still claims partitions is told so, and can join anew', () => {
  const { rig, join } = upgraded();
  rig.group.classic!.leave([{ memberId: 'old', instanceId: null, reason: null }]);
  const expelled = join(subscription(0));
  let offered!: JoinReply;
  const protocols = [{ name: 'range', metadata: subscription(0) }];
  const anew = { groupId: 'g', memberId: '', groupInstanceId: null, protocolType: 'consumer', reason: null };
  rig.group.classic!.join(
    { ...anew, ...timeouts, protocols },
    { ...CLIENT, version: 4 },
    (it) => (offered = it),
  );
  const admitted = join(subscription(0), { memberId: offered.memberId });
  expect([expelled, offered, admitted].map(({ errorCode }) => errorName(errorCode))).toEqual([
    'UNKNOWN_MEMBER_ID',
    'MEMBER_ID_REQUIRED',
    'NONE',
  ]);
});

test('a classic join that does not fit is refused', () => {
  const { rig, join } = upgraded();
  const { length } = rig.log;
  const refusals = [
    join(Buffer.from([0])),
    join(subscription(), { protocolType: 'connect' }),
    join(subscription(), { memberId: '', protocols: [{ name: 'sticky', metadata: subscription() }] }),
    upgraded({ migrationPolicy: 'disabled' }).join(subscription()),
  ];
  expect(new Set(refusals.map(({ errorCode }) => errorName(errorCode)))).toEqual(
    new Set(['INCONSISTENT_GROUP_PROTOCOL']),
  );
  expect(rig.log).toHaveLength(length);
});

test('a classic group is upgraded only if the policy allows it and nothing is lost', () => {
  const check = (group: ClassicGroupValue, settings = {}) =>
    consumerGroupKind.checkUpgrade(group, new Rig(settings).settings)?.message;
  const custom = ConsumerAssignment.encode({ assignedPartitions: [], userData: Buffer.from('x') });
  expect([check(classicGroup()), check(classicGroup({ assignment: Buffer.alloc(0) }))]).toEqual([
    undefined,
    undefined,
  ]);
  expect(check(classicGroup(), { migrationPolicy: 'downgrade' })).toContain('policy is downgrade');
  expect(check(classicGroup(), { maxSize: 1 })).toContain('full');
  expect(check({ ...classicGroup(), protocolType: 'connect' })).toContain('not consumers');
  expect(check(classicGroup({ subscription: Buffer.from([0]) }))).toContain('subscription is malformed');
  expect(check(classicGroup({ assignment: Buffer.from([0]) }))).toContain('assignment is malformed');
  expect(check(classicGroup({ assignment: custom }))).toContain('would be lost');
});
