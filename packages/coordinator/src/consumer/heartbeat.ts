// ConsumerGroupHeartbeat, by which a member joins, reports what it owns, learns what it should own, and leaves.
import { randomUuid } from '@lograft/host';
import { ErrorCode, type Refusal, refusal } from '@lograft/protocol';
import type { GroupSettings } from '../group-settings.ts';
import type { Client, HeartbeatReply, HeartbeatRequest } from '../group.ts';
import { holds, isSameHolding, listHeld } from './holding.ts';
import { checkRoom, isRefusal, knownMember } from './identify.ts';
import { AWAY_EPOCH, type Membership } from './membership.ts';
import { compilePattern } from './pattern.ts';
import { checkStorable, distinctNames, newMember } from './profile.ts';
import type { Progress } from './reconcile.ts';
import type { Profile } from './records.ts';
import type { Member } from './state.ts';

const JOIN_EPOCH = 0;
const LEAVE_EPOCH = -1;
const UNCHANGED_TIMEOUT = -1;

export function checkHeartbeat(
  request: HeartbeatRequest,
  client: Client,
  settings: GroupSettings,
): Refusal | undefined {
  const fault = faultOf(request, client.version);
  if (fault !== undefined) return refusal('INVALID_REQUEST', fault);
  const { memberId, instanceId, rackId, serverAssignor, subscribedTopicNames } = request;
  const { assignors } = settings.consumer;
  if (serverAssignor !== null && !assignors.includes(serverAssignor))
    return refusal('UNSUPPORTED_ASSIGNOR', `The assignor must be one of: ${assignors.join(', ')}.`);
  return (
    checkStorable([memberId, instanceId, rackId, client.clientId, ...(subscribedTopicNames ?? [])]) ??
    // A join may create or convert the group, which a refusal cannot undo.
    (request.memberEpoch === JOIN_EPOCH ? checkPattern(request.subscribedTopicRegex) : undefined)
  );
}

function faultOf(request: HeartbeatRequest, version: number): string | undefined {
  const { memberEpoch } = request;
  // In version 0 the coordinator gives out the member id.
  const needsMemberId = version >= 1 || memberEpoch > JOIN_EPOCH || memberEpoch === LEAVE_EPOCH;
  if (needsMemberId && isBlank(request.memberId)) return 'MemberId must not be empty.';
  if (isBlank(request.groupId)) return 'GroupId must not be empty.';
  if (isBlank(request.instanceId)) return 'InstanceId must not be empty.';
  if (isBlank(request.rackId)) return 'RackId must not be empty.';
  if (memberEpoch < AWAY_EPOCH) return `There is no member epoch ${memberEpoch}.`;
  if (memberEpoch === AWAY_EPOCH && request.instanceId === null)
    return 'Only a static member can leave with epoch -2.';
  if (memberEpoch !== JOIN_EPOCH) return undefined;
  if (request.rebalanceTimeoutMs === UNCHANGED_TIMEOUT)
    return 'A member that joins must give RebalanceTimeoutMs.';
  if (request.topicPartitions?.length !== 0)
    return 'A member that joins must give an empty list of TopicPartitions.';
  if (request.subscribedTopicNames === null && request.subscribedTopicRegex === null)
    return 'A member that joins must give SubscribedTopicNames or SubscribedTopicRegex.';
  return undefined;
}

function isBlank(text: string | null): boolean {
  return text?.trim() === '';
}

function checkPattern(text: string | null): Refusal | undefined {
  const pattern = text ? compilePattern(text) : undefined;
  return pattern?.ok === false ? pattern : undefined;
}

