// Where a log starts, and what is remembered of the batches before that. A log with no such file starts at 0.
//
// Segments are deleted only after this file has stopped counting them, so a crash leaves leftovers, never a hole.
import { bytes, int32, int64, Schema, structs } from '@lograft/protocol';
import { offsetInName } from './file-names.ts';
import type { EpochStart } from './leader-epochs.ts';
import { type FileFormat, readSealedFile, writeSealedFile } from './sealed-file.ts';
import type { SegmentHome } from './segment.ts';

const FORMAT: FileFormat = { magic: 'LGBD', version: 1, isDoubled: true };
const NAME = 'bounds';
/** While this exists, the log is empty within these bounds, whatever its other files hold. */
const RESTART_NAME = 'bounds.restart';

const schema = new Schema({
  baseOffset: int64,
  startOffset: int64,
  gapsEndOffset: int64,
  epochs: structs({ epoch: int32, startOffset: int64 }),
  snapshot: bytes,
});

/** What the batches below some offset have left behind. */
export interface LogHistory {
  readonly epochs: readonly EpochStart[];
  /** Of the derived state. Empty if there is none. */
  readonly snapshot: Buffer;
}

/** Its history is that of the batches that lie wholly below the start. */
export interface LogBounds extends LogHistory {
  /** Of the first segment that counts. */
  readonly baseOffset: number;
  /** It may lie inside that segment, and inside a batch. */
  readonly startOffset: number;
  /** Compaction may have removed batches below this. Above it, a gap in the offsets is damage. */
  readonly gapsEndOffset: number;
}

export const FIRST_BOUNDS: LogBounds = {
  baseOffset: 0,
  startOffset: 0,
  gapsEndOffset: 0,
  epochs: [],
  snapshot: Buffer.alloc(0),
};

export function writeBounds(home: SegmentHome, bounds: LogBounds): Promise<void> {
  return write(home, NAME, bounds);
}

/** Once this resolves, the next recovery finds the log empty. */
export function writeRestart(home: SegmentHome, bounds: LogBounds): Promise<void> {
  return write(home, RESTART_NAME, bounds);
}

/** Finishes a restart first, if one was begun. Gives the names that are then in the directory too. */
export async function recoverBounds(home: SegmentHome): Promise<{ bounds: LogBounds; names: string[] }> {
  const { disk, directory } = home;
  let names = await disk.list(directory);
  if (names.includes(RESTART_NAME)) {
    // Before anything is deleted on its word: a later release may mean something else by it.
    await readSealedFile(disk, `${directory}/${RESTART_NAME}`, FORMAT);
    await finishRestart(home, names);
    names = await disk.list(directory);
  }
  const body = names.includes(NAME) ? await readSealedFile(disk, `${directory}/${NAME}`, FORMAT) : undefined;
  return { bounds: body === undefined ? FIRST_BOUNDS : schema.decode(body), names };
}

/** Needs no free space. */
async function finishRestart({ disk, directory }: SegmentHome, names: readonly string[]): Promise<void> {
  // A process that was killed may have left the decision itself unsynced.
  await disk.syncDirectory(directory);
  for (const name of names) if (offsetInName(name) !== undefined) await disk.remove(`${directory}/${name}`);
  await disk.syncDirectory(directory);
  await disk.rename(`${directory}/${RESTART_NAME}`, `${directory}/${NAME}`);
  await disk.syncDirectory(directory);
}

async function write({ disk, directory }: SegmentHome, name: string, bounds: LogBounds): Promise<void> {
  try {
    await writeSealedFile(disk, `${directory}/${name}`, FORMAT, schema.encode(bounds));
  } catch (error) {
    await disk.remove(`${directory}/${name}.tmp`);
    throw error;
  }
}
