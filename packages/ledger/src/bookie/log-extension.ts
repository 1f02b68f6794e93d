import { invariant } from '@lograft/host';
import type { LogDisk } from '@lograft/storage';
import { type EntryLog, LOG_HEAD } from './entry-log.ts';
import { EntryTable, tableFor } from './entry-table.ts';
import { indexPath } from './file-names.ts';
import { encodeIndex } from './index-file.ts';

/** Records on their way to the end of an entry log. Nothing knows of them until they and a new index are durable. */
export class LogExtension {
  private readonly tables = new Map<number, EntryTable>();
  private writtenEnd: number;
  private end: number;

  constructor(
    private readonly disk: LogDisk,
    readonly log: EntryLog,
  ) {
    this.writtenEnd = log.sizeBytes;
    this.end = Math.max(log.sizeBytes, LOG_HEAD.length);
    for (const { ledgerId, table } of log.spans.values()) {
      invariant(table !== undefined, 'a log that is appended to keeps its tables');
      this.tables.set(ledgerId, new EntryTable(table.bytes));
    }
  }

  /** Notes a record that the next `write` will carry. */
  add(ledgerId: number, entryId: number, sizeBytes: number): void {
    tableFor(this.tables, ledgerId).add({ entryId, position: this.end, sizeBytes });
    this.end += sizeBytes;
  }

  async write(records: readonly Buffer[]): Promise<void> {
    const chunks = this.writtenEnd === 0 ? [LOG_HEAD, ...records] : records;
    await this.log.file.use(async (file) => {
      await file.write(chunks, this.writtenEnd);
      // Each time, so that a sync of the journal never waits behind much on the same disk.
      await file.sync();
    });
    this.writtenEnd = this.end;
  }

  /** Makes the index durable, and gives the step that puts it in force. */
  async finish(): Promise<() => void> {
    const { disk, log, tables, end } = this;
    const { chunks, summaries } = encodeIndex(log.id, tables);
    await disk.withFile(this.indexPath, async (file) => {
      await file.write(chunks, 0);
      await file.sync();
    });
    await disk.syncDirectory(log.directory);
    return () => log.describe(end, summaries, tables);
  }

  /** Gives back the space. What cannot be removed now is removed by the next start. */
  async abandon(): Promise<void> {
    const { disk, log } = this;
    const undoing =
      log.sizeBytes === 0
        ? log.close().then(() => disk.remove(log.file.path))
        : log.file.use((file) => file.truncate(log.sizeBytes));
    await Promise.allSettled([undoing, disk.remove(this.indexPath)]);
  }

  private get indexPath(): string {
    return indexPath(this.log.directory, this.log.id, this.end);
  }
}
