import type { Work } from '@lograft/host';
import type { BatchHeader } from './batch-header.ts';
import { recordBytesOf } from './compression.ts';
import { discard } from './discard.ts';
import { InflatingJob } from './inflating-job.ts';
import { NO_TIMESTAMP } from './record.ts';
import { clampTimestamp, RecordCursor } from './record-cursor.ts';
import { RecordError, type RecordRefusal } from './record-error.ts';

interface Acceptance {
  readonly ok: true;
  /** Of the records that have a timestamp. Infinity if none has. */
  readonly minTimestamp: number;
  /** At least -1, which stands for none. */
  readonly maxTimestamp: number;
  readonly hasNullKey: boolean;
}

export type RecordsVerdict = Acceptance | RecordRefusal;

export const checkJob = new InflatingJob('check-records', check);

/**
 * Checks the records of one produced batch, whose size and CRC the caller has checked. The answer is
 * synchronous unless the batch inflates to a lot; until it settles, the caller leaves the batch alone.
 */
export function checkRecords(
  work: Work,
  batch: Buffer,
  header: BatchHeader,
  maxInflatedBytes: number,
): RecordsVerdict | Promise<RecordsVerdict> {
  return checkJob.start(work, batch, header, maxInflatedBytes, undefined);
}

function check(batch: Buffer, header: BatchHeader, maxBytes: number): Acceptance {
  const { baseTimestamp, recordCount } = header;
  const offsetCount = header.lastOffset - header.baseOffset + 1;
  if (recordCount <= 0 || recordCount !== offsetCount) {
    throw new RecordError(
      'INVALID_RECORD',
      `The batch declares ${recordCount} records and ${offsetCount} offsets.`,
    );
  }
  const cursor = new RecordCursor(recordBytesOf(batch, header, maxBytes, true), recordCount);
  let minTimestamp = Infinity;
  let maxTimestamp = NO_TIMESTAMP;
  let hasNullKey = false;
  while (cursor.next()) {
    if (cursor.offsetDelta !== cursor.index) throw cursor.malformed(`the offset delta ${cursor.offsetDelta}`);
    const timestamp = baseTimestamp + cursor.timestampDelta;
    if (timestamp > maxTimestamp) maxTimestamp = timestamp;
    if (timestamp < minTimestamp && timestamp !== NO_TIMESTAMP) minTimestamp = timestamp;
    if (cursor.keyBytes < 0) hasNullKey = true;
  }
  discard(cursor.bytes);
  return {
    ok: true,
    minTimestamp: minTimestamp === Infinity ? Infinity : clampTimestamp(minTimestamp),
    maxTimestamp: clampTimestamp(maxTimestamp),
    hasNullKey,
  };
}
