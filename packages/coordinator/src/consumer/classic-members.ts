// Classic members of a consumer group. A join reports what the member owns, as a heartbeat of the newer protocol
// does, and a sync hands out the result. Nobody is made leader and no join waits for another, since the broker assigns.
import { randomUuid } from '@lograft/host';
import {
  CONSUMER_PROTOCOL_TYPE,
  ConsumerSubscription,
  ErrorCode,
  type ErrorName,
  type Heartbeat,
  type JoinGroup,
  type RequestOf,
  type SyncGroup,
} from '@lograft/protocol';
import { refuseJoin, refuseSync } from '../classic/generations.ts';
import type { ClassicProtocol, Client, JoinReply, LeavingMember, SyncReply } from '../group.ts';
import { byTopicId, decoded, encodeAssignment, type Subscription } from './embedded.ts';
import { holds, listHeld } from './holding.ts';
import { checkRoom, isRefusal, knownMember } from './identify.ts';
import type { Departure, Membership } from './membership.ts';
import { checkStorable, distinctNames, newMember } from './profile.ts';
import { MemberState } from './reconcile.ts';
import type { Profile } from './records.ts';
import type { Member } from './state.ts';

type JoinRequest = RequestOf<typeof JoinGroup>;
type SyncRequest = RequestOf<typeof SyncGroup>;

const FIRST_VERSION_TO_REQUIRE_MEMBER_ID = 4;
const MAX_OFFERED_IDS = 1000;
const NO_BYTES = Buffer.alloc(0);

export class ClassicMembers implements ClassicProtocol {
  /** The latest that were given with MEMBER_ID_REQUIRED and have not been used, oldest first. */
  private readonly offeredIds = new Set<string>();

  constructor(private readonly membership: Membership) {}

  join(request: JoinRequest, client: Client, reply: (reply: JoinReply) => void): void {
    reply(this.answerJoin(request, client));
  }

  sync(request: SyncRequest, reply: (reply: SyncReply) => void): void {
    const outcome = this.assignmentFor(request);
    if (typeof outcome === 'string') return reply(refuseSync(outcome));
    const { protocolType, protocolName } = request;
    reply({ errorCode: ErrorCode.NONE, protocolType, protocolName, assignment: outcome });
  }

  heartbeat(request: RequestOf<typeof Heartbeat>): ErrorName {
    const member = this.sender(request);
    if (typeof member === 'string') return member;
    this.membership.renewSession(member);
    // There may be no member of the newer protocol whose heartbeat would do it.
    this.membership.updateTargets();
    return this.canAdvance(member) ? this.askToRejoin(member) : 'NONE';
  }

  leave(members: readonly LeavingMember[]): ErrorName[] {
    const { state } = this.membership;
    const departures = new Map<string, Departure>();
    const outcomes = members.map(({ memberId, instanceId, reason }): ErrorName => {
      // An operator removes a static member by its instance id alone.
      const member = knownMember(state, memberId || (state.staticMember(instanceId)?.id ?? ''), instanceId);
      if (isRefusal(member)) return member.error;
      departures.set(member.id, { member, cause: { kind: 'left', reason } });
      return 'NONE';
    });
    this.membership.remove([...departures.values()]);
    return outcomes;
  }

  private answerJoin(request: JoinRequest, client: Client): JoinReply {
    const { membership } = this;
    const { state, context } = membership;
    const { groupInstanceId: instanceId, protocols } = request;
    const id = request.memberId || randomUuid(context.random);
    const error = this.checkJoin(request, id);
    if (error !== 'NONE') return refuseJoin(error, '');
    if (
      request.memberId === '' &&
      instanceId === null &&
      client.version >= FIRST_VERSION_TO_REQUIRE_MEMBER_ID
    )
      return this.offer(id);
    const known =
      request.memberId !== '' && instanceId !== null ? knownMember(state, id, instanceId) : undefined;
    if (known !== undefined && isRefusal(known)) return refuseJoin(known.error, '');
    const subscription = decoded(ConsumerSubscription, protocols[0]?.metadata ?? NO_BYTES);
    if (subscription === undefined) return refuseJoin('INCONSISTENT_GROUP_PROTOCOL', '');
    // An expelled member must learn that it was, or it would commit for partitions that are another's by now.
    const isNew = request.memberId === '' || this.offeredIds.delete(id);
    const claimsPartitions = subscription.ownedPartitions.some(({ partitions }) => partitions.length > 0);
    if (!isNew && claimsPartitions && state.member(id) === undefined)
      return refuseJoin('UNKNOWN_MEMBER_ID', '');
    const tooLarge = checkStorable(
      [
        id,
        instanceId,
        client.clientId,
        subscription.rackId,
        ...subscription.topics,
        ...protocols.map(({ name }) => name),
      ],
      protocols.reduce((sum, { metadata }) => sum + metadata.length, 0),
    );
    if (tooLarge !== undefined) return refuseJoin(tooLarge.error, '');

    const holder = state.staticMember(instanceId);
    const before =
      state.member(id) ?? (holder === undefined ? newMember(id) : membership.succeed(holder, id));
    const profile = profileAfter(before.profile, request, subscription, client);
    const owned = byTopicId(subscription.ownedPartitions, context);
    const { progress } = membership.advance(before, profile, owned, request.reason);
    membership.rebalanceTimeouts.restart(id, profile.rebalanceTimeoutMs);
    // The member that this one replaces may have been the last of the newer protocol.
    const elected = holder?.profile.classic === null ? membership.downgrade([]) : undefined;
    return {
      errorCode: ErrorCode.NONE,
      memberId: id,
      leader: '',
      members: [],
      generationId: progress.epoch,
      protocolType: CONSUMER_PROTOCOL_TYPE,
      protocolName: elected ?? protocols[0]?.name ?? '',
    };
  }

