// The simulator's own account of a partition: what each replica holds, and what has ever been committed.
import type { PartitionState } from '@lograft/metadata';
import { batchCrc } from '@lograft/protocol';
import type { LogContents } from '../../../packages/storage/src/log-contents.ts';
import type { ClusterNode, Run } from '../cluster-node.ts';
import { type Batch, batchesIn, recordsIn } from '../stored-log.ts';

/** Copies of one batch share these objects, so logs are compared by identity. */
export interface LoggedRecord {
  readonly value: string;
  readonly leaderEpoch: number;
  readonly opensBatch: boolean;
}

export class PartitionRecord {
  readonly name: string;
  /** By offset: all that has been below any replica's high watermark. */
  readonly committed: LoggedRecord[] = [];
  readonly copies = new Map<number, CopyRecord>();
  /** Set once a run that risks loss has elected a replica that was not known to be complete. */
  mayHaveLost = false;
  isDeleted = false;
  private readonly batchesByOffset: { bytes: Buffer; records: LoggedRecord[] }[][] = [];

  /** `state` is the newest that any node has applied. */
  constructor(
    readonly topic: string,
    public state: PartitionState,
  ) {
    this.name = `${topic}-${state.index}`;
  }

  get isPromised(): boolean {
    return !this.mayHaveLost && !this.isDeleted;
  }

  /** Undefined if the batch fails its checksum. */
  recordsOf(batch: Batch): LoggedRecord[] | undefined {
    const { baseOffset, leaderEpoch, crc } = batch.header;
    const rivals = (this.batchesByOffset[baseOffset] ??= []);
    const known = rivals.find(({ bytes }) => bytes.equals(batch.bytes));
    if (known !== undefined || crc !== batchCrc(batch.bytes)) return known?.records;
    const records = recordsIn([batch]).map(({ value }, index) => ({
      value,
      leaderEpoch,
      opensBatch: index === 0,
    }));
    rivals.push({ bytes: Buffer.from(batch.bytes), records });
    return records;
  }
}

/**
 * One replica's log from one recovery to the next, read from its files as it grows. It outlives its process,
 * and then tells what the replica held when it died. Flipped bits are read as they were written.
 */
export class CopyRecord {
  /** By offset. It stops short of `endOffset` only if the files do not hold what the log believes. */
  readonly records: LoggedRecord[] = [];
  endOffset = 0;
  syncedOffset = 0;
  highWatermark = 0;
  /** Its disk was wiped or damaged. */
  isMediumHarmed = false;
  /** A cut met damage and went too far. The controller has yet to hear, and the replica must not lead meanwhile. */
  isAwaitingDistrust = false;
  private matchedOffset = 0;
  private segmentIndex = 0;
  private file: ReturnType<ClusterNode['file']>;
  private position = 0;

  constructor(
    readonly partition: PartitionRecord,
    readonly node: ClusterNode,
    readonly run: Run,
    readonly contents: LogContents,
  ) {}

  /** Where this copy stops being the committed log. */
  get committedEndOffset(): number {
    const { committed } = this.partition;
    const limit = Math.min(committed.length, this.records.length);
    while (this.matchedOffset < limit && this.records[this.matchedOffset] === committed[this.matchedOffset])
      this.matchedOffset++;
    return this.matchedOffset;
  }

  readNewBatches(): void {
    const { segments, endOffset } = this.contents;
    this.endOffset = endOffset;
    while (this.records.length < endOffset) {
      const segment = segments[this.segmentIndex];
      this.file ??= segment && this.node.file(segment.file.path);
      if (segment === undefined || this.file === undefined) return;
      const { sizeBytes } = segment.extent;
      for (const batch of batchesIn(this.file.undamagedBytes.subarray(this.position, sizeBytes))) {
        const records = batch.header.baseOffset === this.records.length && this.partition.recordsOf(batch);
        if (!records) return;
        this.records.push(...records);
        this.position += batch.bytes.length;
      }
      if (this.position < sizeBytes || this.records.length >= endOffset) return;
      this.segmentIndex++;
      this.position = 0;
      this.file = undefined;
    }
  }
}
