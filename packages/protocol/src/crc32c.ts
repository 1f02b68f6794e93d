// Pinned to 1.10.6, which does 20 GB/s on x86-64. The build of 1.10.8 calls a function for every 8 bytes, and does 5.
export { crc32c } from '@node-rs/crc32';
