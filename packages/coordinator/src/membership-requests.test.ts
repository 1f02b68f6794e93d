import { ConsumerAssignment, ConsumerGroupHeartbeat } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { GROUP, REBALANCE_MS, Rig } from './rig.fixture.ts';

/** A member of the newer protocol. */
function modern(rig: Rig, memberId: string) {
  const member = rig.member(memberId, { version: 1 });
  const { request } = ConsumerGroupHeartbeat;
  const joining = { rebalanceTimeoutMs: REBALANCE_MS, subscribedTopicNames: ['orders'], topicPartitions: [] };
  const beat = (memberEpoch: number, changes = {}) => {
    const body = { groupId: GROUP, memberId, memberEpoch, ...(memberEpoch === 0 ? joining : {}), ...changes };
    return rig.run(
      rig.coordinator.consumerHeartbeat(request.decode(request.encode(body, 1), 1), member.requester),
    );
  };
  return { beat, disconnect: () => member.disconnect() };
}

async function stableClassic(rig: Rig) {
  const member = rig.member('old');
  await rig.run(member.join());
  await rig.run(member.sync([member], ConsumerAssignment.encode({ assignedPartitions: [] })));
  return member;
}

const listed = (rig: Rig) => rig.run(rig.coordinator.list());

test('an empty group takes the kind of whoever joins it, and keeps its offsets', async () => {
  const rig = new Rig();
  await rig.run(rig.member('tool').commit(7));
  const { beat } = modern(rig, 'new');
  await beat(0);
  await beat(-1);
  expect(await listed(rig)).toMatchObject([{ groupType: 'consumer', groupState: 'Empty' }]);
  await rig.stable(rig.member('old'));
  for (const isCompacted of [false, true]) {
    if (isCompacted) rig.log.compact();
    rig.failOver();
    expect(await listed(rig)).toMatchObject([{ groupType: 'classic', groupState: 'Stable' }]);
    expect(await rig.offsets()).toEqual({ orders: 7 });
  }
});

test('a refused join leaves no group behind, and an empty one as it was', async () => {
  const rig = new Rig();
  const refused = () => modern(rig, 'new').beat(0, { subscribedTopicRegex: '(' });
  expect(await refused()).toMatchObject({ error: 'INVALID_REGULAR_EXPRESSION' });
  expect(await listed(rig)).toEqual([]);
  await (await stableClassic(rig)).leave();
  await refused();
  rig.failOver();
  expect(await listed(rig)).toMatchObject([{ groupType: 'classic', protocolType: 'consumer' }]);
});

test('a group goes back to the classic protocol when its last newer member disconnects', async () => {
  const rig = new Rig({ dropsDisconnectedMembers: true });
  const old = await stableClassic(rig);
  const newer = modern(rig, 'new');
  await newer.beat(0);
  expect(await listed(rig)).toMatchObject([{ groupType: 'consumer' }]);
  newer.disconnect();
  expect(await rig.state()).toBe('PreparingRebalance');
  expect((await rig.run(old.join())).members).toHaveLength(1);
});

test('a newcomer may be what turns a loaded group back into a classic one', async () => {
  const rig = new Rig({ dropsDisconnectedMembers: true });
  const old = await stableClassic(rig);
  await modern(rig, 'new').beat(0);
  rig.failOver();
  await old.heartbeat();
  const [, reply] = await rig.run(Promise.all([rig.member('late').join(), old.join()]));
  expect(reply.members).toHaveLength(2);
});

test('a classic join that is too large for any group creates none', async () => {
  const rig = new Rig();
  expect((await rig.run(rig.member('a').join(Buffer.alloc(9e6)))).error).toBe('GROUP_MAX_SIZE_REACHED');
  expect(await listed(rig)).toEqual([]);
});
