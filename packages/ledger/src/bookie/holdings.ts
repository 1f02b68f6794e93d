import type { Logger } from '@lograft/host';
import { type EntryLog, LOG_HEAD, type Span } from './entry-log.ts';
import { EntryTable, tableFor } from './entry-table.ts';
import { FENCE_ID, type StoredRecord } from './record.ts';

const NO_SPANS: ReadonlySet<Span> = new Set();

/** What a store holds durably, and what it knows to be wrong with that. No I/O. */
export class Holdings {
  readonly logs = new Set<EntryLog>();
  /** By ledger id, the entries that are in the journal and in no entry log yet. */
  readonly journaled = new Map<number, EntryTable>();
  readonly fenced = new Set<number>();
  /** By ledger id, the entries of which no copy is intact. */
  readonly damaged = new Map<number, Set<number>>();
  /** Entries and fences of ledgers with lower ids may have been lost without a trace. */
  doubtedBelow = 0;
  damageCount = 0;
  /** Rises whenever there may be a ledger here that was not before. */
  arrivalCount = 0;
  /** Of collected ledgers. */
  markedJournalBytes = 0;
  private readonly spansByLedger = new Map<number, Set<Span>>();

  constructor(private readonly logger: Logger) {}

  get ledgerIds(): Set<number> {
    return new Set([...this.spansByLedger.keys(), ...this.journaled.keys()]);
  }

  get usage(): { liveBytes: number; markedBytes: number } {
    const usage = { liveBytes: 0, markedBytes: this.markedJournalBytes };
    for (const { recordBytes } of this.journaled.values()) usage.liveBytes += recordBytes;
    for (const { liveBytes, sizeBytes } of this.logs) {
      usage.liveBytes += liveBytes;
      usage.markedBytes += sizeBytes - LOG_HEAD.length - liveBytes;
    }
    return usage;
  }

  spansOf(ledgerId: number): ReadonlySet<Span> {
    return this.spansByLedger.get(ledgerId) ?? NO_SPANS;
  }

  /** The first and last ids of each file's share of a ledger. */
  boundsOf(ledgerId: number): Pick<Span, 'firstEntry' | 'lastEntry'>[] {
    const table = this.journaled.get(ledgerId);
    return [...this.spansOf(ledgerId), ...(table ? [table] : [])];
  }

  addJournaled(record: StoredRecord): void {
    const { ledgerId, entryId } = record;
    if (entryId === FENCE_ID || !this.journaled.has(ledgerId)) this.arrivalCount += 1;
    if (entryId === FENCE_ID) this.fenced.add(ledgerId);
    else tableFor(this.journaled, ledgerId).add(record);
  }

  forgetJournaledBefore(mark: number): void {
    for (const [ledgerId, table] of this.journaled) {
      const rest = new EntryTable();
      for (const copy of table.copies()) if (copy.position >= mark) rest.add(copy);
      if (rest.rowCount > 0) this.journaled.set(ledgerId, rest);
      else this.journaled.delete(ledgerId);
    }
  }

  addLog(log: EntryLog): void {
    this.logs.add(log);
    this.arrivalCount += 1;
    for (const span of log.spans.values())
      this.spansByLedger.set(span.ledgerId, (this.spansByLedger.get(span.ledgerId) ?? new Set()).add(span));
  }

  removeLog(log: EntryLog): void {
    this.logs.delete(log);
    for (const span of log.spans.values()) {
      const spans = this.spansByLedger.get(span.ledgerId);
      if (spans?.delete(span) && spans.size === 0) this.spansByLedger.delete(span.ledgerId);
    }
  }

  /** Forgets a ledger's entries, which leaves their space to be reclaimed. */
  collect(ledgerId: number): void {
    for (const span of this.spansOf(ledgerId)) span.log.dropSpan(span);
    this.markedJournalBytes += this.journaled.get(ledgerId)?.recordBytes ?? 0;
    this.spansByLedger.delete(ledgerId);
    this.journaled.delete(ledgerId);
    this.damaged.delete(ledgerId);
  }

  noteDamaged(ledgerId: number, entryId: number): void {
    const isHeld = this.spansByLedger.has(ledgerId) || this.journaled.has(ledgerId);
    const entryIds = this.damaged.get(ledgerId) ?? new Set();
    if (!isHeld || entryIds.has(entryId)) return;
    if (entryIds.size === 0) this.logger.warn({ ledgerId, entryId }, 'An entry is damaged on this bookie');
    this.damaged.set(ledgerId, entryIds.add(entryId));
    this.damageCount += 1;
  }

  noteIntact(ledgerId: number, entryId: number): void {
    const entryIds = this.damaged.get(ledgerId);
    if (entryIds?.delete(entryId) && entryIds.size === 0) this.damaged.delete(ledgerId);
  }

  /** Of a span's later entries, or else of anything. */
  noteLoss(span?: Span): void {
    if (span !== undefined) this.noteDamaged(span.ledgerId, span.lastEntry);
    const belowLedgerId = (span?.ledgerId ?? Infinity) + 1;
    if (belowLedgerId <= this.doubtedBelow) return;
    this.doubtedBelow = belowLedgerId;
    this.logger.error(
      {},
      'This bookie has lost some of what it had synced, so it treats the ledgers that are open now as fenced',
    );
  }
}
