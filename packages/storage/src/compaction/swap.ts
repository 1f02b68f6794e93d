// Putting a cleaned segment in the place of those that it was made from.
//
// The `*.cleaned` files are durable first. Then a `.swap` file that describes them is written, and that is the
// decision: without it recovery deletes them, and with it recovery does what a running log does, `finishSwap`.
// Each step of that may be repeated, and none needs free space.
import { DiskError } from '@lograft/host';
import { decodeSummary, encodeSummary, readCheckpoint, rewriteCheckpoint } from '../checkpoint.ts';
import { offsetsNamed, pathAt, SEGMENT_SUFFIXES } from '../file-names.ts';
import { type FileFormat, readSealedFile, writeSealedFile } from '../sealed-file.ts';
import type { SegmentHome, SegmentSummary } from '../segment.ts';

const FORMAT: FileFormat = { magic: 'LGSW', version: 1, isDoubled: true };

/** If this fails and the disk is not given up on, nothing was decided. */
export async function decideSwap({ disk, directory }: SegmentHome, cleaned: SegmentSummary): Promise<void> {
  const path = pathAt(directory, cleaned.extent.baseOffset, '.swap');
  try {
    await writeSealedFile(disk, path, FORMAT, encodeSummary(cleaned));
  } catch (error) {
    const mayExist = await disk.size(path).then(
      (sizeBytes) => sizeBytes !== undefined,
      () => true,
    );
    if (mayExist) disk.fail(error);
    else await disk.remove(`${path}.tmp`);
    throw error;
  }
}

export async function finishSwap(home: SegmentHome, cleaned: SegmentSummary): Promise<void> {
  const { disk, directory } = home;
  const { baseOffset, endOffset } = cleaned.extent;
  const names = await disk.list(directory);
  for (const suffix of SEGMENT_SUFFIXES) {
    if (offsetsNamed(names, `${suffix}.cleaned`).includes(baseOffset)) {
      await disk.rename(
        pathAt(directory, baseOffset, `${suffix}.cleaned`),
        pathAt(directory, baseOffset, suffix),
      );
    }
    for (const offset of offsetsNamed(names, suffix)) {
      if (offset > baseOffset && offset < endOffset) await disk.remove(pathAt(directory, offset, suffix));
    }
  }
  for (const offset of offsetsNamed(names, '.checkpoint')) {
    if (offset <= baseOffset || (offset >= endOffset && (await amendCheckpoint(home, offset, cleaned))))
      continue;
    await disk.remove(pathAt(directory, offset, '.checkpoint'));
  }
  await disk.syncDirectory(directory);
  await disk.remove(pathAt(directory, baseOffset, '.swap'));
  // Were it to come back, it would claim the unfinished files of a later round.
  await disk.syncDirectory(directory);
}

/** Gives the names that are in the directory afterwards. */
export async function recoverSwap(home: SegmentHome, names: string[]): Promise<string[]> {
  const { disk, directory } = home;
  const [baseOffset] = offsetsNamed(names, '.swap');
  if (baseOffset === undefined) return names;
  // A process that was killed may have left the decision itself unsynced.
  await disk.syncDirectory(directory);
  const path = pathAt(directory, baseOffset, '.swap');
  const body = await readSealedFile(disk, path, FORMAT);
  if (body !== undefined) await finishSwap(home, decodeSummary(path, body));
  return disk.list(directory);
}

/** False if it cannot be made true. Recovery then goes by an older one, or reads the whole log. */
async function amendCheckpoint(home: SegmentHome, offset: number, cleaned: SegmentSummary): Promise<boolean> {
  const { baseOffset, endOffset } = cleaned.extent;
  try {
    const checkpoint = await readCheckpoint(home, offset);
    if (checkpoint === undefined) return false;
    const segments = [
      ...checkpoint.segments.filter(({ extent }) => extent.baseOffset < baseOffset),
      cleaned,
      ...checkpoint.segments.filter(({ extent }) => extent.baseOffset >= endOffset),
    ];
    await rewriteCheckpoint(home, { ...checkpoint, segments });
    return true;
  } catch (error) {
    home.disk.throwIfFailed();
    if (!(error instanceof DiskError)) throw error;
    home.logger.warn({ directory: home.directory, cause: error.message }, 'Could not write a checkpoint');
    return false;
  }
}
