import type { Host } from '@lograft/host';
import type { MarkerWrite } from '@lograft/partition';
import {
  type ConsumerGroupDescribe,
  type DescribeGroupHistory,
  type DescribeGroups,
  type ErrorName,
  type Heartbeat,
  type JoinGroup,
  type ListGroups,
  type OffsetCommit,
  type OffsetDelete,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
  type SyncGroup,
} from '@lograft/protocol';
import { ClassicGroup } from './classic/classic-group.ts';
import { refuseJoin, refuseSync } from './classic/generations.ts';
import { consumerGroupKind } from './consumer/index.ts';
import type {
  Group,
  HeartbeatReply,
  HeartbeatRequest,
  JoinReply,
  LeavingMember,
  SyncReply,
} from './group.ts';
import type { GroupSettings } from './group-settings.ts';
import { GROUP_RECORD_TYPES, Groups, notFound } from './groups.ts';
import * as members from './membership-requests.ts';
import type { CommittedOffsets } from './offsets/committed-offsets.ts';
import * as offsets from './offsets/offset-requests.ts';
import { commitInTransaction, type TransactionalCommit } from './offsets/transactional-commit.ts';
import { Expiry } from './runtime/expiry.ts';
import { NOT_COMMITTING } from './runtime/log-writer.ts';
import { occasionalWarning } from './runtime/occasional-warning.ts';
import { NOT_COORDINATOR, Shard } from './runtime/shard.ts';
import { Shards, type Surroundings } from './runtime/shards.ts';

export const OFFSETS_TOPIC = '__consumer_offsets';

const NO_GROUP_ID = refusal('INVALID_GROUP_ID', 'The group id is empty.');
const FIRST_NAMED_PROTOCOL_VERSION = 5;

export interface Requester extends members.Sender {
  /** The request has taken effect, and only its reply is outstanding. */
  onDecided(): void;
}

interface GroupView {
  readonly groupId: string;
  readonly group: Pick<Group, 'memberIds'>;
  readonly offsets: Pick<CommittedOffsets, 'topics'>;
}

/** A `write` is refused at once if it could not be committed. A `read` may still happen to emit records. */
type Access = 'read' | 'write';
type Listed = ResponseInput<typeof ListGroups>['groups'];

/** The groups whose partitions of the offsets topic this broker leads. */
export class GroupCoordinator {
  private readonly shards: Shards<Groups>;
  /** The partition counts that the groups were last told of, by topic id. */
  private readonly knownTopics = new Map<string, number>();
  private knownAclChangeCount = 0;
  private readonly expiry: Expiry;
  private readonly warnOfFullness: (message: string) => void;

  constructor(
    host: Pick<Host, 'clock' | 'random' | 'logger' | 'fail'>,
    private readonly around: Surroundings,
    readonly settings: GroupSettings,
  ) {
    const shared = { clock: host.clock, random: host.random, image: around.image, settings };
    this.shards = new Shards(host, around, OFFSETS_TOPIC, {
      recordTypes: GROUP_RECORD_TYPES,
      commitTimeoutMs: settings.offsets.commitTimeoutMs,
      create: (shard) => new Groups(shard, shared, () => this.checkRoom()),
    });
    this.warnOfFullness = occasionalWarning(host);
    this.expiry = new Expiry(host.clock, settings.offsets.retentionCheckIntervalMs, () =>
      this.shards.active(),
    );
  }

  /** Once the broker's logs are open. */
  start(): void {
    this.shards.start();
    this.expiry.schedule();
  }

  onMetadataChange(changedTopicIds: Iterable<string>): void {
    this.shards.onMetadataChange();
    // The ACLs decide which topics a pattern matches.
    const { changeCount } = this.around.image.acls;
    let hasChanged = changeCount !== this.knownAclChangeCount;
    this.knownAclChangeCount = changeCount;
    let wasAnyDeleted = false;
    for (const id of changedTopicIds) {
      const count = this.around.image.topics.get(id)?.partitions.length;
      hasChanged ||= count !== this.knownTopics.get(id);
      if (count === undefined) wasAnyDeleted = this.knownTopics.delete(id) || wasAnyDeleted;
      else this.knownTopics.set(id, count);
    }
    if (!hasChanged) return;
    for (const shard of this.shards.active())
      shard.decide(() => shard.machine.onTopicsChanged(wasAnyDeleted));
  }

  close(): void {
    this.expiry.close();
    this.shards.close();
  }

