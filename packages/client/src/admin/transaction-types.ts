import type { TopicPartition } from '../cluster/topic.ts';

export interface TransactionFilter {
  /** Only transactions that began longer ago than this. */
  readonly olderThanMs?: number | undefined;
  /** A regular expression that the whole id must match. */
  readonly pattern?: string | undefined;
}

export interface TransactionListing {
  readonly transactionalId: string;
  readonly coordinatorId: number;
  readonly producerId: bigint;
  /** Of its latest transaction: `Empty`, `Ongoing`, `PrepareCommit`, `CompleteCommit`, and so for an abort. */
  readonly state: string;
}

export interface TransactionDescription extends TransactionListing {
  readonly producerEpoch: number;
  readonly timeoutMs: number;
  /** In milliseconds since 1970. Undefined if there has been no transaction since a producer took the id. */
  readonly startedAtMs: number | undefined;
  /** Those that the transaction has joined, and that have yet to get its marker. */
  readonly partitions: readonly TopicPartition[];
}

/** What a partition remembers of an idempotent or transactional producer. */
export interface ActiveProducer extends TopicPartition {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  /** That of its last marker. */
  readonly coordinatorEpoch: number | undefined;
  readonly lastSequence: number | undefined;
  readonly lastTimestamp: number | undefined;
  /** Undefined unless it has a transaction open in the partition. */
  readonly transactionStartOffset: number | undefined;
}

export interface OpenTransaction extends ActiveProducer {
  readonly transactionStartOffset: number;
  /** Undefined if no coordinator knows the producer. */
  readonly transactionalId: string | undefined;
  /** Undefined if it hangs. */
  readonly startedAtMs: number | undefined;
  /** No coordinator will ever end it. */
  readonly isHanging: boolean;
  /** Where the partition's `read_committed` consumers wait. */
  readonly lastStableOffset: number;
  readonly highWatermark: number;
}

/** A live transaction is named by its id, and one that hangs by where it starts. */
export type TransactionToAbort =
  | { readonly transactionalId: string }
  | (TopicPartition & { readonly startOffset: number });
