// A recovery point: all that is known of a log up to one offset, written only once the log is synced that far.
//
// The body is 64-bit integers: the cleaned offset, the number of segments, the fields of each, the number of epochs,
// and each epoch with its start offset. The snapshot of the derived state fills the rest.
import { BATCH_HEADER_BYTES, readInt64, writeInt64 } from '@lograft/protocol';
import { emptyExtent } from './extent.ts';
import { offsetsNamed, pathAt } from './file-names.ts';
import type { EpochStart } from './leader-epochs.ts';
import { DamagedFileError, type FileFormat, readSealedFile, writeSealedFile } from './sealed-file.ts';
import type { SegmentHome, SegmentSummary } from './segment.ts';

const FORMAT: FileFormat = { magic: 'LGCP', version: 1 };
/** The older ones spare a truncation from replaying the whole log. */
const KEPT_CHECKPOINTS = 3;
const MAX_EPOCH = 2 ** 31 - 1;

/** In the order of the file, after the base offset and the index interval. */
const EXTENT_FIELDS = [
  'endOffset',
  'sizeBytes',
  'skippedOffsets',
  'firstTimestamp',
  'maxTimestamp',
  'maxTimestampOffset',
  'offsetEntryCount',
  'lastIndexedPosition',
  'timeEntryCount',
  'lastIndexedTimestamp',
  'deleteHorizonMs',
  'deleteHorizonOffset',
] as const;

export interface Checkpoint {
  readonly offset: number;
  readonly cleanedOffset: number;
  /** The last may have grown since. */
  readonly segments: readonly SegmentSummary[];
  readonly epochs: readonly EpochStart[];
  readonly snapshot: Buffer;
}

export async function writeCheckpoint(home: SegmentHome, checkpoint: Checkpoint): Promise<void> {
  const { disk, directory } = home;
  const older = offsetsNamed(await disk.list(directory), '.checkpoint').filter(
    (offset) => offset !== checkpoint.offset,
  );
  for (const offset of older.slice(0, 1 - KEPT_CHECKPOINTS)) {
    await disk.remove(pathAt(directory, offset, '.checkpoint'));
  }
  await rewriteCheckpoint(home, checkpoint);
}

/** Leaves the others alone. */
export async function rewriteCheckpoint(
  { disk, directory }: SegmentHome,
  checkpoint: Checkpoint,
): Promise<void> {
  try {
    await writeSealedFile(
      disk,
      pathAt(directory, checkpoint.offset, '.checkpoint'),
      FORMAT,
      encode(checkpoint),
    );
  } catch (error) {
    await disk.remove(pathAt(directory, checkpoint.offset, '.checkpoint.tmp'));
    throw error;
  }
}

/** Durably removes those that were taken before the log was cleaned up to the offset. */
export async function removeCheckpointsDirtyBelow(home: SegmentHome, cleanedOffset: number): Promise<void> {
  const { disk, directory } = home;
  for (const offset of offsetsNamed(await disk.list(directory), '.checkpoint')) {
    const checkpoint = await readCheckpoint(home, offset);
    if (checkpoint !== undefined && checkpoint.cleanedOffset < cleanedOffset)
      await disk.remove(pathAt(directory, offset, '.checkpoint'));
  }
  await disk.syncDirectory(directory);
}

/** Undefined if it is damaged. */
export async function readCheckpoint(home: SegmentHome, offset: number): Promise<Checkpoint | undefined> {
  const path = pathAt(home.directory, offset, '.checkpoint');
  try {
    const body = await readSealedFile(home.disk, path, FORMAT);
    return body && decode(path, offset, body);
  } catch (error) {
    if (!(error instanceof DamagedFileError)) throw error;
    home.logger.warn({ path, cause: error.message }, 'Ignoring a damaged checkpoint');
    return undefined;
  }
}

export function encodeSummary(summary: SegmentSummary): Buffer {
  return packed(numbersOf(summary));
}

export function decodeSummary(path: string, body: Buffer): SegmentSummary {
  return new NumberReader(path, body).summary();
}

function encode({ cleanedOffset, segments, epochs, snapshot }: Checkpoint): Buffer {
  const numbers = [
    cleanedOffset,
    segments.length,
    ...segments.flatMap(numbersOf),
    epochs.length,
    ...epochs.flatMap(({ epoch, startOffset }) => [epoch, startOffset]),
  ];
  return Buffer.concat([packed(numbers), snapshot]);
}

function numbersOf({ extent, offsetIndexCrc, timeIndexCrc, untimedWallMs }: SegmentSummary): number[] {
  const fields = EXTENT_FIELDS.map((field) => extent[field]);
  return [
    extent.baseOffset,
    extent.indexIntervalBytes,
    ...fields,
    offsetIndexCrc,
    timeIndexCrc,
    untimedWallMs,
  ];
}

function packed(numbers: readonly number[]): Buffer {
  const bytes = Buffer.alloc(8 * numbers.length);
  numbers.forEach((value, index) => writeInt64(bytes, value, 8 * index));
  return bytes;
}

function decode(path: string, offset: number, body: Buffer): Checkpoint {
  const reader = new NumberReader(path, body);
  const cleanedOffset = reader.next();
  const segments = reader.list(() => reader.summary());
  const epochs = reader.list(() => ({ epoch: reader.next(), startOffset: reader.next() }));
  const checkpoint = { offset, cleanedOffset, segments, epochs, snapshot: body.subarray(reader.position) };
  if (!isPossible(checkpoint)) throw new DamagedFileError(path, 'no log has such segments and epochs');
  return checkpoint;
}

class NumberReader {
  position = 0;

  constructor(
    private readonly path: string,
    private readonly body: Buffer,
  ) {}

  next(): number {
    this.position += 8;
    if (this.position > this.body.length) throw new DamagedFileError(this.path, 'it is cut short');
    return readInt64(this.body, this.position - 8);
  }

  list<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    for (let count = this.next(); count > 0; count--) items.push(read());
    return items;
  }

  summary(): SegmentSummary {
    const extent = emptyExtent(this.next(), this.next());
    for (const field of EXTENT_FIELDS) extent[field] = this.next();
    return { extent, offsetIndexCrc: this.next(), timeIndexCrc: this.next(), untimedWallMs: this.next() };
  }
}

/** Buffers are sized and files are cut by these numbers, so a good checksum is not enough. */
function isPossible({ offset, cleanedOffset, segments, epochs }: Checkpoint): boolean {
  const extents = segments.map(({ extent }) => extent);
  return (
    isAscending([0, cleanedOffset, offset]) &&
    (extents.at(-1)?.endOffset ?? offset) === offset &&
    isAscending([
      0,
      ...extents.flatMap((each) => [each.baseOffset, each.maxTimestampOffset, each.endOffset]),
    ]) &&
    extents.every(
      ({ timeEntryCount, offsetEntryCount, lastIndexedPosition, sizeBytes }) =>
        isAscending([0, timeEntryCount, offsetEntryCount, lastIndexedPosition / BATCH_HEADER_BYTES]) &&
        lastIndexedPosition <= sizeBytes,
    ) &&
    isAscending([-1, ...epochs.map(({ epoch }) => epoch), MAX_EPOCH]) &&
    isAscending([0, ...epochs.map(({ startOffset }) => startOffset), offset])
  );
}

function isAscending(values: readonly number[]): boolean {
  return values.every((value, index) => value >= (values[index - 1] ?? value));
}
