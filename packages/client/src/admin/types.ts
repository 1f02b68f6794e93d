export interface NewTopic {
  readonly name: string;
  /** The broker's default if left out, as is the replication factor. */
  readonly partitions?: number | undefined;
  readonly replicationFactor?: number | undefined;
  /** Each partition's brokers, preferred leader first. It takes the place of both counts. */
  readonly assignment?: readonly (readonly number[])[] | undefined;
  readonly configs?: Readonly<Record<string, string>> | undefined;
}

export interface CreatedTopic {
  readonly name: string;
  readonly id: string;
  readonly partitions: number;
  readonly replicationFactor: number;
}

/** Kafka's names, in the order of their numbers on the wire. */
export const CONFIG_SOURCES = [
  'UNKNOWN',
  'DYNAMIC_TOPIC_CONFIG',
  'DYNAMIC_BROKER_CONFIG',
  'DYNAMIC_DEFAULT_BROKER_CONFIG',
  'STATIC_BROKER_CONFIG',
  'DEFAULT_CONFIG',
] as const;

export type ConfigSource = (typeof CONFIG_SOURCES)[number];

export interface TopicConfig {
  readonly name: string;
  readonly value: string | null;
  readonly source: ConfigSource;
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

export interface PartitionOffset {
  readonly partition: number;
  readonly offset: number;
}

/** An offset is undefined if the broker that holds it gave no prompt answer. */
export interface ReplicaPositions {
  readonly partition: number;
  readonly highWatermark: number | undefined;
  /** In assignment order. */
  readonly replicas: readonly { readonly brokerId: number; readonly logEndOffset: number | undefined }[];
}
