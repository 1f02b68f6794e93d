import type { TopicConfig } from '@lograft/metadata';
import { buildMarker, readBatchHeader, type Refusal, stampTime } from '@lograft/protocol';
import type { AdmittedBatch, Appended, MarkerWrite, Partition } from './partition.ts';

export function markerBatch(marker: MarkerWrite, config: TopicConfig, wallMs: number): AdmittedBatch {
  const bytes = buildMarker(marker, wallMs);
  if (config.timestampType === 'LogAppendTime') stampTime(bytes, wallMs, true);
  return { ok: true, bytes, header: readBatchHeader(bytes), marker };
}

/** Ends a producer's transaction in a partition. It has ended for good once the high watermark passes the marker. */
export function appendMarker(
  partition: Partition,
  marker: MarkerWrite,
  wallMs: number,
): Promise<Appended | Refusal> {
  return partition.append(markerBatch(marker, partition.config, wallMs), true);
}
