export { admitBatch } from './admission.ts';
export { findOffset, type SearchableLog } from './find-offset.ts';
export { appendMarker } from './markers.ts';
export * from './partition.ts';
export { appendedAs } from './producer.ts';
export { ProducerState } from './producer-state.ts';
export { Proposals, type SendProposals } from './proposals.ts';
export { type Target, waitForAll, waitForAny } from './waiting.ts';
export { Watermark } from './watermark.ts';
