// The steps that scripts about classic groups and their offsets share.
import { ConsumerSubscription, DescribeGroups, JoinGroup, OffsetCommit, SyncGroup } from '@lograft/protocol';
import type { Probe } from './harness.ts';

interface Member {
  groupId: string;
  memberId: string;
  generationId: number;
}

export function joinRequest(groupId: string, changes: object = {}, topics = ['t']) {
  return {
    groupId,
    memberId: '',
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
    protocolType: 'consumer',
    protocols: [{ name: 'range', metadata: ConsumerSubscription.encode({ topics }) }],
    ...changes,
  };
}

/** Makes an empty group stable, with one member. */
export async function enter(probe: Probe, groupId: string, changes: object = {}, topics?: string[]) {
  const version = 'groupInstanceId' in changes ? 5 : 3;
  const { memberId, generationId } = await probe.call(
    JoinGroup,
    version,
    joinRequest(groupId, changes, topics),
  );
  const member: Member = { groupId, memberId, generationId };
  await probe.call(SyncGroup, 3, { ...member, assignments: [{ memberId, assignment: Buffer.of(7) }] });
  return member;
}

export function commit(probe: Probe, name: string, member: Member, about: string, version = 9) {
  const topics = [{ name, partitions: [{ partitionIndex: 0, committedOffset: 5, committedMetadata: null }] }];
  const request = { ...member, generationIdOrMemberEpoch: member.generationId, topics };
  return probe.call(OffsetCommit, version, request, { about });
}

export function describe(probe: Probe, groupId: string) {
  return probe.call(DescribeGroups, 6, { groups: [groupId] });
}

export function untilState(probe: Probe, groupId: string, state: string) {
  return probe.until(
    DescribeGroups,
    5,
    { groups: [groupId] },
    ({ groups }) => groups[0]?.groupState === state,
  );
}
