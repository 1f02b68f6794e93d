import { buildMarker, readBatchHeader, type Refusal, stampTime } from '@lograft/protocol';
import type { Appended, MarkerWrite, Partition } from './partition.ts';

/** Ends a producer's transaction in a partition. It has ended for good once the high watermark passes the marker. */
export function appendMarker(
  partition: Partition,
  marker: MarkerWrite,
  wallMs: number,
): Promise<Appended | Refusal> {
  const bytes = buildMarker(marker, wallMs);
  if (partition.config.timestampType === 'LogAppendTime') stampTime(bytes, wallMs, true);
  return partition.append({ ok: true, bytes, header: readBatchHeader(bytes), marker }, true);
}
