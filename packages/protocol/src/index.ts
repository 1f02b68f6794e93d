export { BufferPool, Lease, type LeasedChunks } from './buffer-pool.ts';
export { crc32c } from './crc32c.ts';
export { readInt64, writeInt64 } from './int64.ts';
export * from './records/index.ts';
