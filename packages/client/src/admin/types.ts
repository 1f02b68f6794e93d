import type { TopicPartition } from '../cluster/topic.ts';

export interface NewTopic {
  readonly name: string;
  /** The broker's default if left out, as is the replication factor. */
  readonly partitions?: number | undefined;
  readonly replicationFactor?: number | undefined;
  /** Each partition's brokers, preferred leader first. It takes the place of both counts. */
  readonly assignment?: readonly (readonly number[])[] | undefined;
  readonly configs?: Readonly<Record<string, string | number | boolean>> | undefined;
}

export interface CreatedTopic {
  readonly name: string;
  readonly id: string;
  readonly partitions: number;
  readonly replicationFactor: number;
}

export interface NewPartitions {
  /** How many the topic is to have in all. */
  readonly partitions: number;
  /** The brokers of each added partition, preferred leader first. The cluster chooses if it is left out. */
  readonly assignment?: readonly (readonly number[])[] | undefined;
}

export interface ChangeOptions {
  /** Asks only whether the change would be accepted. */
  readonly validateOnly?: boolean | undefined;
}

/** The broker `default` stands for all brokers. */
export type ConfigResource =
  | { readonly topic: string; readonly broker?: never; readonly groupId?: never }
  | { readonly broker: number | 'default'; readonly topic?: never; readonly groupId?: never }
  | { readonly groupId: string; readonly topic?: never; readonly broker?: never };

/** Null returns a setting to its default. */
export type ConfigChanges = Readonly<Record<string, string | number | boolean | null>>;

export type ConfigSource =
  | 'DYNAMIC_TOPIC_CONFIG'
  | 'DYNAMIC_GROUP_CONFIG'
  | 'DYNAMIC_BROKER_CONFIG'
  | 'DYNAMIC_DEFAULT_BROKER_CONFIG'
  | 'STATIC_BROKER_CONFIG'
  | 'DEFAULT_CONFIG'
  | 'UNKNOWN';

export interface ConfigValue {
  readonly name: string;
  /** Null if it is unset, or sensitive. */
  readonly value: string | null;
  readonly source: ConfigSource;
}

export interface ConfigEntry extends ConfigValue {
  readonly isReadOnly: boolean;
  readonly isSensitive: boolean;
  /** Every value that could apply, the winner first. */
  readonly synonyms: readonly ConfigValue[];
}

export interface BrokerDescription {
  readonly id: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | undefined;
  readonly isFenced: boolean;
}

export interface ClusterDescription {
  readonly clusterId: string;
  /** In the order of their ids. */
  readonly brokers: readonly BrokerDescription[];
}

export interface LogDirectory {
  readonly path: string;
  /** Of its disk. Both are undefined if that has failed, or the broker is older than Kafka 3.3. */
  readonly totalBytes: number | undefined;
  readonly usableBytes: number | undefined;
  readonly replicas: readonly (TopicPartition & { readonly sizeBytes: number })[];
}

/** A time stands for the first record at or after it, or for the end if there is none. */
export type OffsetSpec = 'earliest' | 'latest' | { readonly timestamp: number };

export interface PartitionOffset extends TopicPartition {
  readonly offset: number;
}

/** An offset is undefined if the broker that holds it gave no prompt answer. */
export interface ReplicaPositions {
  readonly partition: number;
  readonly highWatermark: number | undefined;
  /** In assignment order. */
  readonly replicas: readonly { readonly brokerId: number; readonly logEndOffset: number | undefined }[];
}

export interface GroupListing {
  readonly groupId: string;
  /** The rebalance protocol: `classic` or `consumer`. Kafka also has `share` and `streams`. */
  readonly type: string;
  /** Such as `Stable`, `Empty`, `PreparingRebalance` or `Reconciling`. */
  readonly state: string;
  /** `consumer` for consumers, and empty for a group that has only ever had offsets committed. */
  readonly protocolType: string;
}

export interface MemberIdentity {
  readonly memberId: string;
  readonly groupInstanceId: string | undefined;
  readonly clientId: string;
  readonly clientHost: string;
}

/** Only the consumer protocol has epochs and target assignments. */
export interface GroupMember extends MemberIdentity {
  readonly assignment: readonly TopicPartition[];
  readonly targetAssignment: readonly TopicPartition[] | undefined;
  readonly memberEpoch: number | undefined;
}

export interface GroupDescription extends GroupListing {
  readonly coordinator: { readonly id: number; readonly host: string; readonly port: number };
  readonly assignor: string | undefined;
  readonly groupEpoch: number | undefined;
  readonly targetAssignmentEpoch: number | undefined;
  /** In the order of their ids. */
  readonly members: readonly GroupMember[];
}

/** The member's fields are empty for a cause that is no member's, such as a topic's new partitions. */
export interface RebalanceCause extends MemberIdentity {
  readonly kind: string;
  /** In plain words, such as the timeout that was missed. */
  readonly detail: string;
}

export interface Rebalance {
  /** In milliseconds since 1970. */
  readonly startedAtMs: number;
  /** Undefined while it is under way. */
  readonly durationMs: number | undefined;
  /** The generation, or the group epoch, that it led to. */
  readonly generation: number;
  readonly causes: readonly RebalanceCause[];
  /** How many more there were. */
  readonly omittedCauseCount: number;
}

/** `offset` is that of the next record that the group will read. */
export interface GroupOffset extends PartitionOffset {
  readonly leaderEpoch?: number | undefined;
  readonly metadata?: string | undefined;
}

export interface PartitionLag extends TopicPartition {
  /** Undefined until the group commits one. */
  readonly committedOffset: number | undefined;
  readonly leaderEpoch: number | undefined;
  /** The high watermark. Undefined if the partition's leader gave no prompt answer. */
  readonly endOffset: number | undefined;
  /** The difference of the two offsets. */
  readonly lag: number | undefined;
  /** Who has the partition now. */
  readonly member: MemberIdentity | undefined;
}
