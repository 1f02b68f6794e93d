// Brings each request of a member to its group, which it may first have to create or to change in kind.
import {
  ErrorCode,
  type ErrorName,
  type Heartbeat,
  type JoinGroup,
  type Refusal,
  type RequestOf,
  type SyncGroup,
} from '@lograft/protocol';
import { ClassicGroup } from './classic/classic-group.ts';
import { refuseJoin, refuseSync } from './classic/generations.ts';
import { fitsBeside } from './classic/join.ts';
import { consumerGroupKind } from './consumer/index.ts';
import type {
  Client,
  ConsumerProtocolGroup,
  Group,
  HeartbeatReply,
  HeartbeatRequest,
  JoinReply,
  LeavingMember,
  SyncReply,
} from './group.ts';
import { type Groups, type LiveEntry, notFound } from './groups.ts';
import type { Connection } from './member-connections.ts';

export interface Sender extends Client {
  readonly connection: Connection;
}

export function isConsumerGroup(group: Group | undefined): group is ConsumerProtocolGroup {
  return group?.type === 'consumer';
}

export function join(
  groups: Groups,
  request: RequestOf<typeof JoinGroup>,
  sender: Sender,
  reply: (reply: JoinReply) => void,
): void {
  const { groupId, memberId } = request;
  const refuse = (error: ErrorName): void => reply(refuseJoin(error, memberId));
  if (memberId === '') groups.find(groupId)?.dropUnheardMembers();
  let entry = groups.find(groupId);
  if (entry === undefined || (isConsumerGroup(entry.group) && entry.group.isEmpty)) {
    if (memberId !== '') return refuse('UNKNOWN_MEMBER_ID');
    if (request.protocolType === '' || request.protocols.length === 0)
      return refuse('INCONSISTENT_GROUP_PROTOCOL');
    if (!fitsBeside(0, request, sender)) return refuse('GROUP_MAX_SIZE_REACHED');
    const noRoom = groups.checkNew(groupId);
    if (noRoom !== undefined) return refuse(noRoom.error);
    entry = groups.createClassic(groupId);
  }
  const { classic } = entry.group;
  if (classic === undefined) return refuse('INCONSISTENT_GROUP_PROTOCOL');
  entry.noteConnection(memberId, sender.connection);
  classic.join(request, sender, (outcome) => {
    entry.noteConnection(outcome.memberId, sender.connection);
    reply(outcome);
  });
}

export function sync(
  groups: Groups,
  request: RequestOf<typeof SyncGroup>,
  { connection }: Sender,
  reply: (reply: SyncReply) => void,
): void {
  const entry = groups.find(request.groupId);
  if (entry?.group.classic === undefined) return reply(refuseSync('UNKNOWN_MEMBER_ID'));
  entry.noteConnection(request.memberId, connection);
  entry.group.classic.sync(request, reply);
}

export function heartbeat(
  groups: Groups,
  request: RequestOf<typeof Heartbeat>,
  { connection }: Sender,
): ErrorName {
  const entry = groups.find(request.groupId);
  entry?.noteConnection(request.memberId, connection);
  return entry?.group.classic?.heartbeat(request) ?? 'UNKNOWN_MEMBER_ID';
}

export function leave(groups: Groups, groupId: string, members: readonly LeavingMember[]): ErrorName[] {
  return groups.find(groupId)?.group.classic?.leave(members) ?? members.map(() => 'UNKNOWN_MEMBER_ID');
}

export function consumerHeartbeat(
  groups: Groups,
  request: HeartbeatRequest,
  sender: Sender,
): HeartbeatReply | Refusal {
  const { groupId } = request;
  const isJoining = request.memberEpoch === 0;
  const found = groups.find(groupId);
  if (isJoining && !found?.group.hasMember(request.memberId)) found?.dropUnheardMembers();
  if (found !== undefined && isConsumerGroup(found.group))
    return beat(found as LiveEntry<ConsumerProtocolGroup>, request, sender);
  if (!isJoining) return notFound(groupId, found && 'consumer');

  const classic = found?.group instanceof ClassicGroup ? found.group : undefined;
  const replaced = classic?.snapshot();
  const upgraded = classic?.isEmpty === false ? replaced : undefined;
  const obstacle = upgraded
    ? consumerGroupKind.checkUpgrade(upgraded, groups.around.settings)
    : groups.checkNew(groupId);
  if (obstacle !== undefined) return obstacle;
  classic?.dismiss();
  const entry = groups.createConsumer(groupId);
  if (upgraded !== undefined) entry.group.adopt(upgraded);
  const outcome = beat(entry, request, sender);
  if (upgraded === undefined && 'ok' in outcome) groups.discard(entry, replaced);
  return outcome;
}

function beat(
  entry: LiveEntry<ConsumerProtocolGroup>,
  request: HeartbeatRequest,
  sender: Sender,
): HeartbeatReply | Refusal {
  const outcome = entry.group.heartbeat(request, sender);
  const isAccepted = !('ok' in outcome) && outcome.errorCode === ErrorCode.NONE;
  if (isAccepted) entry.noteConnection(outcome.memberId ?? request.memberId, sender.connection);
  return outcome;
}
