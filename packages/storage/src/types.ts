import type { BatchHeader, LeasedChunks, Marker } from '@lograft/protocol';

/** `Number.MAX_SAFE_INTEGER` means never. */
export interface LogConfig {
  readonly segmentBytes: number;
  readonly segmentMs: number;
  readonly segmentJitterMs: number;
  readonly indexIntervalBytes: number;
  readonly segmentIndexBytes: number;
  readonly flushMs: number;
  /** Its records are a coordinator's, which may take more of a nearly full disk. */
  readonly isInternal?: boolean;
}

export interface LogId {
  readonly topic: string;
  readonly topicId: string;
  readonly partition: number;
  /** Of a replica that a move brought. A log from an earlier stay on this broker has another. */
  readonly arrivalEpoch?: number;
}

/** State that is a pure function of the batches in a log, which checkpoints and rebuilds it for its owner. */
export interface DerivedState {
  apply(header: BatchHeader, marker: Marker | undefined): void;
  /** Of the batches that lie wholly below the offset. The bytes become the log's. */
  snapshot(endOffset: number): Buffer;
  /** Without a snapshot, goes back to the state of an empty log. */
  restore(snapshot: Buffer | undefined): void;
}

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
  readonly markerOffset: number;
}

export interface ReadRange {
  readonly offset: number;
  /** Exclusive. A batch that reaches it is left out whole. */
  readonly limitOffset: number;
  readonly maxBytes: number;
  /** Whether to give the first batch even if it is larger than `maxBytes`. */
  readonly atLeastOne: boolean;
}

interface TimedOffset {
  readonly offset: number;
  readonly timestamp: number;
}

export interface TimestampMatch extends TimedOffset {
  readonly leaderEpoch: number;
}

/** Finds the first record at or after both the time and the offset. The batch is lent until the promise settles. */
export type FindInBatch = (
  batch: Buffer,
  timestamp: number,
  fromOffset: number,
) => Promise<TimedOffset | undefined>;

/** Whole batches that were read. */
export interface LogSlice extends LeasedChunks {
  /** Where the last one ends, or -1 if there is none. */
  readonly endOffset: number;
}
