export { bisect } from './bisect.ts';
export type { Cleanable } from './compaction/cleanable.ts';
export { LogCleaner } from './compaction/log-cleaner.ts';
export { Interruption, Pacer } from './compaction/pacer.ts';
export { CorruptLogError, isDiskFull, LogClosedError } from './errors.ts';
export { baseOffsetOf, inspectOffsetIndex, inspectSegment, inspectTimeIndex } from './inspect.ts';
export { Limiter } from './limiter.ts';
export type { LogHistory } from './log-bounds.ts';
export { greatestTimestampIn } from './time-search.ts';
export { LogDisk, SharedFile } from './log-disk.ts';
export { LogStore } from './log-store.ts';
export { Log } from './log.ts';
export {
  DamagedFileError,
  readSealedFile,
  readWholeFile,
  seal,
  unseal,
  writeSealedFile,
} from './sealed-file.ts';
export type { SpaceReserve } from './space-reserve.ts';
export { syncPath } from './sync-path.ts';
export type {
  AbortedTransaction,
  DerivedState,
  FindInBatch,
  LogId,
  LogSlice,
  TimestampMatch,
} from './types.ts';
