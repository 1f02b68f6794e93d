import type { LogContents } from './log-contents.ts';

/** `Number.MAX_SAFE_INTEGER` means no limit. */
export interface RetentionLimits {
  readonly retentionMs: number;
  readonly retentionBytes: number;
}

/**
 * Where the log may start under these limits. As in Kafka, only whole segments go, oldest first and the active
 * one too: while the rest would still reach the size, and then while all their records are older than the time.
 * So a record from the future holds back its segment and those after it.
 */
export function retainedOffset(
  { segments, startOffset, endOffset, sizeBytes }: LogContents,
  { retentionMs, retentionBytes }: RetentionLimits,
  limitOffset: number,
  nowMs: number,
): number {
  let offset = startOffset;
  let remainingBytes = sizeBytes;
  for (const [index, segment] of segments.entries()) {
    const nextOffset = segments[index + 1]?.extent.baseOffset ?? endOffset;
    remainingBytes -= segment.extent.sizeBytes;
    const isExpired = remainingBytes >= retentionBytes || nowMs - segment.lastWallMs > retentionMs;
    if (nextOffset > limitOffset || (!isExpired && nextOffset > startOffset)) break;
    offset = Math.max(offset, nextOffset);
  }
  return offset;
}
