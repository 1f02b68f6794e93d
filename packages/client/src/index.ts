export { Admin } from './admin/admin.ts';
export type {
  BrokerDescription,
  ClusterDescription,
  ConfigSource,
  CreatedTopic,
  NewTopic,
  PartitionOffset,
  ReplicaPositions,
  TopicConfig,
} from './admin/types.ts';
export { ClientError, type ClientErrorCode } from './client-error.ts';
export type { PartitionDescription, TopicDescription, TopicPartition } from './cluster/topic.ts';
export { type ConsumedRecord, Consumer, type ConsumerOptions } from './consumer/consumer.ts';
export type { ClientHost, ClientOptions } from './options.ts';
export { Producer } from './producer/producer.ts';
export type { ProducerOptions } from './producer/producer-options.ts';
export type { ProducerRecord, RecordMetadata } from './producer/producer-record.ts';
