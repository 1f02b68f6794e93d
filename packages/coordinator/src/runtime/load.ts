import { type Clock, sleep } from '@lograft/host';
import type { Partition } from '@lograft/partition';
import { type Marker, readBatchHeader, readMarker, readRecords, type Refusal } from '@lograft/protocol';
import type { EncodedRecord } from './record-type.ts';

const READ_BYTES = 1024 * 1024;
const REREAD_PAUSE_MS = 10;

export interface LogVisitor {
  /** `producerId` is given if the record is in a transaction. The record's bytes are only lent. */
  onRecord(record: EncodedRecord, offset: number, producerId: bigint | undefined): void;
  onMarker(marker: Marker): void;
}

/**
 * Hands over every record of the log. A new leader's high watermark may lag behind what the last one had
 * acknowledged, so this first waits for it to reach the log's end.
 */
export async function loadLog(
  clock: Clock,
  partition: Partition,
  visitor: LogVisitor,
): Promise<Refusal | undefined> {
  const { endOffset } = partition;
  const failure = await new Promise<Refusal | undefined>((resolve) => {
    partition.highWatermark.whenReached(endOffset, resolve);
  });
  if (failure !== undefined) return failure;

  for (let offset = partition.startOffset; offset < endOffset;) {
    const read = await partition.read({ offset, maxBytes: READ_BYTES, atLeastOne: true });
    if (!read.ok) return read;
    let bytes = Buffer.concat(read.batches.chunks);
    read.batches.release();
    // The read met a segment that compaction was replacing.
    if (bytes.length === 0) await sleep(clock, REREAD_PAUSE_MS);
    while (bytes.length > 0) {
      const header = readBatchHeader(bytes);
      const marker = readMarker(bytes, header);
      if (marker !== undefined) visitor.onMarker(marker);
      const producerId = header.isTransactional ? header.producerId : undefined;
      for (const record of header.isControl ? [] : readRecords(bytes.subarray(0, header.sizeBytes))) {
        const { key, value } = record;
        if (key !== null && record.offset >= offset)
          visitor.onRecord({ key, value }, record.offset, producerId);
      }
      offset = header.lastOffset + 1;
      bytes = bytes.subarray(header.sizeBytes);
    }
    // A read from the tail cache would give the node's other work no turn.
    await new Promise<void>((resolve) => clock.endOfTurn(resolve));
  }
  return undefined;
}
