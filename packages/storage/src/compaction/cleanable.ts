import type { BatchHeader } from '@lograft/protocol';
import type { CorruptLogError } from '../errors.ts';
import type { Log } from '../log.ts';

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
  /** Records below this are committed. One that might yet be truncated must supersede no other. */
  readonly limitOffset: number;
  /**
   * The least `cleanedOffset` of all the partition's replicas, and 0 while one is unknown. Only tombstones below it
   * go: a replica that still held an older value, and never saw the tombstone, would bring the key back.
   */
  readonly cleanedByAllOffset: number;
  /** Whether a producer's state rests on this batch. If so, its header stays when its records go. */
  remembers(header: BatchHeader): boolean;
  /** The log's `cleanedOffset` has risen. */
  onCleaned(): void;
  onDamage(error: CorruptLogError): void;
}
