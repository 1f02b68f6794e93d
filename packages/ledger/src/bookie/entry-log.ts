// An entry log holds records of many ledgers, in runs of one ledger each. Its index says where they are.
import type { Logger } from '@lograft/host';
import { DamagedFileError, type LogDisk, seal, SharedFile, unseal } from '@lograft/storage';
import type { LRUCache } from 'lru-cache';
import { EntryTable, tableFor } from './entry-table.ts';
import { ignoreDiskError } from './failures.ts';
import { entryLogPath, indexPath } from './file-names.ts';
import { encodeIndex, readSummaries, readTable, type TableSummary } from './index-file.ts';
import { type Copy, RECORD_HEADER_BYTES, recordsIn } from './record.ts';

const FORMAT = { magic: 'LGEL', version: 1 };
export const LOG_HEAD = Buffer.concat(seal(FORMAT, Buffer.alloc(0)));
const CHUNK_BYTES = 1024 * 1024;
/** Reading across a gap this small costs less than another trip through the thread pool. */
const MAX_GAP_BYTES = 64 * 1024;

/** What one entry log holds of one ledger. Memory holds one of these, and not the entries' places. */
export interface Span extends TableSummary {
  readonly log: EntryLog;
  /** Kept while the log is appended to, and while its index is damaged. */
  table: EntryTable | undefined;
}

export interface LogParts {
  readonly disk: LogDisk;
  readonly logger: Logger;
  readonly tables: LRUCache<Span, EntryTable>;
  /** Entries were here, and which is no longer known: some of that span, or with none given, of any ledger. */
  readonly onLoss: (span?: Span) => void;
}

export class EntryLog {
  readonly file: SharedFile;
  /** By ledger id. A collected ledger has none. */
  readonly spans = new Map<number, Span>();
  /** As far as its index goes. */
  sizeBytes = 0;
  /** This and `rowCount` are summed over the spans. */
  liveBytes = 0;
  rowCount = 0;
  scrubbedAtMs = -Infinity;
  /** Compaction gives it a new one. */
  isIndexDamaged = false;
  private index: SharedFile;
  private rebuilding: Promise<void> | undefined;

  constructor(
    private readonly parts: LogParts,
    readonly directory: string,
    readonly id: number,
  ) {
    this.file = new SharedFile(parts.disk, entryLogPath(directory, id));
    this.index = new SharedFile(parts.disk, this.indexPath);
  }

  get indexPath(): string {
    return indexPath(this.directory, this.id, this.sizeBytes);
  }

  /** Its records stay in the file until the log is compacted or removed. */
  dropSpan({ ledgerId, recordBytes, rowCount }: Span): void {
    this.spans.delete(ledgerId);
    this.liveBytes -= recordBytes;
    this.rowCount -= rowCount;
  }

  /** Takes the index of that size for its own. The last one must be unused, as it is while its tables are kept. */
  describe(
    sizeBytes: number,
    summaries: readonly TableSummary[],
    tables?: ReadonlyMap<number, EntryTable>,
  ): void {
    if (sizeBytes !== this.sizeBytes) {
      this.sizeBytes = sizeBytes;
      this.index = new SharedFile(this.parts.disk, this.indexPath);
    }
    this.liveBytes = summaries.reduce((sum, { recordBytes }) => sum + recordBytes, 0);
    this.rowCount = summaries.reduce((sum, { rowCount }) => sum + rowCount, 0);
    this.spans.clear();
    for (const summary of summaries)
      this.spans.set(summary.ledgerId, { ...summary, log: this, table: tables?.get(summary.ledgerId) });
  }

  /** Learns what the log holds from its index, or failing that from its records. */
  async load(sizeBytes: number): Promise<void> {
    await this.refuseIfNewer().catch(ignoreDiskError);
    this.describe(sizeBytes, []);
    const summaries = await readSummaries(this.index, this.id).catch(ignoreDiskError);
    if (summaries !== undefined) return this.describe(sizeBytes, summaries);
    const { tables, isWhole } = await this.scan();
    this.describe(sizeBytes, encodeIndex(this.id, tables).summaries, tables);
    if (!isWhole) this.parts.onLoss();
  }

