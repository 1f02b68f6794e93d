// The control batch that ends a transaction in a partition. It holds one uncompressed record:
//
//     key: version (int16), type (int16)        value: version (int16), coordinator epoch (int32)
import { buildBatch } from './batch-builder.ts';
import { BATCH_HEADER_BYTES, type BatchHeader, stampControl } from './batch-header.ts';
import { RecordCursor } from './record-cursor.ts';
import { RecordError } from './record-error.ts';

const KEY_BYTES = 4;
const VALUE_BYTES = 6;
const VERSION_BYTES = 2;
const ABORT = 0;
const COMMIT = 1;

export interface Marker {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly coordinatorEpoch: number;
  readonly isCommit: boolean;
}

/** One whole batch at offset 0. */
export function buildMarker(marker: Marker, timestamp: number): Buffer {
  const key = Buffer.alloc(KEY_BYTES);
  key.writeInt16BE(marker.isCommit ? COMMIT : ABORT, VERSION_BYTES);
  const value = Buffer.alloc(VALUE_BYTES);
  value.writeInt32BE(marker.coordinatorEpoch, VERSION_BYTES);
  const { producerId, producerEpoch } = marker;
  const batch = buildBatch([{ key, value, timestamp }], { producerId, producerEpoch, isTransactional: true });
  stampControl(batch);
  return batch;
}

/**
 * Of the whole batch at `position`. Undefined for any but a marker: data, another kind of control batch, one
 * that is malformed, or a marker that compaction has emptied.
 */
export function readMarker(bytes: Buffer, header: BatchHeader, position = 0): Marker | undefined {
  if (!header.isControl || header.recordCount !== 1 || header.codecId !== 0) return undefined;
  const record = new RecordCursor(
    bytes.subarray(position + BATCH_HEADER_BYTES, position + header.sizeBytes),
    1,
  );
  try {
    record.next();
  } catch (error) {
    if (error instanceof RecordError) return undefined;
    throw error;
  }
  const [key, value] = [record.key(), record.value()];
  if (key === null || key.length < KEY_BYTES || value === null || value.length < VALUE_BYTES)
    return undefined;
  const type = key.readInt16BE(VERSION_BYTES);
  if (type !== COMMIT && type !== ABORT) return undefined;
  const { producerId, producerEpoch } = header;
  return {
    producerId,
    producerEpoch,
    coordinatorEpoch: value.readInt32BE(VERSION_BYTES),
    isCommit: type === COMMIT,
  };
}
