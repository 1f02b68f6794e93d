import { CONSUMER_PROTOCOL_TYPE, ErrorCode, type ErrorName, type Refusal } from '@lograft/protocol';
import type { ClassicGroupValue } from '../classic/records.ts';
import type {
  Client,
  ConsumerProtocolGroup,
  GroupContext,
  HeartbeatReply,
  HeartbeatRequest,
  OffsetClaim,
} from '../group.ts';
import type { StateRecord } from '../runtime/record-type.ts';
import { ClassicMembers } from './classic-members.ts';
import { withNames } from './embedded.ts';
import { heartbeat } from './heartbeat.ts';
import { holds, listAssigned, listHeld } from './holding.ts';
import { Membership } from './membership.ts';
import { upgradedMembers } from './migration.ts';
import { identityOf } from './profile.ts';
import { FIRST_EPOCH, type Member } from './state.ts';
import { assignorName } from './targets.ts';

const FIRST_COMMIT_VERSION_WITH_MEMBER_EPOCH = 9;
const MemberType = { CLASSIC: 0, CONSUMER: 1 } as const;

/** A group of the newer protocol (KIP-848), as its shard sees it. */
export class ConsumerGroup implements ConsumerProtocolGroup {
  readonly type = 'consumer';
  readonly protocolType = CONSUMER_PROTOCOL_TYPE;
  readonly classic: ClassicMembers;
  private readonly membership: Membership;

  constructor(private readonly context: GroupContext) {
    this.membership = new Membership(context);
    this.classic = new ClassicMembers(this.membership);
  }

  get state(): string {
    return this.membership.state.name;
  }

  get isEmpty(): boolean {
    return this.state === 'Empty';
  }

  replay(record: StateRecord): void {
    this.membership.state.replay(record);
  }

  activate(): void {
    this.membership.startTimeouts();
  }

  adopt(classic: ClassicGroupValue): void {
    this.membership.adopt(Math.max(FIRST_EPOCH, classic.generation), upgradedMembers(classic, this.context));
  }

  tombstones(): StateRecord[] {
    return this.membership.state.tombstones(this.context.groupId);
  }

  hasMember(memberId: string): boolean {
    return this.membership.state.profiles.has(memberId);
  }

  memberIds(): Iterable<string> {
    return this.membership.state.profiles.keys();
  }

  heartbeat(request: HeartbeatRequest, client: Client): HeartbeatReply | Refusal {
    return heartbeat(this.membership, request, client);
  }

  disconnected(memberId: string): void {
    const member = this.membership.state.member(memberId);
    if (member?.profile.instanceId === null)
      this.membership.remove([{ member, cause: { kind: 'disconnected' } }]);
  }

  topicsChanged(): void {
    this.membership.topicsChanged();
  }

  isSubscribedTo(topic: string): boolean {
    return this.membership.state.isSubscribedTo(topic);
  }

  checkCommit({
    memberId,
    epoch,
    version,
    isTransactional = false,
  }: OffsetClaim): ErrorName | ((topicId: string, partition: number) => ErrorName) {
    if (epoch < 0 && this.isEmpty) return () => 'NONE';
    const member = this.membership.state.member(memberId);
    if (member === undefined) return 'UNKNOWN_MEMBER_ID';
    const { profile, progress } = member;
    if (!isTransactional && profile.classic === null && version < FIRST_COMMIT_VERSION_WITH_MEMBER_EPOCH)
      return 'UNSUPPORTED_VERSION';
    if (epoch === progress.epoch)
      return (topicId, partition) =>
        holds(progress.released, topicId, partition) ? staleError(member) : 'NONE';
    if (epoch > progress.epoch) return staleError(member);
    // A commit can cross the reply that raises the epoch. It is good for what the member has held ever since.
    return (topicId, partition) => {
      const since =
        progress.assigned.get(topicId)?.get(partition) ?? progress.revoking.get(topicId)?.get(partition);
      return since !== undefined && since <= epoch ? 'NONE' : staleError(member);
    };
  }

  checkFetch({ memberId, epoch }: OffsetClaim): ErrorName {
    if (memberId === '' && epoch < 0) return 'NONE';
    const member = this.membership.state.member(memberId);
    if (member === undefined) return 'UNKNOWN_MEMBER_ID';
    return epoch === member.progress.epoch ? 'NONE' : staleError(member);
  }

  describe(): ReturnType<ConsumerProtocolGroup['describe']> {
    const { context } = this;
    const { state } = this.membership;
    return {
      errorCode: ErrorCode.NONE,
      groupId: context.groupId,
      groupState: state.name,
      groupEpoch: state.groupEpoch,
      assignmentEpoch: state.targetEpoch,
      assignorName: assignorName(state, context),
      members: state.members().map(({ id, profile, progress }) => ({
        ...identityOf({ id, profile }),
        rackId: profile.rackId,
        memberEpoch: progress.epoch,
        subscribedTopicNames: profile.topicNames,
        subscribedTopicRegex: profile.pattern,
        assignment: { topicPartitions: withNames(listHeld(progress.assigned, progress.revoking), context) },
        targetAssignment: { topicPartitions: withNames(listAssigned(state.targetOf(id)), context) },
        memberType: profile.classic !== null ? MemberType.CLASSIC : MemberType.CONSUMER,
      })),
    };
  }
}

function staleError({ profile }: Member): ErrorName {
  return profile.classic !== null ? 'ILLEGAL_GENERATION' : 'STALE_MEMBER_EPOCH';
}
