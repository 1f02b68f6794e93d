import type { LedgerState } from '@lograft/metadata';
import type { EpochEnd, ReadRange, SearchableLog } from '@lograft/partition';
import { bisect, type FindInBatch, type LogSlice, type TimestampMatch } from '@lograft/storage';
import { type Entry, isSnapshot, payloadOf } from '../entry.ts';
import { readRun, seek, type Span } from './ledger-scan.ts';
import type { Ownership } from './ownership.ts';
import { Tail } from './tail.ts';
import { TimeSearch } from './time-search.ts';

/** This many consumers can read one partition's past side by side without seeking. */
const MAX_BOOKMARKS = 32;
const NOTHING: LogSlice = { chunks: [], sizeBytes: 0, endOffset: -1, release: () => {} };

/** Reads a chain's confirmed batches. A read rejects with `UnreadableEntryError` if no bookie gives an entry. */
export class ChainReader implements SearchableLog {
  readonly tail: Tail;
  /** The last entry of each recent read, by the offset at which the next will begin. Oldest first. */
  private readonly bookmarks = new Map<number, { readonly ledgerId: number; readonly entryId: number }>();

  constructor(
    private readonly ownership: Ownership,
    private readonly spanOf: (ledger: LedgerState) => Span,
  ) {
    this.tail = new Tail(ownership.context.tailBudget);
  }

  get startOffset(): number {
    return this.ownership.chain.startOffset;
  }

  /** Of what is confirmed. */
  get endOffset(): number {
    const last = this.ownership.chain.ledgers.at(-1);
    return last === undefined ? this.startOffset : this.spanOf(last).summary.endOffset;
  }

  spans(): Span[] {
    return this.ownership.chain.ledgers.map(this.spanOf);
  }

  /** Stops at the end of a ledger, unless memory has what follows. */
  async read(range: ReadRange, limitOffset: number): Promise<LogSlice> {
    const { offset, maxBytes, atLeastOne } = range;
    if (offset >= limitOffset || (maxBytes === 0 && !atLeastOne)) return NOTHING;
    if (this.tail.has(offset)) return this.slice(this.tail.from(offset), range, limitOffset);
    const span = this.spanHolding(offset);
    if (span === undefined) return NOTHING;
    const { bookies } = this.ownership.context;
    const entryId =
      this.knownEntry(span, offset) ?? (await seek(bookies, span, ({ endOffset }) => endOffset > offset));
    let run = await readRun(bookies, span, entryId, maxBytes);
    // Two snapshots are never neighbours.
    if (run.every(isSnapshot)) run = await readRun(bookies, span, entryId + 1, maxBytes);
    return this.slice(run, range, limitOffset);
  }

  epochAt(offset: number): number {
    return this.spanHolding(offset)?.ledger.leaderEpoch ?? -1;
  }

  /** For an epoch before the owner's. With no ledger that old, the epoch itself and the start of the first. */
  endOfEpoch(epoch: number): EpochEnd {
    const { ledgers } = this.ownership.chain;
    const place = bisect(ledgers.length, (index) => (ledgers[index] as LedgerState).leaderEpoch > epoch);
    return {
      epoch: ledgers[place - 1]?.leaderEpoch ?? epoch,
      endOffset: ledgers[place]?.baseOffset ?? this.endOffset,
    };
  }

  /** The limit is the confirmed end, as it is for the search. */
  offsetForTimestamp(
    timestamp: number,
    _limitOffset: number,
    findInBatch: FindInBatch,
  ): Promise<TimestampMatch | undefined> {
    return this.timeSearch(findInBatch).firstAtOrAfter(timestamp);
  }

  offsetOfMaxTimestamp(_limitOffset: number, findInBatch: FindInBatch): Promise<TimestampMatch | undefined> {
    return this.timeSearch(findInBatch).firstOfGreatest();
  }

  private timeSearch(findInBatch: FindInBatch): TimeSearch {
    return new TimeSearch(this.ownership.context.bookies, this.spans(), this.startOffset, findInBatch);
  }

  private spanHolding(offset: number): Span | undefined {
    const { ledgers } = this.ownership.chain;
    const endOf = (index: number): number => this.spanOf(ledgers[index] as LedgerState).summary.endOffset;
    const ledger = ledgers[bisect(ledgers.length, (index) => endOf(index) > offset)];
    return ledger && this.spanOf(ledger);
  }

  private knownEntry({ ledger }: Span, offset: number): number | undefined {
    if (offset <= ledger.baseOffset) return 1;
    const bookmark = this.bookmarks.get(offset);
    return bookmark?.ledgerId === ledger.id ? bookmark.entryId + 1 : undefined;
  }

  private slice(
    entries: Iterable<Entry>,
    { maxBytes, atLeastOne }: ReadRange,
    limitOffset: number,
  ): LogSlice {
    const chunks: Buffer[] = [];
    let sizeBytes = 0;
    let last: Entry | undefined;
    for (const entry of entries) {
      if (isSnapshot(entry)) continue;
      const batch = payloadOf(entry);
      const fits = sizeBytes + batch.length <= maxBytes || (atLeastOne && last === undefined);
      if (!fits || entry.summary.endOffset > limitOffset) break;
      chunks.push(batch);
      sizeBytes += batch.length;
      last = entry;
    }
    if (last === undefined) return NOTHING;
    const { ledgerId, entryId, summary } = last;
    this.bookmarks.set(summary.endOffset, { ledgerId, entryId });
    for (const offset of this.bookmarks.keys()) {
      if (this.bookmarks.size <= MAX_BOOKMARKS) break;
      this.bookmarks.delete(offset);
    }
    return { ...NOTHING, chunks, sizeBytes, endOffset: summary.endOffset };
  }
}
