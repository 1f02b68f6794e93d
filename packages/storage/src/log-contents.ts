import { invariant } from '@lograft/host';
import type { BatchHeader, Marker } from '@lograft/protocol';
import { bisect } from './bisect.ts';
import type { Checkpoint } from './checkpoint.ts';
import { NO_TIMESTAMP } from './extent.ts';
import type { LeaderEpochs } from './leader-epochs.ts';
import type { LogBounds, LogHistory } from './log-bounds.ts';
import type { Segment } from './segment.ts';
import type { DerivedState } from './types.ts';

/**
 * What a log holds. It grows at its end, loses whole segments at its start, and has others swapped for cleaned
 * ones. A truncation retires it and recovers another, so whoever has waited needs to check `isRetired`, and that its segment is not retired either.
 */
export class LogContents {
  startOffset: number;
  gapsEndOffset: number;
  endOffset: number;
  /** Where the last batch that was added begins, or -1. */
  lastBatchOffset = -1;
  maxTimestamp: number;
  active: Segment;
  isRetired = false;
  private compactedOffset = 0;

  constructor(
    /** Replaced when it loses any, so that a walk over it stays true. */
    public segments: Segment[],
    readonly epochs: LeaderEpochs,
    private readonly derived: DerivedState,
    bounds: Pick<LogBounds, 'startOffset' | 'gapsEndOffset'>,
  ) {
    const [first] = segments;
    const last = segments.at(-1);
    invariant(first !== undefined && last !== undefined, 'a log has a segment');
    this.active = last;
    this.startOffset = Math.max(bounds.startOffset, first.extent.baseOffset);
    this.gapsEndOffset = bounds.gapsEndOffset;
    this.endOffset = last.extent.endOffset;
    this.maxTimestamp = maxTimestampIn(segments);
    epochs.forgetBelow(first.extent.baseOffset);
  }

  /** Where the first segment begins, which may be below the start. */
  get baseOffset(): number {
    return (this.segments[0] ?? this.active).extent.baseOffset;
  }

  get sizeBytes(): number {
    return this.sizeBytesBelow(Infinity);
  }

  /** Deleted records count as cleaned. */
  get cleanedOffset(): number {
    return Math.max(this.compactedOffset, this.startOffset);
  }

  set cleanedOffset(offset: number) {
    this.compactedOffset = offset;
  }

  /** Of the segments that start below the offset. */
  sizeBytesBelow(offset: number): number {
    return this.segments.reduce(
      (sum, { extent }) => sum + (extent.baseOffset < offset ? extent.sizeBytes : 0),
      0,
    );
  }

  /** Whether a batch may start here, after one that ended there. */
  mayFollowAt(baseOffset: number, endOffset: number): boolean {
    return baseOffset === endOffset || (baseOffset > endOffset && baseOffset <= this.gapsEndOffset);
  }

  /** Whether the fields that the CRC leaves out are in order. */
  canFollow(header: BatchHeader): boolean {
    return this.active.canFollow(header) && header.leaderEpoch >= this.epochs.lastEpoch;
  }

  /** Takes note of a batch that is in the active segment's file. True if it earned an index entry. */
  add(header: BatchHeader, marker: Marker | undefined): boolean {
    this.lastBatchOffset = header.baseOffset;
    this.endOffset = header.lastOffset + 1;
    this.maxTimestamp = Math.max(this.maxTimestamp, header.maxTimestamp);
    this.epochs.add(header);
    // A replay begins with the state at the start, which the batches before it are already part of.
    if (header.lastOffset >= this.startOffset) this.derived.apply(header, marker);
    return this.active.add(header);
  }

  roll(segment: Segment): void {
    this.segments.push(segment);
    this.active = segment;
  }

  /** How many segments lie wholly below the offset. The active one never does. */
  countBelow(offset: number): number {
    const { segments } = this;
    return bisect(segments.length - 1, (index) => (segments[index + 1]?.extent.baseOffset ?? 0) > offset);
  }

  historyBelow(offset: number): LogHistory {
    return { epochs: this.epochs.snapshot(offset), snapshot: this.derived.snapshot(offset) };
  }

  boundsAt(startOffset: number): LogBounds {
    const { baseOffset } = (this.segments[this.countBelow(startOffset)] ?? this.active).extent;
    return { baseOffset, startOffset, gapsEndOffset: this.gapsEndOffset, ...this.historyBelow(startOffset) };
  }

  /** Moves the start, and gives the segments that no longer count. */
  adopt({ baseOffset, startOffset }: Pick<LogBounds, 'baseOffset' | 'startOffset'>): Segment[] {
    const dropped = this.segments.slice(0, this.countBelow(baseOffset));
    this.segments = this.segments.slice(dropped.length);
    this.startOffset = startOffset;
    this.maxTimestamp = maxTimestampIn(this.segments);
    this.epochs.forgetBelow(baseOffset);
    return dropped;
  }

  /** Puts a cleaned segment in the place of those whose offsets it spans. */
  replace(cleaned: Segment): void {
    const { baseOffset, endOffset } = cleaned.extent;
    this.segments = [
      ...this.segments.filter(({ extent }) => extent.baseOffset < baseOffset),
      cleaned,
      ...this.segments.filter(({ extent }) => extent.baseOffset >= endOffset),
    ];
    this.maxTimestamp = maxTimestampIn(this.segments);
  }

  /** The segments that hold batches ending above the offset. */
  *segmentsFrom(offset: number): Generator<Segment, undefined> {
    const { segments } = this;
    const first = bisect(segments.length, (index) => (segments[index]?.extent.endOffset ?? 0) > offset);
    for (let index = first; index < segments.length; index++) {
      const segment = segments[index];
      if (segment !== undefined && segment.extent.sizeBytes > 0) yield segment;
    }
  }

  /** Leaves out empty segments at the end, which a truncation to this very offset may remove. */
  capture(): Checkpoint {
    const count = this.segments.findLastIndex(({ extent }) => extent.sizeBytes > 0) + 1;
    return {
      offset: this.endOffset,
      cleanedOffset: this.cleanedOffset,
      segments: this.segments.slice(0, count).map((segment) => segment.summarize()),
      ...this.historyBelow(this.endOffset),
    };
  }

  async retire(): Promise<void> {
    this.isRetired = true;
    await Promise.all(this.segments.map((segment) => segment.retire()));
  }
}

function maxTimestampIn(segments: readonly Segment[]): number {
  return segments.reduce((max, { extent }) => Math.max(max, extent.maxTimestamp), NO_TIMESTAMP);
}
