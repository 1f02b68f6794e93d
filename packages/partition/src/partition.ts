import type { TopicConfig } from '@lograft/metadata';
import { type BatchHeader, type Marker, type Refusal, refusal } from '@lograft/protocol';
import type { AbortedTransaction, LogSlice } from '@lograft/storage';
import type { Watermark } from './watermark.ts';

export const NOT_LEADER = refusal('NOT_LEADER_OR_FOLLOWER', 'This broker does not lead the partition.');
export const OUT_OF_RANGE = refusal('OFFSET_OUT_OF_RANGE', 'The offset is outside the log.');
/** What DeleteRecords takes for the high watermark. */
export const ALL_COMMITTED = -1;

/** One batch that has passed every check that needs no state. Its bytes are lent until `append` settles. */
export interface AdmittedBatch {
  readonly ok: true;
  readonly bytes: Buffer;
  readonly header: BatchHeader;
  /** A transactional batch needs one. */
  readonly guard?: WriteGuard;
  /** Set if the batch is a marker. */
  readonly marker?: MarkerWrite;
}

/** A broker's own write has sequence -1, and is not checked for order or repeats. */
export type GuardedWrite = Pick<BatchHeader, 'producerId' | 'producerEpoch' | 'baseSequence'>;

/** Lets a transactional batch in, unless its transaction has ended since the guard was taken. */
export interface WriteGuard {
  readonly ok: true;
  /** The transaction is not open here yet, so its coordinator must confirm that the partition is part of it. */
  readonly needsCoordinator: boolean;
  /** That of the producer's last marker here, or -1. An older coordinator is deposed, and its word is worth nothing. */
  readonly coordinatorEpoch: number;
}

export interface MarkerWrite extends Marker {
  /** Whether every transaction has its own epoch, so that its marker carries the next (`transaction.version` 2). */
  readonly bumpsEpoch: boolean;
}

/** Where a batch is in the log, whether it was put there now or by an earlier try. */
export interface Appended {
  readonly ok: true;
  readonly baseOffset: number;
  readonly endOffset: number;
  /** -1 unless the broker set the batch's time. */
  readonly logAppendTimeMs: number;
}

export interface ReadRange {
  readonly offset: number;
  readonly maxBytes: number;
  /** Return the first batch even if it is larger than `maxBytes`, so that the reader cannot get stuck. */
  readonly atLeastOne: boolean;
}

export interface Read {
  readonly ok: true;
  readonly batches: LogSlice;
}

export interface StableRead extends Read {
  /** Every one that overlaps the batches, each producer's in ascending order. */
  readonly aborted: readonly AbortedTransaction[];
}

/** Each field is -1 where there is no answer. */
export interface FoundOffset {
  readonly ok: true;
  readonly offset: number;
  readonly timestamp: number;
  readonly leaderEpoch: number;
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

/** What an idempotent or transactional producer last wrote to a partition. */
export interface ActiveProducer {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly lastSequence: number;
  readonly lastTimestamp: number;
  /** That of its last marker, or -1. */
  readonly coordinatorEpoch: number;
  /** -1 unless it has a transaction open. */
  readonly currentTxnStartOffset: number;
}

/** One broker's copy of a partition, leader or not. */
export interface LocalLog {
  readonly topic: string;
  readonly topicId: string;
  readonly index: number;
  readonly sizeBytes: number;
  /** How far its end is behind the newest high watermark that this broker has heard of. */
  readonly offsetLag: number;
}

export interface SegmentOutline {
  readonly baseOffset: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
  /** -1 if it has no record with a time. */
  readonly maxTimestamp: number;
}

/**
 * This broker's lead of one partition, for one leader epoch. Once that is over, every call is refused and
 * every wait fails, so nothing begun under one epoch can be completed by another's records.
 */
export interface Partition {
  readonly leaderEpoch: number;
  readonly config: TopicConfig;
  readonly startOffset: number;
  readonly endOffset: number;
  /** How far the leader's own copy counts: to its end, or under `flush.messages` as far as it is synced. */
  readonly storedMark: Watermark;
  readonly highWatermark: Watermark;
  /** Below it, every transaction has a committed marker. Never above the high watermark. */
  readonly lastStableOffset: Watermark;
  /** The records below it are durably deleted from every replica that is live, or that could be elected cleanly. */
  readonly lowWatermark: Watermark;
  /** Comes before the coordinator is asked about a transactional write. `bumpsEpoch` is as for a marker. */
  guardWrite(write: GuardedWrite, bumpsEpoch: boolean): WriteGuard | Refusal;
  /** With `mustCommit`, refuses before appending if the batch could not be committed as things stand. */
  append(batch: AdmittedBatch, mustCommit: boolean): Promise<Appended | Refusal>;
  /** Whole committed batches, from the one that holds the offset. */
  read(range: ReadRange): Promise<Read | Refusal>;
  /** The same, but only below the last stable offset. */
  readStable(range: ReadRange): Promise<StableRead | Refusal>;
  /** By a time, or by one of the values of `OffsetQuery`. */
  findOffset(timestamp: number): Promise<FoundOffset | Refusal>;
  /** The greatest epoch up to the one given, and where it ends. Both are -1 for an epoch yet to come. */
  endOfEpoch(epoch: number): EpochEnd;
  /**
   * Moves the leader's own start up to the offset, or for -1 to the high watermark, whatever the cleanup policy.
   * Gives the offset that `lowWatermark` must reach before anyone is told.
   */
  deleteRecordsBefore(offset: number): Promise<{ readonly ok: true; readonly offset: number } | Refusal>;
  producers(): ActiveProducer[];
}

/** The partitions that one broker holds. */
export interface Partitions {
  /** Undefined unless this broker leads it. A lead that is only waiting for its log to open is waited for. */
  led(topicId: string, index: number): Partition | undefined | Promise<Partition | undefined>;
  /** The end of this broker's own copy, leader or not. */
  localEndOffset(topicId: string, index: number): number | undefined;
  /** Those of this broker's own copy, oldest first. */
  localSegments(topicId: string, index: number): SegmentOutline[] | undefined;
  localLogs(): LocalLog[];
}

/** The header that a batch will have if it is the next to be appended. */
export function placeBatch(header: BatchHeader, { endOffset, leaderEpoch }: Partition): BatchHeader {
  return { ...header, baseOffset: endOffset, lastOffset: endOffset + header.recordCount - 1, leaderEpoch };
}

/** Where a reader's log parts from this one, judged by the epoch of the last batch that it has. */
export function findDivergence(
  partition: Partition,
  fetchOffset: number,
  lastFetchedEpoch: number,
): EpochEnd | undefined {
  if (lastFetchedEpoch < 0) return undefined;
  const end = partition.endOfEpoch(lastFetchedEpoch);
  return end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset ? end : undefined;
}
