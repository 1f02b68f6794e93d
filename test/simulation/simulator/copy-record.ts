import type { LogContents } from '../../../packages/storage/src/internals.fixture.ts';
import type { ClusterNode, Run } from '../cluster-node.ts';
import { batchesIn } from '../stored-log.ts';
import { agree, GONE, type LoggedRecord, type PartitionRecord } from './partition-record.ts';

/** A broker's time as a replica of a partition, from its arrival until a move drops it. */
interface Stay {
  readonly arrivalEpoch: number;
  mostSyncedOffset: number;
}

/**
 * One replica's log from one recovery to the next, read from its files as it grows. It outlives its process,
 * and then tells what the replica held when it died. Flipped bits are read as they were written.
 */
export class CopyRecord {
  /** By offset. It stops short of `endOffset` only if the files do not hold what the log believes. */
  readonly records: LoggedRecord[] = [];
  startOffset = 0;
  endOffset = 0;
  syncedOffset = 0;
  highWatermark = 0;
  /** Its disk was wiped or damaged. */
  isMediumHarmed = false;
  /** A cut met damage and went too far. The controller has yet to hear, and the replica must not lead meanwhile. */
  isAwaitingDistrust = false;
  /** That of its oldest segment. */
  firstFile: ReturnType<ClusterNode['file']>;
  private matchedOffset = 0;
  private segments: LogContents['segments'] | undefined;
  private segmentIndex = 0;
  private file: ReturnType<ClusterNode['file']>;
  private position = 0;

  constructor(
    readonly partition: PartitionRecord,
    readonly node: ClusterNode,
    readonly run: Run,
    readonly contents: LogContents,
    readonly stay: Stay,
  ) {}

  /** Where this copy stops being the committed log. */
  get committedEndOffset(): number {
    const { committed } = this.partition;
    const limit = Math.min(committed.length, this.records.length);
    while (
      this.matchedOffset < limit &&
      agree(this.records[this.matchedOffset], committed[this.matchedOffset])
    )
      this.matchedOffset++;
    return this.matchedOffset;
  }

  get isUpToDate(): boolean {
    const { segments, startOffset, endOffset } = this.contents;
    return this.endOffset === endOffset && this.startOffset === startOffset && this.segments === segments;
  }

  /** Reads all again if segments have been deleted or replaced. Gives the offsets above the start that have gone. */
  readNewBatches(): number[] {
    const { segments, baseOffset, startOffset, endOffset } = this.contents;
    const isRewritten = this.segments !== segments;
    const before = isRewritten ? this.records.splice(0) : [];
    const fromOffset = Math.max(startOffset, this.records.length);
    if (isRewritten) {
      this.matchedOffset = this.segmentIndex = this.position = 0;
      this.file = undefined;
      this.firstFile = segments[0] && this.node.file(segments[0].file.path);
      this.skipTo(baseOffset);
    }
    Object.assign(this, { segments, startOffset, endOffset });
    this.read();
    const gaps = [];
    for (let offset = fromOffset; offset < this.records.length; offset++) {
      if (this.records[offset] === GONE && before[offset] !== GONE) gaps.push(offset);
    }
    return gaps;
  }

  private skipTo(offset: number): void {
    while (this.records.length < offset) this.records.push(GONE);
  }

  private read(): void {
    const { segments, endOffset } = this.contents;
    while (this.records.length < endOffset) {
      const segment = segments[this.segmentIndex];
      this.file ??= segment && this.node.file(segment.file.path);
      if (segment === undefined || this.file === undefined) return;
      const { sizeBytes } = segment.extent;
      for (const batch of batchesIn(this.file.undamagedBytes.subarray(this.position, sizeBytes))) {
        if (this.partition.mayCompact && batch.header.baseOffset < endOffset)
          this.skipTo(batch.header.baseOffset);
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
