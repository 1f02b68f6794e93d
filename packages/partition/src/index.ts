export { admitBatch } from './admission.ts';
export * from './partition.ts';
export { appendedAs, ProducerState } from './producer-state.ts';
export { type Target, waitForAll, waitForAny } from './waiting.ts';
export { Watermark } from './watermark.ts';
