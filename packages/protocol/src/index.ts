export { BufferPool, Lease, type LeasedChunks } from './buffer-pool.ts';
export * from './connection/index.ts';
export { crc32c } from './crc32c.ts';
export * from './error-codes.ts';
export { readInt64, writeInt64 } from './int64.ts';
export * from './messages/index.ts';
export * from './records/index.ts';
export * from './sasl/index.ts';
export * from './schema/index.ts';
