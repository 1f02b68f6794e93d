import {
  CONSUMER_PROTOCOL_TYPE,
  type DescribeGroups,
  ErrorCode,
  type ErrorName,
  type Heartbeat,
  type JoinGroup,
  type RequestOf,
  type ResponseInput,
  type SyncGroup,
} from '@lograft/protocol';
import type {
  ClassicProtocol,
  Client,
  Group,
  GroupContext,
  JoinReply,
  LeavingMember,
  OffsetClaim,
  SyncReply,
} from '../group.ts';
import type { StateRecord } from '../runtime/record-type.ts';
import { Generations, refuseSync } from './generations.ts';
import { Join, MAX_GROUP_BYTES } from './join.ts';
import { type Member, NO_BYTES } from './members.ts';
import { ClassicGroupRecord, type ClassicGroupValue } from './records.ts';

/** A group whose members elect a leader, which assigns. One with no protocol type only holds offsets. */
export class ClassicGroup implements Group, ClassicProtocol {
  readonly type = 'classic';
  readonly classic: ClassicProtocol = this;
  private readonly live: Generations;
  private stored: ClassicGroupValue | undefined;

  constructor(private readonly context: GroupContext) {
    this.live = new Generations(context);
  }

  get state(): string {
    return this.live.state;
  }

  get protocolType(): string {
    return this.live.protocolType;
  }

  get isEmpty(): boolean {
    return this.live.state === 'Empty';
  }

  replay(record: StateRecord): void {
    if (ClassicGroupRecord.is(record)) this.stored = record.value ?? undefined;
  }

  activate(): void {
    const { live } = this;
    if (this.stored === undefined) return live.store();
    live.restore(this.stored);
    // The last coordinator may have left one under way, which no member need ever take up again.
    if (live.state !== 'PreparingRebalance') this.context.noteSettled(live.generation, live.members.size);
  }

  /** The members as they are now, for a group of another kind to take over. */
  snapshot(): ClassicGroupValue {
    const { live } = this;
    return live.snapshot(live.state === 'PreparingRebalance' ? live.members.electProtocol() : live.protocol);
  }

  /** Sends the members that wait to join again, since a group of another kind takes over. */
  dismiss(): void {
    for (const member of this.live.members.all()) this.live.remove(member, 'REBALANCE_IN_PROGRESS');
  }

  tombstones(): StateRecord[] {
    return [ClassicGroupRecord.record({ groupId: this.context.groupId }, null)];
  }

  hasMember(memberId: string): boolean {
    return this.live.members.get(memberId) !== undefined || this.live.pendingIds.has(memberId);
  }

  memberIds(): string[] {
    return this.live.members.all().map(({ memberId }) => memberId);
  }

  disconnected(memberId: string): void {
    const { live } = this;
    if (live.removePendingId(memberId)) return live.completeJoinIfAllCame();
    const member = live.members.get(memberId);
    if (member?.instanceId !== null) return;
    live.expel(member, { kind: 'disconnected' });
    live.rebalance();
  }

  /** The members watch their topics themselves. */
  topicsChanged(): void {}

  join(request: RequestOf<typeof JoinGroup>, client: Client, reply: (reply: JoinReply) => void): void {
    new Join(this.context, this.live, request, client, reply).run(this.stored);
  }

  sync(request: RequestOf<typeof SyncGroup>, reply: (reply: SyncReply) => void): void {
    const { live } = this;
    const member = this.identify(request.memberId, request.groupInstanceId, request.generationId);
    if (typeof member === 'string') return reply(refuseSync(member));
    const isSameType = (request.protocolType ?? live.protocolType) === live.protocolType;
    if (!isSameType || (request.protocolName ?? live.protocol) !== live.protocol)
      return reply(refuseSync('INCONSISTENT_GROUP_PROTOCOL'));
    if (live.state === 'PreparingRebalance') return reply(refuseSync('REBALANCE_IN_PROGRESS'));
    const isAssigning = live.state === 'CompletingRebalance' && member.memberId === live.leaderId;
    const sizeBytes = request.assignments.reduce((sum, { assignment }) => sum + assignment.length, 0);
    if (isAssigning && sizeBytes > MAX_GROUP_BYTES) return reply(refuseSync('GROUP_MAX_SIZE_REACHED'));

    member.owesSync = false;
    member.answerSync?.(refuseSync('REBALANCE_IN_PROGRESS'));
    if (live.state === 'Stable') reply(live.syncReply(member));
    else member.answerSync = reply;
    live.renewSession(member);
    if (isAssigning)
      live.assign(new Map(request.assignments.map((each) => [each.memberId, each.assignment])));
  }

  heartbeat({ memberId, groupInstanceId, generationId }: RequestOf<typeof Heartbeat>): ErrorName {
    const member = this.identify(memberId, groupInstanceId, generationId);
    if (typeof member === 'string') return member;
    this.live.renewSession(member);
    return this.live.state === 'PreparingRebalance' ? 'REBALANCE_IN_PROGRESS' : 'NONE';
  }

  leave(leaving: readonly LeavingMember[]): ErrorName[] {
    const { live } = this;
    const sizeBefore = live.members.size;
    const outcomes = leaving.map(({ memberId, instanceId, reason }): ErrorName => {
      if (live.removePendingId(memberId)) return 'NONE';
      // An administrator names a static member by its instance id alone.
      const namedId = memberId || (live.members.ofInstance(instanceId)?.memberId ?? '');
      const member = live.members.identify(namedId, instanceId);
      if (typeof member === 'string') return member;
      live.expel(member, { kind: 'left', reason });
      return 'NONE';
    });
    if (live.members.size < sizeBefore) live.rebalance();
    else live.completeJoinIfAllCame();
    return outcomes;
  }

  checkCommit({ memberId, instanceId, epoch, isTransactional }: OffsetClaim): ErrorName | (() => ErrorName) {
    if (epoch < 0 && this.isEmpty) return () => 'NONE';
    const member = this.identify(memberId, instanceId, epoch);
    if (typeof member === 'string') return member;
    // The producer speaks for the member, which may itself be dead.
    if (isTransactional === true) return () => 'NONE';
    // It has the new generation, but cannot know yet which partitions are its own.
    if (this.live.state === 'CompletingRebalance') return 'REBALANCE_IN_PROGRESS';
    this.live.renewSession(member);
    return () => 'NONE';
  }

  checkFetch(): ErrorName {
    return 'NONE';
  }

  isSubscribedTo(topic: string): boolean {
    if (this.isEmpty) return false;
    return this.protocolType !== CONSUMER_PROTOCOL_TYPE || (this.live.subscribedTopics?.has(topic) ?? true);
  }

  describe(): ResponseInput<typeof DescribeGroups>['groups'][number] {
    const { live } = this;
    const isStable = live.state === 'Stable';
    return {
      errorCode: ErrorCode.NONE,
      groupId: this.context.groupId,
      groupState: live.state,
      protocolType: live.protocolType,
      protocolData: isStable ? (live.protocol ?? '') : '',
      members: live.members.all().map((member) => ({
        memberId: member.memberId,
        groupInstanceId: member.instanceId,
        clientId: member.clientId,
        clientHost: member.clientHost,
        memberMetadata: isStable ? live.metadataOf(member) : NO_BYTES,
        memberAssignment: member.assignment,
      })),
    };
  }

  private identify(memberId: string, instanceId: string | null, generation: number): Member | ErrorName {
    const member = this.live.members.identify(memberId, instanceId);
    return typeof member === 'string' || generation === this.live.generation ? member : 'ILLEGAL_GENERATION';
  }
}
