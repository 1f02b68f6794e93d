import type { ConsumedRecord } from '@lograft/client/node';

export interface PartitionLog {
  readonly startOffset: number;
  readonly endOffset: number;
  fetch(
    offset: number,
  ): Promise<{ readonly records: readonly ConsumedRecord[]; readonly nextOffset: number }>;
}

/**
 * The offset from which a partition holds `count` wanted records, or all that it has. Compaction leaves gaps, so
 * it cannot be had by subtraction: stretches that double in length are read, from the end backwards.
 */
export async function offsetOfLast(
  log: PartitionLog,
  count: number,
  isWanted: (record: ConsumedRecord) => boolean,
): Promise<number> {
  let missing = count;
  let oldest = log.endOffset;
  for (let end = log.endOffset, length = count; end > log.startOffset && missing > 0; length *= 2) {
    const start = Math.max(log.startOffset, end - length);
    let found: number[] = [];
    for (let offset = start; offset < end;) {
      const { records, nextOffset } = await log.fetch(offset);
      for (const record of records) if (record.offset < end && isWanted(record)) found.push(record.offset);
      if (found.length > 2 * missing) found = found.slice(-missing);
      // The log has become shorter since its end was listed.
      if (nextOffset <= offset) break;
      offset = nextOffset;
    }
    found = found.slice(-missing);
    oldest = found[0] ?? oldest;
    missing -= found.length;
    end = start;
  }
  return oldest;
}
