// Which logs need cleaning, how far, and which segments become one. No I/O.

import { MAX_INDEXED_VALUE, offsetEntries, timeEntries } from '../index-entries.ts';
import type { Segment } from '../segment.ts';
import type { LogConfig } from '../types.ts';
import type { Cleanable, CompactionConfig } from './cleanable.ts';

type PlannedSegment = Pick<Segment, 'extent' | 'firstWallMs' | 'lastWallMs'>;

export interface PlannedLog {
  /** The last is the active one. */
  readonly segments: readonly PlannedSegment[];
  readonly cleanedOffset: number;
}

export interface Plan {
  /** Where the last segment that may be rewritten ends. */
  readonly endOffset: number;
  readonly dirtyRatio: number;
  readonly tombstoneLimitOffset: number;
}

/**
 * Undefined unless the log is dirty enough, has had a dirty record for too long, or has tombstones that can go.
 * Only whole segments are cleaned, and never the active one.
 */
export function planCleaning(
  { segments, cleanedOffset }: PlannedLog,
  {
    config,
    limitOffset,
    cleanedByAllOffset,
  }: Pick<Cleanable, 'config' | 'limitOffset' | 'cleanedByAllOffset'>,
  nowMs: number,
): Plan | undefined {
  const tombstoneLimitOffset = Math.min(cleanedByAllOffset, cleanedOffset);
  let [endOffset, totalBytes, dirtyBytes] = [0, 0, 0];
  let isOverdue = false;
  for (const segment of segments.slice(0, -1)) {
    const { extent } = segment;
    if (extent.endOffset > limitOffset) break;
    if (extent.sizeBytes === 0) continue;
    if (extent.endOffset > cleanedOffset) {
      const { minCompactionLagMs, maxCompactionLagMs } = config;
      if (minCompactionLagMs > 0 && nowMs - segment.lastWallMs < minCompactionLagMs) break;
      if (nowMs - segment.firstWallMs > maxCompactionLagMs) isOverdue = true;
      dirtyBytes += extent.sizeBytes;
    }
    if (hasSpentTombstones(segment, tombstoneLimitOffset, nowMs)) isOverdue = true;
    totalBytes += extent.sizeBytes;
    endOffset = extent.endOffset;
  }
  const dirtyRatio = dirtyBytes === 0 ? 0 : dirtyBytes / totalBytes;
  const isDue = isOverdue || dirtyRatio > config.minCleanableDirtyRatio;
  return isDue ? { endOffset, dirtyRatio, tombstoneLimitOffset } : undefined;
}

export function hasSpentTombstones({ extent }: PlannedSegment, limitOffset: number, nowMs: number): boolean {
  return extent.deleteHorizonMs <= nowMs && extent.deleteHorizonOffset < limitOffset;
}

/**
 * The first of the segments that start below `endOffset`, and as many after it as fit in one with it, even if
 * nothing goes. Retention deletes a segment by its newest record, so under it a group's span of time is limited
 * too: old records that were merged with new ones in every round would never expire.
 */
export function firstGroup<Member extends PlannedSegment>(
  segments: Iterable<Member>,
  endOffset: number,
  limits: Pick<LogConfig, 'segmentBytes' | 'segmentIndexBytes' | 'segmentMs'>,
  config: Pick<CompactionConfig, 'deletes' | 'retentionMs'>,
): Member[] {
  const expires = config.deletes && config.retentionMs < Number.MAX_SAFE_INTEGER;
  const maxSpanMs = expires ? Math.min(limits.segmentMs, config.retentionMs) : Infinity;
  const group: Member[] = [];
  let [sizeBytes, offsetIndexBytes, timeIndexBytes] = [0, 0, 0];
  for (const segment of segments) {
    const { extent } = segment;
    if (extent.baseOffset >= endOffset) break;
    sizeBytes += extent.sizeBytes;
    offsetIndexBytes += extent.offsetEntryCount * offsetEntries.sizeBytes;
    timeIndexBytes += extent.timeEntryCount * timeEntries.sizeBytes;
    const [first] = group;
    const fits =
      first === undefined ||
      (sizeBytes <= Math.min(limits.segmentBytes, MAX_INDEXED_VALUE) &&
        Math.max(offsetIndexBytes, timeIndexBytes) <= limits.segmentIndexBytes &&
        extent.endOffset - 1 - first.extent.baseOffset <= MAX_INDEXED_VALUE &&
        segment.lastWallMs - first.firstWallMs <= maxSpanMs);
    if (!fits) break;
    group.push(segment);
  }
  return group;
}
