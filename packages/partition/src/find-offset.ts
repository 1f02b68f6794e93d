import type { Work } from '@lograft/host';
import { findRecordAtOrAfter, OffsetQuery, type Refusal, refusal } from '@lograft/protocol';
import type { Log } from '@lograft/storage';
import type { FoundOffset } from './partition.ts';

const NOT_FOUND: FoundOffset = { ok: true, offset: -1, timestamp: -1, leaderEpoch: -1 };

export type SearchableLog = Pick<
  Log,
  'startOffset' | 'endOffset' | 'epochAt' | 'offsetForTimestamp' | 'offsetOfMaxTimestamp'
>;

interface Lead {
  readonly leaderEpoch: number;
  readonly epochStartOffset: number;
  /** The high watermark. */
  readonly limitOffset: number;
}

/** A leader's answer to ListOffsets. Rejects if the log cannot be read. */
export async function findOffset(
  work: Work,
  log: SearchableLog,
  { leaderEpoch, epochStartOffset, limitOffset }: Lead,
  timestamp: number,
): Promise<FoundOffset | Refusal> {
  if (timestamp === OffsetQuery.LATEST_TIERED) return NOT_FOUND;
  if (timestamp === OffsetQuery.EARLIEST || timestamp === OffsetQuery.EARLIEST_LOCAL) {
    const offset = log.startOffset;
    return { ...NOT_FOUND, offset, leaderEpoch: offset < log.endOffset ? log.epochAt(offset) : leaderEpoch };
  }

  // Until a new leader's high watermark reaches its epoch's start, it may be below one that clients have seen.
  const doubt =
    limitOffset < epochStartOffset
      ? refusal('OFFSET_NOT_AVAILABLE', 'The new leader does not know its high watermark yet.')
      : undefined;
  if (timestamp === OffsetQuery.LATEST) return doubt ?? { ...NOT_FOUND, offset: limitOffset, leaderEpoch };
  const findInBatch = findRecordAtOrAfter.bind(undefined, work);
  const found = await (timestamp === OffsetQuery.MAX_TIMESTAMP
    ? log.offsetOfMaxTimestamp(limitOffset, findInBatch)
    : log.offsetForTimestamp(timestamp, limitOffset, findInBatch));
  return found === undefined ? (doubt ?? NOT_FOUND) : { ok: true, ...found };
}
