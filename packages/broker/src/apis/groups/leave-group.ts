import { ErrorCode, LeaveGroup } from '@lograft/protocol';
import { screenLeaveGroup } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';

const FIRST_BATCHED_VERSION = 3;

/** LeaveGroup takes members out of a group without waiting for their sessions to end. */
export function leaveGroup({ groups }: Context): Handler {
  return defineHandler(LeaveGroup, screenLeaveGroup, async (request, { version }) => {
    const isBatched = version >= FIRST_BATCHED_VERSION;
    const members = isBatched
      ? request.members
      : [{ memberId: request.memberId, groupInstanceId: null, reason: null }];
    const outcomes = await groups.leave(
      request.groupId,
      members.map(({ memberId, groupInstanceId, reason }) => ({
        memberId,
        instanceId: groupInstanceId,
        reason,
      })),
    );
    if ('ok' in outcomes) return { errorCode: ErrorCode[outcomes.error] };
    const codeAt = (position: number): number => ErrorCode[outcomes[position] ?? 'UNKNOWN_MEMBER_ID'];
    return {
      errorCode: isBatched ? ErrorCode.NONE : codeAt(0),
      members: members.map((member, position) => ({ ...member, errorCode: codeAt(position) })),
    };
  });
}
