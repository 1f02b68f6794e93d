import { type Clock, sleep } from '@lograft/host';
import type { Partition } from '@lograft/partition';
import { readBatchHeader, readRecords, type Refusal } from '@lograft/protocol';
import type { EncodedRecord } from './record-type.ts';

const READ_BYTES = 1024 * 1024;
const REREAD_PAUSE_MS = 10;

/**
 * Hands over every record of the log. A new leader's high watermark may lag behind what the last one had
 * acknowledged, so this first waits for it to reach the log's end. The records' bytes are only lent.
 */
export async function loadLog(
  clock: Clock,
  partition: Partition,
  onRecord: (record: EncodedRecord, offset: number) => void,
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
      const { sizeBytes, lastOffset } = readBatchHeader(bytes);
      for (const record of readRecords(bytes.subarray(0, sizeBytes))) {
        const { key, value } = record;
        if (key !== null && record.offset >= offset) onRecord({ key, value }, record.offset);
      }
      offset = lastOffset + 1;
      bytes = bytes.subarray(sizeBytes);
    }
    // A read from the tail cache would give the node's other work no turn.
    await new Promise<void>((resolve) => clock.endOfTurn(resolve));
  }
  return undefined;
}
