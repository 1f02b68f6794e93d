import type { Entry } from '../entry.ts';
import type { EntryLog, Span } from './entry-log.ts';
import type { EntryTable } from './entry-table.ts';
import { ignoreUnreadable } from './failures.ts';
import type { Holdings } from './holdings.ts';
import { type Copy, entryIn, RECORD_HEADER_BYTES } from './record.ts';
import type { WriteCache } from './write-cache.ts';

/** How far back from a ledger's last entry to look for an intact one. */
const LAST_ENTRY_SEARCH_IDS = 64;

/** Only an entry that is in no table, where every table could be read, is absent. */
export type Lookup = Entry | 'absent' | 'unknown';

interface LoggedCopy extends Copy {
  readonly log: EntryLog;
}

interface Search {
  readonly entryId: number;
  readonly untried: LoggedCopy[];
  readonly isHeld: boolean;
  /** A copy was compacted away under the read, which says nothing about the entry. */
  hasMoved: boolean;
  entry: Entry | undefined;
}

type Tables = readonly (readonly [Span, EntryTable | undefined])[];

/** Finds entries while they move from the journal to entry logs and from one log to another. No damage makes it reject. */
export class EntryReader {
  constructor(
    private readonly holdings: Holdings,
    private readonly cache: WriteCache,
  ) {}

  /** For the first of the ascending ids, and as many of the next as fit. */
  async read(ledgerId: number, entryIds: readonly number[], maxBytes: number): Promise<Lookup[]> {
    const [first, last] = [entryIds[0], entryIds.at(-1)];
    if (first === undefined || last === undefined) return [];
    for (let attempt = 1; ; attempt += 1) {
      const { searches, isCertain } = await this.withTables(ledgerId, first, last + 1, (tables) => ({
        searches: this.plan(ledgerId, entryIds, maxBytes, tables),
        isCertain: tables.every(([, table]) => table !== undefined),
      }));
      await this.tryCopies(ledgerId, searches);
      if (attempt === 1 && searches.some(({ hasMoved, entry }) => hasMoved && !entry)) continue;
      return searches.map(({ entryId, entry, isHeld, hasMoved }) => {
        if (entry !== undefined) this.holdings.noteIntact(ledgerId, entryId);
        else if (isHeld && !hasMoved) this.holdings.noteDamaged(ledgerId, entryId);
        else if (!isHeld && isCertain && ledgerId >= this.holdings.doubtedBelow) return 'absent';
        return entry ?? 'unknown';
      });
    }
  }

  /** Ascending, and without those that are known to be damaged. No entry is read. `toEntry` is exclusive. */
  heldIds(ledgerId: number, fromEntry: number, toEntry: number): Promise<number[]> {
    return this.withTables(ledgerId, fromEntry, toEntry, (tables) => {
      const damaged = this.holdings.damaged.get(ledgerId);
      const ids: number[] = [];
      for (const table of [...tables.map(([, each]) => each), this.holdings.journaled.get(ledgerId)]) {
        for (const { entryId } of table?.copies(fromEntry, toEntry) ?? [])
          if (!damaged?.has(entryId)) ids.push(entryId);
      }
      return ids.sort((a, b) => a - b).filter((id, at) => id !== ids[at - 1]);
    });
  }

  /** A file's share at a time, so that memory is bounded. */
  async countHeld(ledgerId: number, fromEntry: number, toEntry: number): Promise<number> {
    const cuts = this.holdings.boundsOf(ledgerId).map(({ lastEntry }) => Math.min(toEntry, lastEntry + 1));
    let [count, start] = [0, fromEntry];
    for (const end of cuts.sort((a, b) => a - b)) {
      if (end <= start) continue;
      count += (await this.heldIds(ledgerId, start, end)).length;
      start = end;
    }
    return count;
  }

  async lastIntact(ledgerId: number): Promise<Entry | undefined> {
    const end = this.holdings
      .boundsOf(ledgerId)
      .reduce((most, { lastEntry }) => Math.max(most, lastEntry + 1), 0);
    for (const entryId of (await this.heldIds(ledgerId, end - LAST_ENTRY_SEARCH_IDS, end)).reverse()) {
      const [found] = await this.read(ledgerId, [entryId], 0);
      if (typeof found === 'object') return found;
    }
    return undefined;
  }

  /** Calls `look` at an instant when it has the table of every span in the range, or knows that it cannot be read. */
  private async withTables<Result>(
    ledgerId: number,
    fromEntry: number,
    toEntry: number,
    look: (tables: Tables) => Result,
  ): Promise<Result> {
    const loaded = new Map<Span, EntryTable | undefined>();
    for (;;) {
      const spans = [...this.holdings.spansOf(ledgerId)].filter(
        ({ firstEntry, lastEntry }) => firstEntry < toEntry && lastEntry >= fromEntry,
      );
      const missing = spans.filter((span) => span.table === undefined && !loaded.has(span));
      if (missing.length === 0) return look(spans.map((span) => [span, span.table ?? loaded.get(span)]));
      for (const span of missing) loaded.set(span, await span.log.tableOf(span).catch(ignoreUnreadable));
    }
  }

  /** Reads what is in the write cache at once, since its memory is reused. */
  private plan(ledgerId: number, entryIds: readonly number[], maxBytes: number, tables: Tables): Search[] {
    const journaled = this.holdings.journaled.get(ledgerId);
    const searches: Search[] = [];
    let totalBytes = 0;
    for (const entryId of entryIds) {
      const cached = [...(journaled?.copies(entryId, entryId + 1) ?? [])];
      const untried: LoggedCopy[] = [];
      for (const [{ log, firstEntry, lastEntry }, table] of tables) {
        if (table === undefined || entryId < firstEntry || entryId > lastEntry) continue;
        for (const copy of table.copies(entryId, entryId + 1)) untried.push({ ...copy, log });
      }
      const known = cached[0] ?? untried[0];
      if (known !== undefined) totalBytes += known.sizeBytes - RECORD_HEADER_BYTES;
      if (totalBytes > maxBytes && searches.length > 0) break;
      let entry: Entry | undefined;
      for (const { position, sizeBytes } of cached)
        entry ??= entryIn(this.cache.copy(position, sizeBytes), ledgerId, entryId);
      searches.push({ entryId, untried, isHeld: known !== undefined, hasMoved: false, entry });
    }
    return searches;
  }

  private async tryCopies(ledgerId: number, searches: readonly Search[]): Promise<void> {
    for (;;) {
      const byLog = new Map<EntryLog, { copies: Copy[]; seekers: Search[] }>();
      for (const search of searches) {
        const copy = search.entry === undefined ? search.untried.pop() : undefined;
        if (copy === undefined) continue;
        const reading = byLog.get(copy.log) ?? { copies: [], seekers: [] };
        byLog.set(copy.log, reading);
        reading.copies.push(copy);
        reading.seekers.push(search);
      }
      if (byLog.size === 0) return;
      for (const [log, { copies, seekers }] of byLog) {
        const records = await log.read(copies).catch(ignoreUnreadable);
        for (const [at, search] of seekers.entries()) {
          const record = records?.[at];
          search.entry = record && entryIn(record, ledgerId, search.entryId);
          search.hasMoved ||= !this.holdings.logs.has(log);
        }
      }
    }
  }
}
