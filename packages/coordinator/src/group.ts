// What a kind of group gets from its shard, and what it offers. Every call is synchronous, and runs inside a
// decision: the records emitted in it reach the log together, and no reply leaves before they are committed.
import type { Random, Timer } from '@lograft/host';
import type { Image } from '@lograft/metadata';
import type {
  ConsumerGroupDescribe,
  ConsumerGroupHeartbeat,
  ErrorName,
  Heartbeat,
  JoinGroup,
  Refusal,
  RequestOf,
  ResponseInput,
  SyncGroup,
} from '@lograft/protocol';
import type { ClassicGroupValue } from './classic/records.ts';
import type { GroupSettings } from './group-settings.ts';
import type { RecordType, StateRecord } from './runtime/record-type.ts';

/** Who sent a request, and in which version. */
export interface Client {
  readonly clientId: string;
  /** As Kafka prints it: `/127.0.0.1`. */
  readonly clientHost: string;
  readonly version: number;
  /** Which topics its pattern may match. Undefined lets it match any. */
  readonly isVisible?: (topic: string) => boolean;
}

export interface MemberIdentity {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly clientHost: string;
}

export type CauseKind =
  | 'joined'
  | 'rejoined'
  | 'left'
  | 'subscription-changed'
  | 'disconnected'
  | 'session-timeout'
  | 'rebalance-timeout'
  | 'topics-changed'
  | 'protocol-changed';

export interface RebalanceCause {
  readonly kind: CauseKind;
  readonly member?: MemberIdentity;
  /** The timeout that the member missed. */
  readonly timeoutMs?: number;
  /** In the client's words, if it gave any. */
  readonly reason?: string | null;
}

export interface GroupContext {
  readonly groupId: string;
  /** These two change between calls, so they are read when needed. */
  readonly settings: GroupSettings;
  readonly image: Pick<Image, 'topics' | 'topicNamed'>;
  readonly random: Random;
  wallMs(): number;
  /** Replays the record before it returns, and queues it for the log. */
  emit(record: StateRecord): void;
  /** `fire` runs as a decision. A stall of this node hardly counts, and the timer ends with the group. */
  after(delayMs: number, fire: () => void): Timer;
  /** Adds to the rebalance that is under way, or begins one. */
  noteCause(cause: RebalanceCause): void;
  /** Ends the rebalance that is under way, if there is one. */
  noteSettled(generation: number, memberCount: number): void;
}

/** Whom an OffsetCommit or an OffsetFetch claims to come from. */
export interface OffsetClaim {
  /** Empty if it names none. */
  readonly memberId: string;
  readonly instanceId: string | null;
  /** The generation or the member epoch. Negative if it names none. */
  readonly epoch: number;
  readonly version: number;
  /** From a TxnOffsetCommit. */
  readonly isTransactional?: boolean;
}

export interface LeavingMember {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly reason: string | null;
}

export type JoinReply = ResponseInput<typeof JoinGroup>;
export type SyncReply = ResponseInput<typeof SyncGroup>;

/** Requests' byte fields are copies, and may be kept. Each `reply` is called once, now or in a later decision. */
export interface ClassicProtocol {
  join(request: RequestOf<typeof JoinGroup>, client: Client, reply: (reply: JoinReply) => void): void;
  sync(request: RequestOf<typeof SyncGroup>, reply: (reply: SyncReply) => void): void;
  heartbeat(request: RequestOf<typeof Heartbeat>): ErrorName;
  /** One outcome for each member. */
  leave(members: readonly LeavingMember[]): ErrorName[];
}

/** A group's membership. Its offsets and its history are kept beside it, and outlive a change of kind. */
export interface Group {
  readonly type: 'classic' | 'consumer';
  /** As ListGroups spells it. */
  readonly state: string;
  readonly protocolType: string;
  readonly isEmpty: boolean;
  /** Undefined if classic members cannot take part. */
  readonly classic: ClassicProtocol | undefined;
  /** After compaction, records of different keys come in any order, and a tombstone may have nothing to remove. */
  replay(record: StateRecord): void;
  /** Called once, when the log has been replayed or the group is new. Timers start here. */
  activate(): void;
  /** Deletes the group. The tombstone of its kind's first record type comes last. */
  tombstones(): StateRecord[];
  hasMember(memberId: string): boolean;
  memberIds(): Iterable<string>;
  /** Every connection of this member has closed. A dynamic one is dropped. */
  disconnected(memberId: string): void;
  /** Called only on a group that is active, when topics were created, grown or deleted. */
  topicsChanged(): void;
  /** Refuses the commit, or gives the way to judge each of its partitions. */
  checkCommit(claim: OffsetClaim): ErrorName | ((topicId: string, partition: number) => ErrorName);
  checkFetch(claim: OffsetClaim): ErrorName;
  /** Whether the topic's offsets are in use, and so neither expire nor can be deleted. */
  isSubscribedTo(topic: string): boolean;
}

export type HeartbeatRequest = RequestOf<typeof ConsumerGroupHeartbeat>;
export type HeartbeatReply = ResponseInput<typeof ConsumerGroupHeartbeat>;

/** A group of the newer protocol, in which the broker assigns. */
export interface ConsumerProtocolGroup extends Group {
  readonly type: 'consumer';
  /** A refusal must have emitted nothing, unless it fences the member. */
  heartbeat(request: HeartbeatRequest, client: Client): HeartbeatReply | Refusal;
  describe(): ResponseInput<typeof ConsumerGroupDescribe>['groups'][number];
  /** Takes over the members of a classic group that `checkUpgrade` passed. Called on a new group. */
  adopt(classic: ClassicGroupValue): void;
}

export interface ConsumerGroupKind {
  /** Every key starts with `groupId`. A tombstone of the first type ends the group. */
  readonly recordTypes: readonly RecordType[];
  create(context: GroupContext): ConsumerProtocolGroup;
  /** The checks that need no group. They come before one is created. */
  checkHeartbeat(request: HeartbeatRequest, client: Client, settings: GroupSettings): Refusal | undefined;
  /** Whether a classic group that has members can become one of these. */
  checkUpgrade(classic: ClassicGroupValue, settings: GroupSettings): Refusal | undefined;
}
