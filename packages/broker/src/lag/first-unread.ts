import type { Work } from '@lograft/host';
import { OUT_OF_RANGE, type Partition, type StableRead } from '@lograft/partition';
import {
  type BatchHeader,
  findRecordAtOrAfter,
  readBatchHeader,
  RecordError,
  type Refusal,
  refusal,
} from '@lograft/protocol';

/** Most searches end in the first batch. A run of markers and aborted batches is then read in larger steps. */
const STEP_BYTES = 256 * 1024;
const MAX_STEPS = 32;
const TOO_FAR = refusal('OFFSET_NOT_AVAILABLE', 'No record was found near the offset.');

export interface FirstUnread {
  readonly ok: true;
  /** -1 if there is none. */
  readonly offset: number;
  /** -1 if there is none, or its producer gave it no time. */
  readonly timestamp: number;
}

const NONE: FirstUnread = { ok: true, offset: -1, timestamp: -1 };

/**
 * The next record that a consumer at `fromOffset` would be given. Markers and aborted records do not count: most
 * clients commit no offset past them, so one that has read everything would seem to fall ever further behind.
 */
export async function findFirstUnread(
  work: Work,
  partition: Partition,
  fromOffset: number,
): Promise<FirstUnread | Refusal> {
  let offset = fromOffset;
  for (let step = 0; step < MAX_STEPS; step++) {
    offset = Math.max(offset, partition.startOffset);
    if (offset >= partition.highWatermark.offset) return NONE;
    const range = { offset, maxBytes: step === 0 ? 1 : STEP_BYTES, atLeastOne: true };
    const isStable = offset < partition.lastStableOffset.offset;
    const read = await (isStable ? partition.readStable(range) : partition.read(range));
    // Retention has overtaken the search.
    if (read === OUT_OF_RANGE) continue;
    if (!read.ok) return read;
    const { chunks, endOffset } = read.batches;
    try {
      const found = await search(work, chunks, offset, (read as Partial<StableRead>).aborted ?? []);
      if (found !== undefined) return { ok: true, ...found };
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      return refusal('CORRUPT_MESSAGE', error.message);
    } finally {
      read.batches.release();
    }
    offset = Math.max(offset, endOffset);
  }
  return TOO_FAR;
}

async function search(
  work: Work,
  chunks: readonly Buffer[],
  offset: number,
  aborted: StableRead['aborted'],
): Promise<{ offset: number; timestamp: number } | undefined> {
  const isAborted = ({ isTransactional, producerId, baseOffset }: BatchHeader): boolean =>
    isTransactional &&
    aborted.some(
      (each) =>
        each.producerId === producerId && each.firstOffset <= baseOffset && baseOffset < each.markerOffset,
    );
  let bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  while (bytes.length > 0) {
    const header = readBatchHeader(bytes);
    if (!header.isControl && !isAborted(header)) {
      const found = await findRecordAtOrAfter(work, bytes.subarray(0, header.sizeBytes), -Infinity, offset);
      if (found !== undefined) return found;
    }
    bytes = bytes.subarray(header.sizeBytes);
  }
  return undefined;
}
