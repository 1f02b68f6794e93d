// Going through a segment's headers, and checking the fields that no CRC covers.
import type { BatchEnvelope, BatchHeader } from '@lograft/protocol';
import { BatchCursor } from './batch-cursor.ts';
import { CorruptLogError } from './errors.ts';
import type { OffsetIndexEntry } from './index-entries.ts';
import type { LeaderEpochs } from './leader-epochs.ts';
import type { Segment } from './segment.ts';

export interface Located {
  readonly segment: Segment;
  readonly header: BatchHeader;
  readonly cursor: BatchCursor;
}

/** The headers from an index entry to the end of the segment. */
export async function* walk(
  segment: Segment,
  epochs: LeaderEpochs,
  entry: OffsetIndexEntry | undefined,
  windowBytes: number,
): AsyncGenerator<Located> {
  const { file, extent } = segment;
  const cursor = new BatchCursor(file, entry?.position ?? 0, extent.sizeBytes, windowBytes);
  let offset = extent.baseOffset;
  while (!cursor.isAtEnd) {
    const header = await cursor.header();
    // An entry tells where its batch ends, and not where the one before it did.
    if (cursor.position === entry?.position) {
      offset = header?.lastOffset === entry.offset ? header.baseOffset : Infinity;
    }
    if (header === undefined || !belongs(header, segment, epochs, offset)) {
      throw badHeader(segment, cursor.position, offset === Infinity ? extent.baseOffset : offset);
    }
    yield { segment, header, cursor };
    offset = header.lastOffset + 1;
    cursor.skip(header);
  }
}

/** Whether the batch can follow one that ended at the offset. */
export function belongs(
  header: BatchEnvelope,
  { extent }: Segment,
  epochs: LeaderEpochs,
  offset: number,
): boolean {
  return (
    (extent.skippedOffsets === 0 ? header.baseOffset === offset : header.baseOffset >= offset) &&
    header.lastOffset >= header.baseOffset &&
    header.lastOffset < extent.endOffset &&
    header.leaderEpoch === epochs.epochAt(header.baseOffset)
  );
}

/** Among gaps, the damaged base offset may be that of a batch which has passed, so all of the segment is in doubt. */
export function badHeader({ file, extent }: Segment, position: number, offset: number): CorruptLogError {
  const cause = 'no batch with the expected offset and leader epoch starts there';
  return new CorruptLogError(
    file.path,
    position,
    extent.skippedOffsets === 0 ? offset : extent.baseOffset,
    cause,
  );
}

export function badCrc({ file }: Segment, position: number, offset: number): CorruptLogError {
  return new CorruptLogError(file.path, position, offset, 'the CRC of the batch there is wrong');
}

export function badRecords({ file }: Segment, position: number, offset: number): CorruptLogError {
  return new CorruptLogError(file.path, position, offset, 'its records cannot be read');
}
