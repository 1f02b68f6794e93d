import type { Host } from '@lograft/host';
import type { BatchHeader } from '@lograft/protocol';
import { extend, type Extent } from './extent.ts';
import { MAX_INDEXED_VALUE, offsetEntries, timeEntries } from './index-entries.ts';
import type { LogConfig } from './types.ts';

/** Whether a segment based at `baseOffset` could not index the batch. */
export function isOutOfReach(baseOffset: number, header: BatchHeader): boolean {
  return header.lastOffset - baseOffset > MAX_INDEXED_VALUE;
}

/**
 * A new segment is named by the log's end, so that recovery can tell when the one before it has lost its tail.
 * Only a batch out of reach from there makes the name jump ahead.
 */
export function nextBaseOffset(endOffset: number, header: BatchHeader): number {
  return isOutOfReach(endOffset, header) ? header.baseOffset : endOffset;
}

/** When one active segment is finished. */
export class RollPolicy {
  private readonly maxAgeMs: number;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'random'>,
    private readonly config: LogConfig,
    readonly createdWallMs = host.clock.wallMs(),
  ) {
    const jitterBoundMs = Math.min(config.segmentJitterMs, config.segmentMs, 2 ** 32);
    this.maxAgeMs = config.segmentMs - (jitterBoundMs > 0 ? host.random.below(jitterBoundMs) : 0);
  }

  isDue(extent: Extent, header: BatchHeader): boolean {
    if (isOutOfReach(extent.baseOffset, header)) return true;
    if (extent.sizeBytes === 0) return false;
    const { segmentBytes, segmentIndexBytes } = this.config;
    return (
      extent.sizeBytes + header.sizeBytes > Math.min(segmentBytes, MAX_INDEXED_VALUE) ||
      (extent.offsetEntryCount + 1) * offsetEntries.sizeBytes > segmentIndexBytes ||
      (extent.timeEntryCount + 1) * timeEntries.sizeBytes > segmentIndexBytes ||
      this.ageMs(extent, header) > this.maxAgeMs
    );
  }

  /** By the clock, and not by the time of a batch that is to be appended. */
  isOlderThan({ sizeBytes, firstTimestamp }: Extent, ageMs: number): boolean {
    const firstWallMs = firstTimestamp >= 0 ? firstTimestamp : this.createdWallMs;
    return sizeBytes > 0 && this.host.clock.wallMs() - firstWallMs > ageMs;
  }

  /** How many of the batches go in before a roll is due. The first is known to. */
  countFitting(extent: Extent, headers: readonly BatchHeader[]): number {
    const trial = { ...extent };
    let count = 0;
    for (const header of headers) {
      if (count > 0 && this.isDue(trial, header)) break;
      extend(trial, header);
      count += 1;
    }
    return count;
  }

  /** As in Kafka, by the records' own timestamps if the first batch has any. */
  private ageMs(extent: Extent, header: BatchHeader): number {
    return extent.firstTimestamp >= 0
      ? header.maxTimestamp - extent.firstTimestamp
      : this.host.clock.wallMs() - this.createdWallMs;
  }
}
