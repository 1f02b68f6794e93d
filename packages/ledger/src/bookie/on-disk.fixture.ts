import type { BookieConfig } from './config.ts';
import { LOG_HEAD } from './entry-log.ts';
import { journalPath, journalsAmong } from './file-names.ts';
import { FRAME_HEAD_BYTES, SECTOR_BYTES } from './journal-frame.ts';
import { entryIn, recordsIn } from './record.ts';

interface Files {
  exists(path: string): boolean;
  list(directory: string): string[];
  read(path: string): Buffer;
}

/** By ledger id, the entries of which a bookie's files hold an intact copy, whether or not it is running. */
export function entriesOnDisk(
  files: Files,
  { journalDirectory, ledgerDirectories }: Pick<BookieConfig, 'journalDirectory' | 'ledgerDirectories'>,
): Map<number, Set<number>> {
  const found = new Map<number, Set<number>>();
  const namesIn = (directory: string): string[] => (files.exists(directory) ? files.list(directory) : []);
  const search = (bytes: Buffer, start: number): void => {
    for (const { ledgerId, entryId, position, sizeBytes } of recordsIn(bytes, 0, start)) {
      if (entryIn(bytes.subarray(position, position + sizeBytes), ledgerId, entryId))
        found.set(ledgerId, (found.get(ledgerId) ?? new Set<number>()).add(entryId));
    }
  };
  for (const basePosition of journalsAmong(namesIn(journalDirectory))) {
    const bytes = files.read(journalPath(journalDirectory, basePosition));
    for (let at = 0; at < bytes.length; at += SECTOR_BYTES) search(bytes, at + FRAME_HEAD_BYTES);
  }
  for (const directory of ledgerDirectories) {
    for (const name of namesIn(directory))
      if (name.endsWith('.entries')) search(files.read(`${directory}/${name}`), LOG_HEAD.length);
  }
  return found;
}
