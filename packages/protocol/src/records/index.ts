export { BatchBuilder, buildBatch, compressBatch } from './batch-builder.ts';
export { BatchFilter, emptied, withoutTransaction } from './batch-filter.ts';
export {
  BATCH_HEADER_BYTES,
  batchCrc,
  type BatchEnvelope,
  type BatchHeader,
  isTransactionalBatch,
  readBatchEnvelope,
  readBatchHeader,
  stampPosition,
  stampProducer,
  stampTime,
} from './batch-header.ts';
export { checkRecords, type RecordsVerdict } from './check-records.ts';
export { type Codec, codecOf, CODECS } from './compression.ts';
export { buildMarker, type Marker, readMarker } from './marker.ts';
export { findRecordAtOrAfter, openRecords, readRecords, timestampAt } from './read-records.ts';
export type { BatchRecord, NewRecord, RecordHeader } from './record.ts';
export type { RecordCursor } from './record-cursor.ts';
export { RecordError } from './record-error.ts';
export { recordJobs } from './record-jobs.ts';
