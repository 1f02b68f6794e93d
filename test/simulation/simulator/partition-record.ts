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
  private readonly batches = new Map<string, LoggedRecord[]>();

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

  recordsOf(batch: Batch): LoggedRecord[] {
    const { baseOffset, leaderEpoch, crc } = batch.header;
    const key = `${baseOffset} ${leaderEpoch} ${crc}`;
    const records =
      this.batches.get(key) ??
      recordsIn([batch]).map(({ value, offset }) => ({
        value,
        leaderEpoch,
        opensBatch: offset === baseOffset,
      }));
    this.batches.set(key, records);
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
  private matchedOffset = 0;
  private segmentIndex = 0;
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
    const { tree } = this.node.machine.disk;
    this.endOffset = endOffset;
    while (this.records.length < endOffset) {
      const segment = segments[this.segmentIndex];
      if (segment === undefined || tree.find(segment.file.path) === undefined) return;
      const { sizeBytes } = segment.extent;
      const bytes = tree.file(segment.file.path).undamagedBytes.subarray(this.position, sizeBytes);
      for (const batch of batchesIn(bytes)) {
        const { baseOffset, crc } = batch.header;
        if (baseOffset !== this.records.length || crc !== batchCrc(batch.bytes)) return;
        this.records.push(...this.partition.recordsOf(batch));
        this.position += batch.bytes.length;
      }
      if (this.position < sizeBytes || this.records.length >= endOffset) return;
      this.segmentIndex++;
      this.position = 0;
    }
  }
}