  /** For a log that is appended to no more. */
  releaseTables(): void {
    for (const span of this.spans.values()) span.table = undefined;
  }

  /** Rejects if neither the index nor the log can be read. */
  async tableOf(span: Span): Promise<EntryTable> {
    const known = span.table ?? this.parts.tables.get(span);
    if (known !== undefined) return known;
    const table = await readTable(this.index, span).catch(ignoreDiskError);
    if (table) {
      this.parts.tables.set(span, table);
      return table;
    }
    await (this.rebuilding ??= this.rebuild().finally(() => (this.rebuilding = undefined)));
    // It has none if its ledger has been collected meanwhile.
    return span.table ?? new EntryTable();
  }

  /** Their records, in the same order, with neighbours read together. What lies past the file's end is zeros. */
  async read(copies: readonly Copy[]): Promise<Buffer[]> {
    const runs: { start: number; end: number; copies: Copy[] }[] = [];
    for (const copy of copies) {
      const run = runs.at(-1);
      const gapBytes = copy.position - (run?.end ?? Infinity);
      const end = copy.position + copy.sizeBytes;
      if (
        run !== undefined &&
        gapBytes >= 0 &&
        gapBytes <= MAX_GAP_BYTES &&
        end - run.start <= 2 * CHUNK_BYTES
      ) {
        run.end = end;
        run.copies.push(copy);
      } else runs.push({ start: copy.position, end, copies: [copy] });
    }
    const records: Buffer[] = [];
    for (const { start, end, copies: inRun } of runs) {
      const bytes = Buffer.allocUnsafe(end - start);
      bytes.fill(0, await this.file.read(bytes, start));
      for (const { position, sizeBytes } of inRun)
        records.push(bytes.subarray(position - start, position - start + sizeBytes));
    }
    return records;
  }

  /** All of a span's copies, in amounts that suit one `read`. */
  async *chunksOf(span: Span): AsyncGenerator<Copy[]> {
    let chunk: Copy[] = [];
    let sizeBytes = 0;
    for (const copy of (await this.tableOf(span)).copies()) {
      chunk.push(copy);
      sizeBytes += copy.sizeBytes;
      if (sizeBytes < CHUNK_BYTES) continue;
      yield chunk;
      [chunk, sizeBytes] = [[], 0];
    }
    if (chunk.length > 0) yield chunk;
  }

  /** Reads that have not begun fail with a `LogClosedError`. */
  async close(): Promise<void> {
    await Promise.all([this.file.retire(), this.index.retire()]);
  }

  /** The head says nothing but the version, so damage to it costs nothing. */
  private async refuseIfNewer(): Promise<void> {
    const head = Buffer.alloc(LOG_HEAD.length);
    await this.file.read(head, 0);
    try {
      unseal(this.file.path, FORMAT, head);
    } catch (error) {
      if (!(error instanceof DamagedFileError)) throw error;
    }
  }

  private async rebuild(): Promise<void> {
    const { tables } = await this.scan();
    for (const span of this.spans.values()) {
      span.table = tables.get(span.ledgerId) ?? new EntryTable();
      if (span.table.rowCount < span.rowCount) this.parts.onLoss(span);
    }
  }

  private async scan(): Promise<{ tables: Map<number, EntryTable>; isWhole: boolean }> {
    this.parts.logger.warn(
      { path: this.indexPath },
      'An index is damaged, and is rebuilt from its entry log',
    );
    const tables = new Map<number, EntryTable>();
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let position = LOG_HEAD.length;
    for (let start = -1; position > start && position < this.sizeBytes;) {
      start = position;
      const count = await this.file.read(chunk.subarray(0, this.sizeBytes - start), start);
      for (const record of recordsIn(chunk, start, 0, count)) {
        if (record.position + record.sizeBytes > this.sizeBytes || record.sizeBytes === RECORD_HEADER_BYTES)
          break;
        tableFor(tables, record.ledgerId).add(record);
        position += record.sizeBytes;
      }
    }
    this.isIndexDamaged = true;
    return { tables, isWhole: position === this.sizeBytes };
  }
}