  /** Deletes what has expired by the wall clock, without waiting for the next check. A later read waits for its commit. */
  expireNow(): void {
    this.expiry.checkNow();
  }

  async join(request: RequestOf<typeof JoinGroup>, requester: Requester): Promise<JoinReply> {
    const { groupId, memberId, sessionTimeoutMs } = request;
    const { minSessionTimeoutMs, maxSessionTimeoutMs } = this.settings.classic;
    if (groupId === '') return refuseJoin('INVALID_GROUP_ID', memberId);
    if (sessionTimeoutMs < minSessionTimeoutMs || sessionTimeoutMs > maxSessionTimeoutMs)
      return refuseJoin('INVALID_SESSION_TIMEOUT', memberId);
    const protocols = request.protocols.map(({ name, metadata }) => ({
      name,
      metadata: Buffer.from(metadata),
    }));
    const outcome = await this.waitForGroup<JoinReply>(groupId, requester, (groups, reply) =>
      members.join(groups, { ...request, protocols }, requester, reply),
    );
    return 'ok' in outcome ? refuseJoin(outcome.error, '') : outcome;
  }

  async sync(request: RequestOf<typeof SyncGroup>, requester: Requester): Promise<SyncReply> {
    if (request.groupId === '') return refuseSync('INVALID_GROUP_ID');
    const namesProtocol = request.protocolType !== null && request.protocolName !== null;
    if (requester.version >= FIRST_NAMED_PROTOCOL_VERSION && !namesProtocol)
      return refuseSync('INCONSISTENT_GROUP_PROTOCOL');
    const assignments = request.assignments.map((each) => ({
      ...each,
      assignment: Buffer.from(each.assignment),
    }));
    const outcome = await this.waitForGroup<SyncReply>(request.groupId, requester, (groups, reply) =>
      members.sync(groups, { ...request, assignments }, requester, reply),
    );
    return 'ok' in outcome ? refuseSync(outcome.error) : outcome;
  }

  /** It grants nothing, so it alone is answered without waiting for the log. */
  async heartbeat(request: RequestOf<typeof Heartbeat>, requester: Requester): Promise<ErrorName> {
    if (request.groupId === '') return 'INVALID_GROUP_ID';
    const shard = await this.shards.find(request.groupId);
    // As in Kafka: the member can do nothing about a load, and its session starts afresh after it.
    if (!(shard instanceof Shard))
      return shard.error === 'COORDINATOR_LOAD_IN_PROGRESS' ? 'NONE' : shard.error;
    let error: ErrorName = NOT_COORDINATOR.error;
    shard.decide(() => (error = members.heartbeat(shard.machine, request, requester)));
    return error;
  }

  async leave(groupId: string, leaving: readonly LeavingMember[]): Promise<ErrorName[] | Refusal> {
    if (groupId === '') return NO_GROUP_ID;
    return this.run(groupId, 'write', (groups) => members.leave(groups, groupId, leaving));
  }

  async consumerHeartbeat(
    request: HeartbeatRequest,
    requester: Requester,
  ): Promise<HeartbeatReply | Refusal> {
    const access = request.memberEpoch > 0 ? 'read' : 'write';
    return (
      consumerGroupKind.checkHeartbeat(request, requester, this.settings) ??
      this.run(request.groupId, access, (groups) => members.consumerHeartbeat(groups, request, requester))
    );
  }

  async commitOffsets(
    request: RequestOf<typeof OffsetCommit>,
    requester: Requester,
  ): Promise<offsets.PartitionOutcomes> {
    const decide = (groups: Groups): offsets.PartitionOutcomes => {
      groups.find(request.groupId)?.noteConnection(request.memberId, requester.connection);
      return offsets.commitOffsets(groups, request, requester.version);
    };
    const outcome = await this.request<offsets.PartitionOutcomes>(
      request.groupId,
      'write',
      (groups, reply) => reply(decide(groups)),
      requester,
    );
    return 'ok' in outcome
      ? offsets.judgePartitions(this.around.image, request.topics, () => outcome.error)
      : outcome;
  }

  commitInTransaction(commit: TransactionalCommit): Promise<offsets.PartitionOutcomes> {
    return commitInTransaction(this.shards, this.around.image, commit);
  }

  /** Ends a transaction in one partition of the offsets topic, and answers once that is committed. */
  async appendMarker(index: number, marker: MarkerWrite): Promise<Refusal | undefined> {
    const shard = await this.shards.find(index);
    if (!(shard instanceof Shard)) return shard;
    return shard.canCommit ? shard.appendMarker(marker) : NOT_COMMITTING;
  }