export function heartbeat(
  membership: Membership,
  request: HeartbeatRequest,
  client: Client,
): HeartbeatReply | Refusal {
  if (request.memberEpoch < JOIN_EPOCH) return leave(membership, request);
  const { maxSize, heartbeatIntervalMs } = membership.context.settings.consumer;
  const before =
    checkRoom(membership.state, request.memberId, request.instanceId, maxSize) ??
    (request.memberEpoch === JOIN_EPOCH ? admit(membership, request) : recognize(membership, request));
  if (isRefusal(before)) return before;

  const profile = profileAfter(before.profile, request, client);
  if (profile.pattern) membership.scans.lookAs(profile.pattern, client.isVisible);
  const { id, progress } = membership.advance(before, profile, request.topicPartitions);
  // A client that is in doubt, as after a lost reply, says everything again and is told everything again.
  const isFull =
    request.rebalanceTimeoutMs !== UNCHANGED_TIMEOUT &&
    (request.subscribedTopicNames !== null || request.subscribedTopicRegex !== null) &&
    request.topicPartitions !== null;
  const isNews = isFull || !isSameHolding(before.progress.assigned, progress.assigned);
  return {
    errorCode: ErrorCode.NONE,
    memberId: id,
    memberEpoch: progress.epoch,
    heartbeatIntervalMs,
    assignment: isNews ? { topicPartitions: listHeld(progress.assigned) } : null,
  };
}

function admit(membership: Membership, request: HeartbeatRequest): Member | Refusal {
  const { state, context } = membership;
  const id = request.memberId || randomUuid(context.random);
  const holder = state.staticMember(request.instanceId);
  if (holder === undefined) return state.member(id) ?? newMember(id);
  const isReleased = holder.progress.epoch === AWAY_EPOCH || holder.profile.classic !== null;
  if (!isReleased) {
    // The holder itself joins again when it has been fenced, or when the reply to its join was lost.
    if (holder.id === id) return holder;
    return refusal(
      'UNRELEASED_INSTANCE_ID',
      'Another member has this instance id, and has not left the group.',
    );
  }
  if (holder.id !== id && state.profiles.has(id))
    return refusal('INVALID_REQUEST', 'The member id and the instance id belong to different members.');
  return membership.succeed(holder, id);
}

function recognize({ state }: Membership, request: HeartbeatRequest): Member | Refusal {
  const member = knownMember(state, request.memberId, request.instanceId);
  if (isRefusal(member)) return member;
  if (!isCurrent(member.progress, request)) {
    const message = `The member's epoch is ${member.progress.epoch}, not ${request.memberEpoch}.`;
    return refusal('FENCED_MEMBER_EPOCH', `${message} It must give up its partitions and join again.`);
  }
  const pattern = request.subscribedTopicRegex;
  return (state.patterns.has(pattern ?? '') ? undefined : checkPattern(pattern)) ?? member;
}

/** One epoch behind will do, as after a lost reply, if the member claims nothing that is no longer its own. */
function isCurrent({ epoch, previousEpoch, assigned }: Progress, request: HeartbeatRequest): boolean {
  const { memberEpoch, topicPartitions } = request;
  if (memberEpoch >= epoch) return memberEpoch === epoch;
  return (
    memberEpoch === previousEpoch &&
    topicPartitions !== null &&
    topicPartitions.every(({ topicId, partitions }) =>
      partitions.every((index) => holds(assigned, topicId, index)),
    )
  );
}

function profileAfter(old: Profile, request: HeartbeatRequest, { clientId, clientHost }: Client): Profile {
  const { rebalanceTimeoutMs, subscribedTopicNames } = request;
  return {
    instanceId: request.instanceId ?? old.instanceId,
    rackId: request.rackId ?? old.rackId,
    clientId,
    clientHost,
    topicNames: subscribedTopicNames === null ? old.topicNames : distinctNames(subscribedTopicNames),
    pattern: request.subscribedTopicRegex ?? old.pattern,
    rebalanceTimeoutMs:
      rebalanceTimeoutMs === UNCHANGED_TIMEOUT ? old.rebalanceTimeoutMs : rebalanceTimeoutMs,
    assignor: request.serverAssignor ?? old.assignor,
    classic: null,
  };
}

function leave(
  membership: Membership,
  { memberId, memberEpoch, instanceId }: HeartbeatRequest,
): HeartbeatReply | Refusal {
  const member = knownMember(membership.state, memberId, instanceId);
  if (isRefusal(member)) return member;
  if (memberEpoch === AWAY_EPOCH) membership.markAway(member);
  else membership.remove([{ member, cause: { kind: 'left' } }]);
  return { errorCode: ErrorCode.NONE, memberId, memberEpoch, heartbeatIntervalMs: 0 };
}
