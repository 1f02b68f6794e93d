import type { BatchHeader } from '@lograft/protocol';

/**
 * What a segment's batches add up to. It follows from their headers and the index interval alone, so appending,
 * recovering and rebuilding an index all arrive at the same entries.
 */
export interface Extent {
  readonly baseOffset: number;
  /** Fixed for the life of the segment, whatever becomes of the setting. */
  readonly indexIntervalBytes: number;
  endOffset: number;
  sizeBytes: number;
  /** Offsets that no batch holds. With none, each batch must start exactly where the last one ended. */
  skippedOffsets: number;
  /** The greatest timestamp of the first batch, from which the segment's age is measured. */
  firstTimestamp: number;
  maxTimestamp: number;
  maxTimestampOffset: number;
  offsetEntryCount: number;
  lastIndexedPosition: number;
  timeEntryCount: number;
  lastIndexedTimestamp: number;
  /** The earliest of the batches' delete horizons, or never, and the last offset of the first batch that has it. */
  deleteHorizonMs: number;
  deleteHorizonOffset: number;
}

export const NO_TIMESTAMP = -1;

export function emptyExtent(baseOffset: number, indexIntervalBytes: number): Extent {
  return {
    baseOffset,
    indexIntervalBytes,
    endOffset: baseOffset,
    sizeBytes: 0,
    skippedOffsets: 0,
    firstTimestamp: NO_TIMESTAMP,
    maxTimestamp: NO_TIMESTAMP,
    maxTimestampOffset: baseOffset,
    offsetEntryCount: 0,
    lastIndexedPosition: 0,
    timeEntryCount: 0,
    lastIndexedTimestamp: NO_TIMESTAMP,
    deleteHorizonMs: Number.MAX_SAFE_INTEGER,
    deleteHorizonOffset: baseOffset,
  };
}

/** Adds a batch, and says which indexes it earns an entry in, by Kafka's rule. */
export function extend(extent: Extent, header: BatchHeader): 'none' | 'offset' | 'both' {
  const position = extent.sizeBytes;
  if (position === 0) extent.firstTimestamp = header.maxTimestamp;
  if (header.maxTimestamp > extent.maxTimestamp) {
    extent.maxTimestamp = header.maxTimestamp;
    extent.maxTimestampOffset = header.lastOffset;
  }
  if (header.hasDeleteHorizon && header.baseTimestamp < extent.deleteHorizonMs) {
    extent.deleteHorizonMs = header.baseTimestamp;
    extent.deleteHorizonOffset = header.lastOffset;
  }
  extent.skippedOffsets += header.baseOffset - extent.endOffset;
  extent.endOffset = header.lastOffset + 1;
  extent.sizeBytes += header.sizeBytes;

  if (position - extent.lastIndexedPosition <= extent.indexIntervalBytes) return 'none';
  extent.lastIndexedPosition = position;
  extent.offsetEntryCount += 1;
  if (extent.maxTimestamp === extent.lastIndexedTimestamp) return 'offset';
  extent.lastIndexedTimestamp = extent.maxTimestamp;
  extent.timeEntryCount += 1;
  return 'both';
}
