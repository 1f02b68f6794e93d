// Says whose data a partition directory holds, since a topic's name can be used again, and a replica can leave and return.
import { DiskError } from '@lograft/host';
import type { LogDisk } from './log-disk.ts';
import { DamagedFileError, type FileFormat, readSealedFile, seal } from './sealed-file.ts';
import type { LogId } from './types.ts';

type Identity = Pick<LogId, 'topicId' | 'arrivalEpoch'>;

const FORMAT: FileFormat = { magic: 'LGID', version: 1, isDoubled: true };

export function isSameLog(a: Identity | undefined, b: Identity): boolean {
  return a?.topicId === b.topicId && (a.arrivalEpoch ?? 0) === (b.arrivalEpoch ?? 0);
}

export function topicIdPath(directory: string): string {
  return `${directory}/topic-id`;
}

/** Not synced, so that creating many partitions is quick. A log's first sync takes this file along. */
export function writeTopicId(
  disk: LogDisk,
  directory: string,
  { topicId, arrivalEpoch }: Identity,
): Promise<void> {
  const body = Buffer.from(arrivalEpoch ? `${topicId} ${arrivalEpoch}` : topicId);
  return disk.withFile(topicIdPath(directory), (file) => file.write(seal(FORMAT, body), 0));
}

/** Undefined if the file is missing or damaged, or if `directory` is none. */
export async function readTopicId(disk: LogDisk, directory: string): Promise<Identity | undefined> {
  try {
    const body = await readSealedFile(disk, topicIdPath(directory), FORMAT);
    const [topicId, epoch] = body?.toString().split(' ') ?? [];
    if (topicId === undefined) return undefined;
    return epoch === undefined ? { topicId } : { topicId, arrivalEpoch: Number(epoch) };
  } catch (error) {
    if (error instanceof DamagedFileError) return undefined;
    if (error instanceof DiskError && error.code === 'ENOTDIR') return undefined;
    throw error;
  }
}
