// Replacing this file is the one step that commits a flush or a compaction. A start removes whatever it does not name.
import type { Disk } from '@lograft/host';
import { array, int64, type ReadStruct, Schema, structs } from '@lograft/protocol';
import { DamagedFileError, readSealedFile, writeSealedFile } from '@lograft/storage';
import { checkpointPath, parseLogName } from './file-names.ts';

const FORMAT = { magic: 'LGBC', version: 1, isDoubled: true };
const schema = new Schema({
  /** The journal before this position is no longer needed. */
  mark: int64,
  logs: structs({ id: int64, sizeBytes: int64 }),
  fenced: array(int64),
  doubtedBelow: int64,
  reclaimedBytes: int64,
});

export type Checkpoint = ReadStruct<typeof schema.fields>;

export function writeCheckpoint(
  disk: Pick<Disk, 'open' | 'rename' | 'syncDirectory'>,
  directory: string,
  checkpoint: Checkpoint,
): Promise<void> {
  const doubtedBelow = Math.min(checkpoint.doubtedBelow, Number.MAX_SAFE_INTEGER);
  return writeSealedFile(
    disk,
    checkpointPath(directory),
    FORMAT,
    schema.encode({ ...checkpoint, doubtedBelow }),
  );
}

/** Undefined if it is missing or damaged. */
export async function readCheckpoint(
  disk: Pick<Disk, 'open'>,
  directory: string,
): Promise<Checkpoint | undefined> {
  try {
    const body = await readSealedFile(disk, checkpointPath(directory), FORMAT);
    const checkpoint = body && schema.decode(body);
    return checkpoint && isPlausible(checkpoint) ? checkpoint : undefined;
  } catch (error) {
    if (error instanceof DamagedFileError) return undefined;
    throw error;
  }
}

/** Keeps the entry logs among these files, each as far as its oldest index, which a later one may never have replaced. */
export function salvagingCheckpoint(names: readonly string[], mark: number): Checkpoint {
  const sizes = new Map<number, number>();
  for (const log of names.map(parseLogName)) {
    if (log?.sizeBytes !== undefined)
      sizes.set(log.id, Math.min(log.sizeBytes, sizes.get(log.id) ?? Infinity));
  }
  const logs = [...sizes].map(([id, sizeBytes]) => ({ id, sizeBytes }));
  return { mark, logs, fenced: [], doubtedBelow: 0, reclaimedBytes: 0 };
}

function isPlausible({ mark, logs, reclaimedBytes }: Checkpoint): boolean {
  const counts = [mark, reclaimedBytes, ...logs.flatMap(({ id, sizeBytes }) => [id, sizeBytes])];
  return counts.every((count) => count >= 0 && count < Number.MAX_SAFE_INTEGER / 2);
}
