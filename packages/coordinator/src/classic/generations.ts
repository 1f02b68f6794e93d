// A classic group goes round Empty, PreparingRebalance (members join), CompletingRebalance (the leader assigns)
// and Stable. As in Kafka the log holds only Empty and Stable, so a new coordinator starts from the last
// generation that had an assignment, and members that know a later one join again.
import type { Timer } from '@lograft/host';
import { CONSUMER_PROTOCOL_TYPE, ErrorCode, type ErrorName } from '@lograft/protocol';
import type { GroupContext, JoinReply, RebalanceCause, SyncReply } from '../group.ts';
import { type Member, Members, NO_BYTES, topicsIn } from './members.ts';
import { ClassicGroupRecord, type ClassicGroupValue } from './records.ts';

/** Each id costs a timer until it is used. Past this the oldest is forgotten, and its client asks for another. */
const MAX_PENDING_IDS = 10_000;
const MIN_JOIN_RETRY_MS = 1000;

type State = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';

export function refuseJoin(error: ErrorName, memberId: string): JoinReply {
  return { errorCode: ErrorCode[error], memberId, protocolName: null, leader: '', members: [] };
}

export function refuseSync(error: ErrorName): SyncReply {
  return { errorCode: ErrorCode[error], assignment: NO_BYTES };
}

/** Takes a classic group from one generation to the next, and keeps its timeouts. It trusts its caller's checks. */
export class Generations {
  readonly members = new Members();
  /** Ids that were handed out, and with which nobody has joined yet. */
  readonly pendingIds = new Map<string, Timer>();
  state: State = 'Empty';
  generation = 0;
  protocolType = '';
  protocol: string | null = null;
  leaderId = '';
  /** Undefined where it cannot be known. */
  subscribedTopics: ReadonlySet<string> | undefined;
  /** The deadline of the phase that the group is in. */
  private deadline: Timer | undefined;
  /** Set during the first rebalance's delay, which only its timer ends. */
  private gathering: { hasGrown: boolean } | undefined;

  constructor(private readonly context: GroupContext) {}

  restore(value: ClassicGroupValue): void {
    const { protocol, members } = value;
    this.generation = value.generation;
    this.protocolType = value.protocolType;
    this.protocol = protocol;
    this.leaderId = value.leader ?? '';
    this.state = members.length === 0 ? 'Empty' : 'Stable';
    for (const { subscription, ...stored } of members) {
      const member = { ...stored, protocols: new Map([[protocol ?? '', subscription]]) };
      if (member.rebalanceTimeoutMs < 0) member.rebalanceTimeoutMs = member.sessionTimeoutMs;
      this.members.add(member);
      this.renewSession(member);
    }
    this.readSubscriptions();
    // A group of the other kind leaves this behind when its partitions need assigning again.
    if (value.leader === null && members.length > 0) this.rebalance();
  }

  snapshot(protocol = this.protocol): ClassicGroupValue {
    return {
      protocolType: this.protocolType,
      generation: this.generation,
      protocol,
      leader: this.members.size === 0 ? null : this.leaderId,
      stateTimestamp: this.context.wallMs(),
      members: this.members.all().map((member) => ({
        memberId: member.memberId,
        instanceId: member.instanceId,
        clientId: member.clientId,
        clientHost: member.clientHost,
        rebalanceTimeoutMs: member.rebalanceTimeoutMs,
        sessionTimeoutMs: member.sessionTimeoutMs,
        subscription: this.metadataOf(member, protocol),
        assignment: member.assignment,
      })),
    };
  }

  store(value = this.snapshot()): void {
    this.context.emit(ClassicGroupRecord.record({ groupId: this.context.groupId }, value));
  }

  metadataOf({ protocols }: Member, protocol = this.protocol): Buffer {
    return protocols.get(protocol ?? '') ?? NO_BYTES;
  }

  addPendingId(memberId: string, timeoutMs: number): void {
    const [oldest] = this.pendingIds.keys();
    if (oldest !== undefined && this.pendingIds.size >= MAX_PENDING_IDS) this.removePendingId(oldest);
    const expire = (): void => {
      this.removePendingId(memberId);
      this.completeJoinIfAllCame();
    };
    this.pendingIds.set(memberId, this.context.after(timeoutMs, expire));
  }

  removePendingId(memberId: string): boolean {
    this.pendingIds.get(memberId)?.cancel();
    return this.pendingIds.delete(memberId);
  }

  add(member: Member): void {
    this.removePendingId(member.memberId);
    if (this.members.size === 0) this.leaderId = member.memberId;
    if (this.gathering !== undefined) this.gathering.hasGrown = true;
    this.members.add(member);
  }

  /** The caller then has the group rebalance, unless another member takes this one's place. */
  remove(member: Member, error: ErrorName = 'UNKNOWN_MEMBER_ID'): void {
    member.session?.cancel();
    member.answerJoin?.(refuseJoin(error, error === 'UNKNOWN_MEMBER_ID' ? '' : member.memberId));
    member.answerSync?.(refuseSync(error));
    this.members.delete(member);
  }

  expel(member: Member, cause: Omit<RebalanceCause, 'member'>): void {
    this.context.noteCause({ ...cause, member });
    this.remove(member);
  }

