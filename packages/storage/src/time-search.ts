// Finding records by time, among those from the log's start on.
import { type BatchHeader, RecordError } from '@lograft/protocol';
import { SCAN_WINDOW_BYTES } from './batch-cursor.ts';
import { NO_TIMESTAMP } from './extent.ts';
import type { OffsetIndexEntry } from './index-entries.ts';
import type { LogContents } from './log-contents.ts';
import { badCrc, badRecords, type Located, walk } from './segment-walk.ts';
import type { Segment } from './segment.ts';
import type { FindInBatch, TimestampMatch } from './types.ts';

/** One search, of the log as it was when this was made. */
export class TimeSearch {
  private readonly startOffset: number;
  private readonly endOffset: number;
  private readonly segments: readonly Segment[];

  constructor(
    private readonly contents: LogContents,
    private readonly findInBatch: FindInBatch,
  ) {
    this.startOffset = contents.startOffset;
    this.endOffset = contents.endOffset;
    this.segments = [...contents.segmentsFrom(contents.startOffset)];
  }

  /** Whether batches have been removed since, so that neither an answer nor an error counts. */
  get isStale(): boolean {
    const { isRetired, startOffset } = this.contents;
    return (
      isRetired || startOffset !== this.startOffset || this.segments.some((segment) => segment.isRetired)
    );
  }

  /** The first record at or after the time, if it is below the limit. */
  async firstAtOrAfter(timestamp: number, limitOffset: number): Promise<TimestampMatch | undefined> {
    const endOffset = Math.min(limitOffset, this.endOffset);
    for (const segment of this.segments) {
      if (segment.extent.baseOffset >= endOffset) break;
      if (segment.extent.maxTimestamp < timestamp) continue;
      const entry = await segment.entryBelowTimestamp(timestamp, this.startOffset);
      for await (const batch of this.soundBatches(segment, entry, endOffset)) {
        if (batch.header.maxTimestamp < timestamp) continue;
        const found = await this.find(batch, timestamp);
        if (found !== undefined) return found.offset < endOffset ? found : undefined;
      }
    }
    return undefined;
  }

  /** The first record with the greatest timestamp, if it is below the limit. */
  async firstOfGreatest(limitOffset: number): Promise<TimestampMatch | undefined> {
    // The log's greatest may be that of a record below the start, or of a batch that compaction has emptied.
    const match =
      (await this.firstAtOrAfter(this.contents.maxTimestamp, Infinity)) ??
      (await this.firstAtOrAfter(await this.readGreatest(), Infinity));
    return match !== undefined && match.offset < limitOffset ? match : undefined;
  }

  private async readGreatest(): Promise<number> {
    let greatest = NO_TIMESTAMP;
    for (const segment of this.segments.toSorted((a, b) => b.extent.maxTimestamp - a.extent.maxTimestamp)) {
      if (segment.extent.maxTimestamp <= greatest) break;
      const entry = await segment.entryBelowOffset(this.startOffset);
      for await (const batch of this.soundBatches(segment, entry, this.endOffset)) {
        greatest = await greatestTimestampIn(batch.header, this.startOffset, greatest, (timestamp) =>
          this.find(batch, timestamp),
        );
      }
    }
    return greatest;
  }

  private async *soundBatches(
    segment: Segment,
    entry: OffsetIndexEntry | undefined,
    endOffset: number,
  ): AsyncGenerator<Located> {
    for await (const batch of walk(segment, this.contents.epochs, entry, SCAN_WINDOW_BYTES)) {
      const { header, cursor } = batch;
      if (header.baseOffset >= endOffset) return;
      // Checked before it is passed over, since the damage may be in the timestamp itself.
      if (!(await cursor.hasValidCrc(header))) throw badCrc(segment, cursor.position, header.baseOffset);
      if (header.lastOffset >= this.startOffset) yield batch;
    }
  }

  private async find(
    { segment, header, cursor }: Located,
    timestamp: number,
  ): Promise<TimestampMatch | undefined> {
    try {
      const found = await this.findInBatch(await cursor.bytes(header), timestamp, this.startOffset);
      return found && { offset: found.offset, timestamp: found.timestamp, leaderEpoch: header.leaderEpoch };
    } catch (error) {
      throw error instanceof RecordError ? badRecords(segment, cursor.position, header.baseOffset) : error;
    }
  }
}

/** The greatest timestamp of a batch's records from the start on, or `known` if none is greater. */
export async function greatestTimestampIn(
  { baseOffset, maxTimestamp, recordCount }: BatchHeader,
  startOffset: number,
  known: number,
  firstAtOrAfter: (timestamp: number) => Promise<{ readonly timestamp: number } | undefined>,
): Promise<number> {
  if (recordCount === 0) return known;
  if (baseOffset >= startOffset) return Math.max(known, maxTimestamp);
  // The batch that the start cuts through is bisected.
  let greatest = known;
  for (let ceiling = maxTimestamp; greatest < ceiling;) {
    const timestamp = greatest + Math.ceil((ceiling - greatest) / 2);
    const found = await firstAtOrAfter(timestamp);
    if (found === undefined) ceiling = timestamp - 1;
    else greatest = found.timestamp;
  }
  return greatest;
}
