// What a JoinGroup does to a classic group.
import type { Random } from '@lograft/host';
import {
  CONSUMER_PROTOCOL_TYPE,
  ConsumerAssignment,
  ConsumerSubscription,
  type ErrorName,
  type JoinGroup,
  type RequestOf,
} from '@lograft/protocol';
import { decoded } from '../consumer/embedded.ts';
import type { CauseKind, Client, GroupContext, JoinReply } from '../group.ts';
import { clip } from '../history.ts';
import { type Generations, refuseJoin } from './generations.ts';
import { type Member, NO_BYTES, type Protocols, sameProtocols, sizeOf, topicsIn } from './members.ts';
import type { ClassicGroupValue } from './records.ts';

/** A group is stored as one record. This bounds its members' metadata, and again their assignments. */
export const MAX_GROUP_BYTES = 8 * 1024 * 1024;
const FIRST_ID_REQUIRED_VERSION = 4;
const FIRST_SKIP_ASSIGNMENT_VERSION = 9;

type Request = RequestOf<typeof JoinGroup>;

/** One JoinGroup request. */
export class Join {
  private readonly protocols: Protocols;

  constructor(
    private readonly context: GroupContext,
    private readonly group: Generations,
    private readonly request: Request,
    private readonly client: Client,
    private readonly reply: (reply: JoinReply) => void,
  ) {
    this.protocols = protocolsOf(request);
  }

  /** `stored` is the group as the log has it. */
  run(stored: ClassicGroupValue | undefined): void {
    const { group, request } = this;
    const { memberId, groupInstanceId } = request;
    const known = memberId === '' ? group.members.ofInstance(groupInstanceId) : group.members.get(memberId);
    if (!this.hasRoom(known)) return this.refuse('GROUP_MAX_SIZE_REACHED', '');
    if (!this.isCompatible()) return this.refuse('INCONSISTENT_GROUP_PROTOCOL');
    if (memberId === '') return this.joinWithoutId(known, stored);
    if (groupInstanceId === null && group.pendingIds.has(memberId)) return this.add(memberId);
    const member = group.members.identify(memberId, groupInstanceId);
    if (typeof member === 'string') this.refuse(member);
    else this.rejoin(member);
  }

  private hasRoom(known: Member | undefined): boolean {
    const { state, members } = this.group;
    const othersBytes = members.sizeBytes - (known === undefined ? 0 : sizeOf(known));
    if (!fitsBeside(othersBytes, this.request, this.client)) return false;
    const { maxSize } = this.context.settings.classic;
    // Members that have not come back yet may never do so, and the limit may have been lowered since they came.
    if (state === 'PreparingRebalance')
      return known?.answerJoin !== undefined || members.joinedCount < maxSize;
    return known !== undefined || members.size < maxSize;
  }

  private isCompatible(): boolean {
    const { group, request } = this;
    const isSameType = group.members.size === 0 || request.protocolType === group.protocolType;
    return isSameType && request.protocolType !== '' && group.members.inCommon(this.protocols).length > 0;
  }

  private joinWithoutId(predecessor: Member | undefined, stored: ClassicGroupValue | undefined): void {
    const { group, request, client } = this;
    const instanceId = request.groupInstanceId;
    const memberId = `${clip(instanceId ?? client.clientId)}-${javaUuid(this.context.random)}`;
    if (instanceId === null) {
      if (client.version < FIRST_ID_REQUIRED_VERSION) return this.add(memberId);
      // A client that times out and asks again then leaves no second member behind.
      group.addPendingId(memberId, request.sessionTimeoutMs);
      return this.refuse('MEMBER_ID_REQUIRED', memberId);
    }
    // Otherwise a new coordinator would know the instance by its old id, and fence the new one for good.
    if (stored?.members.some((member) => member.instanceId === instanceId))
      group.store(withNewId(stored, instanceId, memberId));
    if (predecessor === undefined) this.add(memberId);
    else this.replace(predecessor, memberId);
  }

  private add(memberId: string): void {
    const member = this.newMember(memberId);
    if (this.group.members.size === 0) this.group.protocolType = this.request.protocolType;
    this.group.add(member);
    this.waitForRebalance(member, 'joined');
  }