  /** A member that waits for the group's answer cannot send heartbeats, and needs none. */
  renewSession(member: Member): void {
    member.session?.cancel();
    if (member.answerJoin !== undefined || member.answerSync !== undefined) return;
    member.session = this.context.after(member.sessionTimeoutMs, () => {
      this.expel(member, { kind: 'session-timeout', timeoutMs: member.sessionTimeoutMs });
      this.rebalance();
    });
  }

  /** Begins a rebalance, or moves on the one that is waiting for members to join. */
  rebalance(): void {
    const { state } = this;
    if (state === 'PreparingRebalance') return this.completeJoinIfAllCame();
    for (const member of this.members.all()) {
      if (state === 'CompletingRebalance') member.assignment = NO_BYTES;
      this.answerSync(member, refuseSync('REBALANCE_IN_PROGRESS'));
      member.owesSync = false;
    }
    this.state = 'PreparingRebalance';
    const timeoutMs = this.members.longestRebalanceTimeoutMs();
    if (state === 'Empty')
      return this.gather(this.context.settings.classic.initialRebalanceDelayMs, timeoutMs);
    this.setDeadline(timeoutMs, () => this.completeJoin());
    this.completeJoinIfAllCame();
  }

  completeJoinIfAllCame(): void {
    if (this.state !== 'PreparingRebalance' || this.gathering !== undefined || this.pendingIds.size > 0)
      return;
    if (this.members.joinedCount === this.members.size) this.completeJoin();
  }

  joinReply({ memberId }: Member): JoinReply {
    const members = memberId === this.leaderId ? this.members.all() : [];
    return {
      errorCode: ErrorCode.NONE,
      generationId: this.generation,
      protocolType: this.protocolType,
      protocolName: this.protocol,
      leader: this.leaderId,
      memberId,
      members: members.map((each) => ({
        memberId: each.memberId,
        groupInstanceId: each.instanceId,
        metadata: this.metadataOf(each),
      })),
    };
  }

  syncReply({ assignment }: Member): SyncReply {
    const { protocolType, protocol: protocolName } = this;
    return { errorCode: ErrorCode.NONE, protocolType, protocolName, assignment };
  }

  assign(assignments: ReadonlyMap<string, Buffer>): void {
    for (const member of this.members.all()) {
      member.assignment = assignments.get(member.memberId) ?? NO_BYTES;
      this.answerSync(member, this.syncReply(member));
    }
    this.settle('Stable');
  }

  readSubscriptions(): void {
    this.subscribedTopics = undefined;
    if (this.protocolType !== CONSUMER_PROTOCOL_TYPE) return;
    const lists = this.members.all().map((member) => topicsIn(this.metadataOf(member)));
    if (lists.every((topics) => topics !== undefined)) this.subscribedTopics = new Set(lists.flat());
  }

  /** Members of a new group tend to come together, so the wait goes on while they do. */
  private gather(delayMs: number, leftMs: number): void {
    const gathering = (this.gathering = { hasGrown: false });
    this.setDeadline(delayMs, () => {
      const nextMs = Math.min(delayMs, leftMs - delayMs);
      if (gathering.hasGrown && nextMs > 0) this.gather(nextMs, leftMs - delayMs);
      else this.completeJoin();
    });
  }

  private completeJoin(): void {
    this.gathering = undefined;
    const timeoutMs = this.members.longestRebalanceTimeoutMs();
    // A static member stays until its session ends: it may only be restarting.
    for (const member of this.members.all()) {
      if (member.answerJoin === undefined && member.instanceId === null)
        this.expel(member, { kind: 'rebalance-timeout', timeoutMs });
    }
    const joined = this.members.all().filter(({ answerJoin }) => answerJoin !== undefined);
    const leader = joined.find(({ memberId }) => memberId === this.leaderId) ?? joined[0];
    if (leader === undefined && this.members.size > 0)
      return this.setDeadline(Math.max(timeoutMs, MIN_JOIN_RETRY_MS), () => this.completeJoin());

    this.generation += 1;
    this.protocol = this.members.electProtocol();
    this.leaderId = leader?.memberId ?? '';
    this.readSubscriptions();
    if (leader === undefined) {
      this.deadline?.cancel();
      return this.settle('Empty');
    }
    this.state = 'CompletingRebalance';
    for (const member of this.members.all()) member.owesSync = true;
    for (const member of joined) {
      member.answerJoin?.(this.joinReply(member));
      this.members.update(member, { answerJoin: undefined });
      this.renewSession(member);
    }
    this.setDeadline(timeoutMs, () => this.expelUnsynced(timeoutMs));
  }

  private expelUnsynced(timeoutMs: number): void {
    const late = this.members.all().filter(({ owesSync }) => owesSync);
    for (const member of late)
      this.expel(member, { kind: 'rebalance-timeout', timeoutMs, reason: 'it sent no SyncGroup' });
    if (late.length > 0) this.rebalance();
  }

  private settle(state: 'Empty' | 'Stable'): void {
    this.state = state;
    this.store();
    this.context.noteSettled(this.generation, this.members.size);
  }

  private answerSync(member: Member, reply: SyncReply): void {
    if (member.answerSync === undefined) return;
    member.answerSync(reply);
    member.answerSync = undefined;
    this.renewSession(member);
  }

  private setDeadline(delayMs: number, fire: () => void): void {
    this.deadline?.cancel();
    this.deadline = this.context.after(delayMs, fire);
  }
}
