import type { BatchHeader } from '@lograft/protocol';
import type { CorruptLogError } from '../errors.ts';
import type { Log } from '../log.ts';
import type { AbortedTransaction } from '../types.ts';

/** `Number.MAX_SAFE_INTEGER` means never. */
export interface CompactionConfig {
  readonly compact: boolean;
  /** Whether retention applies too. */
  readonly deletes: boolean;
  readonly retentionMs: number;
  readonly deleteRetentionMs: number;
  readonly minCleanableDirtyRatio: number;
  readonly minCompactionLagMs: number;
  readonly maxCompactionLagMs: number;
}

/** A log, and what only its owner knows of it. Each field is read afresh when it is needed. */
export interface Cleanable {
  readonly name: string;
  readonly log: Log;
  readonly config: CompactionConfig;
  /** The last stable offset. A record that might yet be truncated or aborted must supersede no other. */
  readonly limitOffset: number;
  /**
   * The least `cleanedOffset` of all the partition's replicas, and 0 while one is unknown. Only tombstones and
   * markers below it go: a replica that still held an older value, and never saw the tombstone, would bring the key
   * back, and one that never saw a marker would not know what became of its transaction.
   */
  readonly cleanedByAllOffset: number;
  /** Whether a producer's state rests on this batch. If so, its header stays when its records go. */
  remembers(header: BatchHeader): boolean;
  /** Those that overlap the range, each producer's in ascending order. */
  abortedBetween(offset: number, endOffset: number): AbortedTransaction[];
  /** The log's `cleanedOffset` has risen. */
  onCleaned(): void;
  onDamage(error: CorruptLogError): void;
}