  /** A static member has restarted. While the group is stable it gets its old partitions, with no rebalance. */
  private replace(old: Member, memberId: string): void {
    const { group } = this;
    const oldLeaderId = group.leaderId;
    const member = { ...this.newMember(memberId), assignment: old.assignment };
    group.remove(old, 'FENCED_INSTANCE_ID');
    group.members.add(member);
    if (oldLeaderId === old.memberId) group.leaderId = memberId;
    const isSettled = group.state === 'Stable' && !owesRevocation(group, old);
    if (!isSettled || group.members.electProtocol() !== group.protocol)
      return this.waitForRebalance(member, 'rejoined');

    group.readSubscriptions();
    group.renewSession(member);
    group.store();
    const reply = group.joinReply(member);
    // An older client cannot be told to skip assigning, so it is not told that it leads.
    if (this.client.version < FIRST_SKIP_ASSIGNMENT_VERSION)
      this.reply({ ...reply, leader: oldLeaderId, members: [] });
    else this.reply({ ...reply, skipAssignment: group.leaderId === memberId });
  }

  private rejoin(member: Member): void {
    const { group, protocols } = this;
    const isLeader = member.memberId === group.leaderId;
    // It lost the last reply. But a leader that joins a stable group is asking for a rebalance.
    const isRepeat = group.state === 'CompletingRebalance' || (group.state === 'Stable' && !isLeader);
    if (isRepeat && sameProtocols(member.protocols, protocols)) {
      group.renewSession(member);
      return this.reply(group.joinReply(member));
    }
    const hasNewTopics = topicsOf(member.protocols) !== topicsOf(protocols);
    group.members.update(member, this.terms());
    member.answerJoin?.(refuseJoin('REBALANCE_IN_PROGRESS', member.memberId));
    if (hasNewTopics) this.waitForRebalance(member, 'subscription-changed');
    else this.waitForRebalance(member, group.state === 'PreparingRebalance' ? undefined : 'rejoined');
  }

  private waitForRebalance(member: Member, kind: CauseKind | undefined): void {
    if (kind !== undefined) this.context.noteCause({ kind, member, reason: this.request.reason });
    this.group.members.update(member, { answerJoin: this.reply });
    this.group.renewSession(member);
    this.group.rebalance();
  }

  private newMember(memberId: string): Member {
    const { clientId, clientHost } = this.client;
    const instanceId = this.request.groupInstanceId;
    return { memberId, instanceId, clientId, clientHost, assignment: NO_BYTES, ...this.terms() };
  }

  private terms(): Pick<Member, 'sessionTimeoutMs' | 'rebalanceTimeoutMs' | 'protocols'> {
    const { sessionTimeoutMs, rebalanceTimeoutMs } = this.request;
    return {
      sessionTimeoutMs,
      rebalanceTimeoutMs: rebalanceTimeoutMs < 0 ? sessionTimeoutMs : rebalanceTimeoutMs,
      protocols: this.protocols,
    };
  }

  private refuse(error: ErrorName, memberId = this.request.memberId): void {
    this.reply(refuseJoin(error, memberId));
  }
}

export function fitsBeside(othersBytes: number, request: Request, { clientId }: Client): boolean {
  const joining = { clientId, instanceId: request.groupInstanceId, protocols: protocolsOf(request) };
  return othersBytes + sizeOf(joining) <= MAX_GROUP_BYTES;
}

/**
 * Under a cooperative assignor, a partition that is to move is nobody's until its owner has given it up and joined
 * again. An owner that restarts before then would never ask for that second rebalance.
 */
function owesRevocation(group: Generations, member: Member): boolean {
  if (group.protocolType !== CONSUMER_PROTOCOL_TYPE) return false;
  const owned = decoded(ConsumerSubscription, group.metadataOf(member))?.ownedPartitions ?? [];
  const assigned = decoded(ConsumerAssignment, member.assignment)?.assignedPartitions ?? [];
  const namesOf = (topics: typeof owned): string[] =>
    topics.flatMap(({ topic, partitions }) => partitions.map((index) => `${index} ${topic}`));
  const kept = new Set(namesOf(assigned));
  return namesOf(owned).some((name) => !kept.has(name));
}

function protocolsOf({ protocols }: Request): Protocols {
  return new Map(protocols.map(({ name, metadata }) => [name, metadata]));
}

function topicsOf(protocols: Protocols): string | undefined {
  const [metadata] = protocols.values();
  return topicsIn(metadata)?.sort().join(' ');
}

function withNewId(stored: ClassicGroupValue, instanceId: string, memberId: string): ClassicGroupValue {
  const isLeader = stored.members.some(
    (each) => each.instanceId === instanceId && each.memberId === stored.leader,
  );
  return {
    ...stored,
    leader: isLeader ? memberId : stored.leader,
    members: stored.members.map((each) => (each.instanceId === instanceId ? { ...each, memberId } : each)),
  };
}

function javaUuid(random: Random): string {
  return random
    .bytes(16)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
