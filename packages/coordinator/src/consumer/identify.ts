// Which member a request comes from. Nothing here changes the group, so a refusal leaves no trace.
import { type Refusal, refusal } from '@lograft/protocol';
import type { GroupState, Member } from './state.ts';

export function isRefusal(outcome: object): outcome is Refusal {
  return 'ok' in outcome && outcome.ok === false;
}

export function knownMember(
  state: GroupState,
  memberId: string,
  instanceId: string | null,
): Member | Refusal {
  if (instanceId === null)
    return (
      state.member(memberId) ?? refusal('UNKNOWN_MEMBER_ID', 'The group has no member with this member id.')
    );
  const member = state.staticMember(instanceId);
  if (member === undefined)
    return refusal('UNKNOWN_MEMBER_ID', 'The group has no member with this instance id.');
  if (member.id === memberId) return member;
  return refusal('FENCED_INSTANCE_ID', 'Another member has taken over this instance id.');
}

export function checkRoom(
  state: GroupState,
  memberId: string,
  instanceId: string | null,
  maxSize: number,
): Refusal | undefined {
  if (state.profiles.size < maxSize || state.profiles.has(memberId)) return undefined;
  return state.staticMember(instanceId) === undefined ? groupIsFull(maxSize) : undefined;
}

export function groupIsFull(maxSize: number): Refusal {
  return refusal('GROUP_MAX_SIZE_REACHED', `The group is full: group.consumer.max.size is ${maxSize}.`);
}