  fetchOffsets(
    wanted: offsets.WantedOffsets,
    version: number,
    requireStable = false,
  ): Promise<offsets.FetchedTopics | Refusal> {
    return this.run(wanted.groupId, 'read', (groups) =>
      offsets.fetchOffsets(groups, wanted, version, requireStable),
    );
  }

  async deleteOffsets(request: RequestOf<typeof OffsetDelete>): Promise<offsets.PartitionOutcomes | Refusal> {
    if (request.groupId === '') return NO_GROUP_ID;
    return this.run(request.groupId, 'write', (groups) => offsets.deleteOffsets(groups, request));
  }

  list(): Promise<Listed | Refusal> {
    return this.shards.collect((groups) =>
      groups.all().map(({ groupId, group: { protocolType, state, type } }) => ({
        groupId,
        protocolType,
        groupState: state,
        groupType: type,
      })),
    );
  }

  /** For metrics, which may see a commit that is still on its way to the log. Each is read as the caller gets to it. */
  *current(): Generator<GroupView> {
    for (const { machine } of this.shards.active()) yield* machine.all();
  }

  describeClassic(
    groupId: string,
  ): Promise<ResponseInput<typeof DescribeGroups>['groups'][number] | Refusal> {
    return this.run(groupId, 'read', (groups) => {
      const group = groups.find(groupId)?.group;
      return group instanceof ClassicGroup ? group.describe() : notFound(groupId, group && 'classic');
    });
  }

  async describeConsumer(
    groupId: string,
  ): Promise<ResponseInput<typeof ConsumerGroupDescribe>['groups'][number] | Refusal> {
    if (groupId === '') return NO_GROUP_ID;
    return this.run(groupId, 'read', (groups) => {
      const group = groups.find(groupId)?.group;
      return members.isConsumerGroup(group) ? group.describe() : notFound(groupId, group && 'consumer');
    });
  }

  describeHistory(
    groupId: string,
  ): Promise<ResponseInput<typeof DescribeGroupHistory>['rebalances'] | Refusal> {
    return this.run(
      groupId,
      'read',
      (groups) => groups.find(groupId)?.history.describe() ?? notFound(groupId),
    );
  }

  async delete(groupId: string): Promise<ErrorName> {
    const outcome = await this.run(groupId, 'write', (groups): ErrorName => {
      const entry = groups.find(groupId);
      if (entry === undefined) return 'GROUP_ID_NOT_FOUND';
      if (!entry.group.isEmpty) return 'NON_EMPTY_GROUP';
      groups.delete(entry);
      return 'NONE';
    });
    return typeof outcome === 'string' ? outcome : outcome.error;
  }

  private run<Reply>(
    groupId: string,
    access: Access,
    decide: (groups: Groups) => Reply,
  ): Promise<Reply | Refusal> {
    return this.request<Reply>(groupId, access, (groups, reply) => reply(decide(groups)));
  }

  /** For a reply that may wait on other members. The wait ends early when nobody is left to hear it. */
  private waitForGroup<Reply>(
    groupId: string,
    requester: Requester,
    decide: (groups: Groups, reply: (reply: Reply) => void) => void,
  ): Promise<Reply | Refusal> {
    return new Promise((resolve, reject) => {
      const stopWatching = requester.connection.onClose(() => resolve(NOT_COORDINATOR));
      this.request(groupId, 'write', decide, requester).finally(stopWatching).then(resolve, reject);
    });
  }

  private async request<Reply>(
    groupId: string,
    access: Access,
    decide: (groups: Groups, reply: (reply: Reply) => void) => void,
    requester?: Requester,
  ): Promise<Reply | Refusal> {
    const shard = await this.shards.find(groupId);
    if (!(shard instanceof Shard)) return shard;
    if (access === 'write' ? !shard.canCommit : shard.isStalled) return NOT_COMMITTING;
    const outcome = shard.request<Reply>((reply) => decide(shard.machine, reply));
    requester?.onDecided();
    return outcome;
  }

  private checkRoom(): Refusal | undefined {
    const { maxGroups } = this.settings;
    if (this.shards.active().reduce((sum, { machine }) => sum + machine.size, 0) < maxGroups)
      return undefined;
    const message = `This broker takes no new group: max.groups.per.broker is ${maxGroups}.`;
    // Most replies carry the code alone.
    this.warnOfFullness(message);
    return refusal('POLICY_VIOLATION', message);
  }
}
