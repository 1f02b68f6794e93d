/** Reading stored batches. Unlike produced ones they may be empty, or have gaps that compaction left. */
import type { Work } from '@lograft/host';
import { type BatchHeader, readBatchHeader } from './batch-header.ts';
import { asBuffer } from './bytes.ts';
import { recordBytesOf } from './compression.ts';
import { InflatingJob } from './inflating-job.ts';
import type { BatchRecord } from './record.ts';
import { clampTimestamp, RecordCursor } from './record-cursor.ts';
import { RecordError, type RecordRefusal } from './record-error.ts';

/** A stored batch passed whatever limit held when it was produced, so this one is only a backstop. */
const MAX_STORED_INFLATED_BYTES = 1024 * 1024 * 1024;

export const inflateJob = new InflatingJob('inflate-records', (batch, header, maxBytes) => ({
  ok: true as const,
  bytes: recordBytesOf(batch, header, maxBytes) as Uint8Array,
}));

export const findJob = new InflatingJob(
  'find-record',
  (batch, header, maxBytes, from: { timestamp: number; offset: number }) => {
    const cursor = new RecordCursor(recordBytesOf(batch, header, maxBytes), header.recordCount);
    while (cursor.next()) {
      const timestamp = timestampAt(cursor, header);
      const offset = header.baseOffset + cursor.offsetDelta;
      if (timestamp >= from.timestamp && offset >= from.offset)
        return { ok: true as const, found: { offset, timestamp } };
    }
    return { ok: true as const, found: undefined };
  },
);

/** The records of one whole batch, inflated on this thread. Iterating throws `RecordError` at bad bytes. */
export function* readRecords(batch: Buffer): Generator<BatchRecord, void> {
  const header = readBatchHeader(batch);
  yield* decode(recordBytesOf(batch, header, MAX_STORED_INFLATED_BYTES), header);
}

/**
 * A cursor over one whole batch, at once unless it inflates to more than `maxInlineBytes`. Bad bytes raise
 * `RecordError`, here or from the cursor.
 */
export function openRecords(
  work: Work,
  batch: Buffer,
  header: BatchHeader,
  maxInflatedBytes = MAX_STORED_INFLATED_BYTES,
  maxInlineBytes?: number,
): RecordCursor | Promise<RecordCursor> {
  const open = (result: { ok: true; bytes: Uint8Array } | RecordRefusal): RecordCursor => {
    if (!result.ok) throw new RecordError(result.error, result.message);
    return new RecordCursor(asBuffer(result.bytes), header.recordCount);
  };
  const result = inflateJob.start(work, batch, header, maxInflatedBytes, undefined, maxInlineBytes);
  return result instanceof Promise ? result.then(open) : open(result);
}

/** The first such record in offset order: timestamps need not rise. Rejects with `RecordError` at bad bytes. */
export async function findRecordAtOrAfter(
  work: Work,
  batch: Buffer,
  timestamp: number,
  fromOffset = 0,
): Promise<{ offset: number; timestamp: number } | undefined> {
  const header = readBatchHeader(batch);
  if (header.maxTimestamp < timestamp) return undefined;
  const result = await findJob.start(work, batch, header, MAX_STORED_INFLATED_BYTES, {
    timestamp,
    offset: fromOffset,
  });
  if (!result.ok) throw new RecordError(result.error, result.message);
  return result.found;
}

function* decode(recordBytes: Buffer, header: BatchHeader): Generator<BatchRecord, void> {
  const cursor = new RecordCursor(recordBytes, header.recordCount);
  while (cursor.next()) {
    yield {
      offset: header.baseOffset + cursor.offsetDelta,
      timestamp: timestampAt(cursor, header),
      key: cursor.key(),
      value: cursor.value(),
      headers: cursor.headers(),
    };
  }
}

/** A broker stamps LogAppendTime on the header alone, and the records keep their producer's times. */
export function timestampAt(cursor: RecordCursor, header: BatchHeader): number {
  return header.hasLogAppendTime
    ? header.maxTimestamp
    : clampTimestamp(header.baseTimestamp + cursor.timestampDelta);
}
