export {
  BATCH_HEADER_BYTES,
  batchCrc,
  type BatchHeader,
  readBatchHeader,
  stampPosition,
  stampTime,
} from './batch-header.ts';
