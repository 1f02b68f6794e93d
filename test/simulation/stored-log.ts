// A replica's log as its files hold it, read behind the back of any process.
import type { Machine } from '@lograft/faults';
import {
  BATCH_HEADER_BYTES,
  type BatchHeader,
  type NewRecord,
  readBatchHeader,
  readMarker,
  readRecords,
} from '@lograft/protocol';

export interface Batch {
  readonly header: BatchHeader;
  readonly bytes: Buffer;
}

export interface StoredBatch extends Batch {
  readonly path: string;
  readonly position: number;
}

/** Batches laid end to end, up to the first that is not whole. */
export function* batchesIn(bytes: Buffer): Generator<Batch & { position: number }> {
  for (let position = 0; position + BATCH_HEADER_BYTES <= bytes.length;) {
    const header = readBatchHeader(bytes, position);
    const end = position + header.sizeBytes;
    if (header.sizeBytes < BATCH_HEADER_BYTES || end > bytes.length) return;
    yield { header, bytes: bytes.subarray(position, end), position };
    position = end;
  }
}

export function storedBatches({ disk }: Machine, directory: string): StoredBatch[] {
  const names = disk.exists(directory) ? disk.list(directory) : [];
  return names
    .filter((name) => name.endsWith('.log'))
    .flatMap((name) => {
      const path = `${directory}/${name}`;
      return Array.from(batchesIn(disk.read(path)), (batch) => ({ ...batch, path }));
    });
}

/** The record that a text stands for. `k=...` has the key `k`, and `k!...` is a tombstone for it. */
export function recordOf(text: string): Omit<NewRecord, 'timestamp'> {
  const [, name, kind] = /^(\w+)([=!])/.exec(text) ?? [];
  const [key, value] = [name === undefined ? null : Buffer.from(name), Buffer.from(text)];
  return kind === '!' ? { key, value: null, headers: [{ key: 'text', value }] } : { key, value };
}

export function textOf({ value, headers }: NewRecord): string {
  return String(value ?? headers?.[0]?.value);
}

export function recordsIn(batches: Iterable<Batch>): { offset: number; value: string }[] {
  return [...batches].flatMap((batch) =>
    Array.from(readRecords(batch.bytes), (record) => ({
      offset: record.offset,
      value: markerIn(batch) ?? textOf(record),
    })),
  );
}

export function markerIn({ bytes, header }: Batch): 'commit' | 'abort' | undefined {
  const marker = readMarker(bytes, header);
  return marker && (marker.isCommit ? 'commit' : 'abort');
}

/** What Java's consumer shows of one fetch. It takes a listed transaction to go on until its abort marker. */
export function visibleAmong(
  batches: readonly Batch[],
  aborted: readonly { producerId: bigint; firstOffset: number }[],
): Batch[] {
  const ahead = new Set(aborted);
  const aborting = new Set<bigint>();
  return batches.filter((batch) => {
    const { producerId, lastOffset, isControl, isTransactional } = batch.header;
    for (const each of ahead)
      if (each.firstOffset <= lastOffset && ahead.delete(each)) aborting.add(each.producerId);
    if (markerIn(batch) === 'abort') aborting.delete(producerId);
    return !isControl && !(isTransactional && aborting.has(producerId));
  });
}
