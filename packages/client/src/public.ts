// What `lograft/client` exports beside its three classes.
export type * from './admin/transaction-types.ts';
export type * from './admin/cluster-types.ts';
export type * from './admin/ledger-types.ts';
export type * from './admin/reassignment-types.ts';
export type * from './admin/security-types.ts';
export type * from './admin/types.ts';

export { ClientError, type ClientErrorCode } from './client-error.ts';
export type { PartitionDescription, TopicDescription, TopicPartition } from './cluster/topic.ts';

export type * from './consumer/types.ts';

export type { ClientEvent } from './events.ts';
export type { ClientOptions } from './options.ts';
export type { ProducerOptions } from './producer/producer-options.ts';
export type { ProducerRecord, RecordMetadata } from './producer/producer-record.ts';
export type { Transaction, TransactionInput } from './producer/transaction/types.ts';
export type { SaslOptions, TlsOptions } from './security-options.ts';
export { type Deserializer, type Serializer, serializers } from './serializers.ts';
