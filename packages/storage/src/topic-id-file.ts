// Says whose data a partition directory holds, since a topic's name can be used again.
import { DiskError } from '@lograft/host';
import type { LogDisk } from './log-disk.ts';
import { DamagedFileError, type FileFormat, readSealedFile, seal } from './sealed-file.ts';

const FORMAT: FileFormat = { magic: 'LGID', version: 1, isDoubled: true };

export function topicIdPath(directory: string): string {
  return `${directory}/topic-id`;
}

/** Not synced, so that creating many partitions is quick. A log's first sync takes this file along. */
export function writeTopicId(disk: LogDisk, directory: string, topicId: string): Promise<void> {
  return disk.withFile(topicIdPath(directory), (file) => file.write(seal(FORMAT, Buffer.from(topicId)), 0));
}

/** Undefined if the file is missing or damaged, or if `directory` is none. */
export async function readTopicId(disk: LogDisk, directory: string): Promise<string | undefined> {
  try {
    return (await readSealedFile(disk, topicIdPath(directory), FORMAT))?.toString();
  } catch (error) {
    if (error instanceof DamagedFileError) return undefined;
    if (error instanceof DiskError && error.code === 'ENOTDIR') return undefined;
    throw error;
  }
}
