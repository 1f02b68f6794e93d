import type { RecordHeader } from '@lograft/protocol';
import type { TopicPartition } from '../cluster/topic.ts';
import type { ClientOptions } from '../options.ts';
import type { Deserializer } from '../serializers.ts';

/** Where to read a partition from: an offset, one of its ends, or a time. */
export interface PartitionPosition extends TopicPartition {
  readonly offset?: number | 'earliest' | 'latest' | undefined;
  /** Milliseconds since 1970. Reading starts at the first record that is no older, or at the end if all are. */
  readonly timestamp?: number | undefined;
}

/** The consumer waits for a hook, and ends with its error if it throws. */
export type RebalanceHook = (partitions: TopicPartition[]) => unknown;

interface AllConsumerOptions<Key, Value> extends ClientOptions {
  /** With `topics`, the group to join. With `partitions`, only where offsets are kept. */
  readonly groupId?: string | undefined;
  /** Topics and partitions that appear later are read too. A pattern matches no internal topic. */
  readonly topics?: readonly string[] | RegExp | undefined;
  /** Reads exactly these, instead of `topics`. */
  readonly partitions?: readonly PartitionPosition[] | undefined;
  /**
   * Where to read from without an offset, or with one that the log does not hold. `latest` by default;
   * with `none`, that is an error.
   */
  readonly autoOffsetReset?: 'earliest' | 'latest' | 'none' | undefined;
  /**
   * With `read_committed`, the records of aborted transactions are left out, and reading waits at the first of an
   * open one. `read_uncommitted` by default.
   */
  readonly isolationLevel?: 'read_uncommitted' | 'read_committed' | undefined;
  /** Commits finished records now and then, before a partition is revoked, and on closing. True by default. */
  readonly autoCommit?: boolean | undefined;
  /** 5 s by default. */
  readonly autoCommitIntervalMs?: number | undefined;
  /**
   * In order of preference; `range` and `cooperative-sticky` by default. With `cooperative-sticky` alone, a
   * rebalance interrupts only the partitions that move.
   */
  readonly assignors?: readonly ('range' | 'roundrobin' | 'cooperative-sticky')[] | undefined;
  /** Makes a static member, which keeps its partitions through a restart shorter than its session. */
  readonly groupInstanceId?: string | undefined;
  /** How long the group waits for a silent member. 45 s by default. */
  readonly sessionTimeoutMs?: number | undefined;
  /** Also how soon a rebalance is noticed. 1 s by default, or a third of the session if that is less. */
  readonly heartbeatIntervalMs?: number | undefined;
  /** How long one record, batch or hook may take before the member leaves its group. 5 minutes by default. */
  readonly maxPollIntervalMs?: number | undefined;
  /** How long a broker may wait for `fetchMinBytes`. 500 ms by default. */
  readonly fetchMaxWaitMs?: number | undefined;
  /** 1 by default. */
  readonly fetchMinBytes?: number | undefined;
  /** For one fetch, unless its first batch is larger. 8 MiB by default. */
  readonly fetchMaxBytes?: number | undefined;
  /** For one partition in one fetch. 1 MiB by default. */
  readonly maxPartitionFetchBytes?: number | undefined;
  /** No fetch is sent while this much waits to be handed out. 8 MiB by default. */
  readonly prefetchBytes?: number | undefined;
  /** Without one, a key is a Buffer. */
  readonly keyDeserializer?: Deserializer<Key> | undefined;
  /** Without one, a value is a Buffer. */
  readonly valueDeserializer?: Deserializer<Value> | undefined;
  /** Called before any record of these partitions is handed out, and after every rebalance. It may `seek`. */
  readonly onAssigned?: RebalanceHook | undefined;
  /** Called before these partitions are given up. It may `commit`. */
  readonly onRevoked?: RebalanceHook | undefined;
  /** Called when these partitions may already be another member's, and it is too late to commit. */
  readonly onLost?: RebalanceHook | undefined;
  /** Closes the consumer once the records in hand are finished. The loop then ends without an error. */
  readonly signal?: AbortSignal | undefined;
}

type DeserializerFor<Wanted, Name extends string> = Buffer extends Wanted ? unknown : Record<Name, object>;

/** Any type but Buffer needs its deserializer. */
export type ConsumerOptions<Key = Buffer, Value = Buffer> = AllConsumerOptions<Key, Value> &
  DeserializerFor<Key, 'keyDeserializer'> &
  DeserializerFor<Value, 'valueDeserializer'>;

/** Its Buffers are the caller's to keep, but are views that hold the whole of their fetch in memory. */
export interface ConsumedRecord<Key = Buffer, Value = Buffer> extends TopicPartition {
  readonly offset: number;
  readonly leaderEpoch: number;
  readonly timestamp: number;
  readonly timestampType: 'CreateTime' | 'LogAppendTime';
  readonly key: Key | null;
  readonly value: Value | null;
  readonly headers: readonly RecordHeader[];
}

/** Consecutive records of one partition. */
export interface ConsumedBatch<Key = Buffer, Value = Buffer> extends TopicPartition {
  readonly records: ConsumedRecord<Key, Value>[];
  /** Where reading goes on. Compaction and transactions leave gaps, so it may be well past the last record. */
  readonly nextOffset: number;
  /** The partition's end when the batch was fetched. */
  readonly highWatermark: number;
}

export interface BatchOptions {
  /** 10,000 by default. */
  readonly maxRecords?: number | undefined;
  /** Also gives a batch without records when a partition starts with nothing to read, or passes a gap. */
  readonly includeEmpty?: boolean | undefined;
}

export interface RunOptions {
  /** How many partitions are handled at once. 1 by default. */
  readonly concurrency?: number | undefined;
}

export interface FetchOptions extends TopicPartition {
  readonly offset: number;
  /** `maxPartitionFetchBytes` by default. The first batch comes whole, whatever its size. */
  readonly maxBytes?: number | undefined;
}
