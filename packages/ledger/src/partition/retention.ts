import type { TopicConfig } from '@lograft/metadata';
import type { Span } from './ledger-scan.ts';

/** Where a chain may start. Ledgers expire as segments do: whole, oldest first, and the open one too. */
export function retainedOffset(
  spans: readonly Span[],
  startOffset: number,
  { retentionMs, retentionBytes }: TopicConfig,
  nowMs: number,
): number {
  let offset = startOffset;
  let remainingBytes = spans.reduce((sum, { summary }) => sum + summary.sizeBytes, 0);
  for (const [place, { summary }] of spans.entries()) {
    remainingBytes -= summary.sizeBytes;
    // Records without a time are as old as the ledger that followed theirs.
    const lastWallMs =
      summary.maxTimestamp >= 0 ? summary.maxTimestamp : (spans[place + 1]?.ledger.openedWallMs ?? nowMs);
    const isExpired = remainingBytes >= retentionBytes || nowMs - lastWallMs > retentionMs;
    if (!isExpired && summary.endOffset > offset) break;
    offset = Math.max(offset, summary.endOffset);
  }
  return offset;
}
