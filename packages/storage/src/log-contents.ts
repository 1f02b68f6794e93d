import { invariant } from '@lograft/host';
import type { BatchHeader } from '@lograft/protocol';
import { bisect } from './bisect.ts';
import type { Checkpoint } from './checkpoint.ts';
import { NO_TIMESTAMP } from './extent.ts';
import type { LeaderEpochs } from './leader-epochs.ts';
import type { Segment } from './segment.ts';
import type { DerivedState } from './types.ts';

/**
 * What a log holds. It only grows: a truncation retires it and recovers another, so whoever has waited needs to
 * check `isRetired` and nothing else.
 */
export class LogContents {
  readonly startOffset: number;
  endOffset: number;
  /** Where the last batch that was added begins, or -1. */
  lastBatchOffset = -1;
  maxTimestamp: number;
  active: Segment;
  isRetired = false;

  constructor(
    readonly segments: Segment[],
    readonly epochs: LeaderEpochs,
    private readonly derived: DerivedState,
  ) {
    const [first] = segments;
    const last = segments.at(-1);
    invariant(first !== undefined && last !== undefined, 'a log has a segment');
    this.active = last;
    this.startOffset = first.extent.baseOffset;
    this.endOffset = last.extent.endOffset;
    this.maxTimestamp = segments.reduce(
      (max, { extent }) => Math.max(max, extent.maxTimestamp),
      NO_TIMESTAMP,
    );
  }

  /** Whether the fields that the CRC leaves out are in order. */
  canFollow(header: BatchHeader): boolean {
    return this.active.canFollow(header) && header.leaderEpoch >= this.epochs.lastEpoch;
  }

  /** Takes note of a batch that is in the active segment's file. True if it earned an index entry. */
  add(header: BatchHeader): boolean {
    this.lastBatchOffset = header.baseOffset;
    this.endOffset = header.lastOffset + 1;
    this.maxTimestamp = Math.max(this.maxTimestamp, header.maxTimestamp);
    this.epochs.add(header);
    this.derived.apply(header);
    return this.active.add(header);
  }

  roll(segment: Segment): void {
    this.segments.push(segment);
    this.active = segment;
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
      segments: this.segments.slice(0, count).map((segment) => segment.summarize()),
      epochs: this.epochs.snapshot(),
      snapshot: this.derived.snapshot(),
    };
  }

  async retire(): Promise<void> {
    this.isRetired = true;
    await Promise.all(this.segments.map((segment) => segment.retire()));
  }
}