  private offer(memberId: string): JoinReply {
    const [oldest = ''] = this.offeredIds.add(memberId);
    if (this.offeredIds.size > MAX_OFFERED_IDS) this.offeredIds.delete(oldest);
    return refuseJoin('MEMBER_ID_REQUIRED', memberId);
  }

  private checkJoin({ groupInstanceId, protocolType, protocols }: JoinRequest, memberId: string): ErrorName {
    const { state, context } = this.membership;
    const { migrationPolicy, maxSize } = context.settings.consumer;
    if (migrationPolicy === 'disabled') return 'INCONSISTENT_GROUP_PROTOCOL';
    const full = checkRoom(state, memberId, groupInstanceId, maxSize);
    if (full !== undefined) return full.error;
    // The classic members keep a protocol in common, which they need if the group becomes classic.
    const fits = protocols.some(
      ({ name }) => state.classicProtocols.count(name) === state.classicMemberCount,
    );
    return protocolType === CONSUMER_PROTOCOL_TYPE && fits ? 'NONE' : 'INCONSISTENT_GROUP_PROTOCOL';
  }

  private assignmentFor(request: SyncRequest): Buffer | ErrorName {
    const { membership } = this;
    const member = this.sender(request);
    if (typeof member === 'string') return member;
    const { progress, profile } = member;
    const protocol = profile.classic?.protocols[0];
    if (
      protocol === undefined ||
      (request.protocolType ?? CONSUMER_PROTOCOL_TYPE) !== CONSUMER_PROTOCOL_TYPE ||
      (request.protocolName ?? protocol.name) !== protocol.name
    )
      return 'INCONSISTENT_GROUP_PROTOCOL';
    // A member that must revoke is behind on purpose, and learns from this reply what to give up.
    if (progress.epoch < membership.state.targetEpoch && progress.state !== MemberState.UNREVOKED_PARTITIONS)
      return this.askToRejoin(member);
    membership.rebalanceTimeouts.cancel(member.id);
    membership.renewSession(member);
    return encodeAssignment(listHeld(progress.assigned), protocol.metadata, membership.context);
  }

  private sender(request: {
    memberId: string;
    groupInstanceId: string | null;
    generationId: number;
  }): Member | ErrorName {
    const member = knownMember(this.membership.state, request.memberId, request.groupInstanceId);
    if (isRefusal(member)) return member.error;
    if (member.profile.classic === null) return 'UNKNOWN_MEMBER_ID';
    return member.progress.epoch === request.generationId ? member : 'ILLEGAL_GENERATION';
  }

  /** A rejoin interrupts the member, so one that waits for partitions is left alone until all of them are free. */
  private canAdvance({ id, progress }: Member): boolean {
    const { state } = this.membership;
    if (progress.epoch < state.targetEpoch || progress.state === MemberState.UNREVOKED_PARTITIONS)
      return true;
    if (progress.state === MemberState.STABLE) return false;
    return [...state.targetOf(id)].every(([topicId, partitions]) =>
      partitions.every((index) => holds(progress.assigned, topicId, index) || !state.isHeld(topicId, index)),
    );
  }

  private askToRejoin({ id, profile }: Member): ErrorName {
    this.membership.rebalanceTimeouts.startUnlessRunning(id, profile.rebalanceTimeoutMs);
    return 'REBALANCE_IN_PROGRESS';
  }
}

function profileAfter(
  old: Profile,
  request: JoinRequest,
  subscription: Subscription,
  client: Client,
): Profile {
  const { sessionTimeoutMs, rebalanceTimeoutMs, protocols } = request;
  return {
    instanceId: request.groupInstanceId ?? old.instanceId,
    rackId: subscription.rackId || old.rackId,
    clientId: client.clientId,
    clientHost: client.clientHost,
    topicNames: distinctNames(subscription.topics),
    pattern: '',
    // Version 0 has one timeout for both.
    rebalanceTimeoutMs: rebalanceTimeoutMs === -1 ? sessionTimeoutMs : rebalanceTimeoutMs,
    assignor: old.assignor,
    classic: { sessionTimeoutMs, protocols },
  };
}
