export { admitBatch } from './admission.ts';
export { appendMarker, markerBatch } from './markers.ts';
export * from './partition.ts';
export { appendedAs } from './producer.ts';
export { ProducerState } from './producer-state.ts';
export { type Target, waitForAll, waitForAny } from './waiting.ts';
export { Watermark } from './watermark.ts';
