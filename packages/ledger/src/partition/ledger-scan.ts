// Finding and reading entries of one ledger. Each entry's summary only grows along the ledger, so a search is a
// bisection over the entries themselves, and there is no index to keep or to rebuild after a change of owner.
import type { LedgerState, LedgerSummary } from '@lograft/metadata';
import { MAX_READ_ENTRIES } from '../bookie-apis.ts';
import type { Bookies } from '../client/bookies.ts';
import { readEntries } from '../client/read-entries.ts';
import { type Entry, ENTRY_HEADER_BYTES } from '../entry.ts';

const SCAN_WINDOW_BYTES = 1024 * 1024;
/** A client may ask for more than a request to a bookie can say. */
const MAX_RUN_BYTES = 1024 * 1024 * 1024;

/** A ledger as far as it is confirmed. Whatever the bookies hold beyond that may yet vanish. */
export interface Span {
  readonly ledger: LedgerState;
  readonly summary: LedgerSummary;
}

export class UnreadableEntryError extends Error {
  override readonly name = 'UnreadableEntryError';

  constructor({ id }: LedgerState, entryId: number) {
    super(`no bookie gives an intact copy of entry ${entryId} of ledger ${id}`);
  }
}

/** At least one entry, and those that follow it to about `maxBytes` of batches. */
export async function readRun(
  bookies: Bookies,
  { ledger, summary }: Span,
  firstEntry: number,
  maxBytes: number,
): Promise<Entry[]> {
  const meanBytes = Math.max(1, summary.sizeBytes / summary.entryCount);
  const count = Math.min(Math.ceil(maxBytes / meanBytes), summary.entryCount - firstEntry, MAX_READ_ENTRIES);
  const entryIds = Array.from({ length: Math.max(1, count) }, (_, place) => firstEntry + place);
  const run: Entry[] = [];
  const runBytes = Math.min(maxBytes + count * ENTRY_HEADER_BYTES, MAX_RUN_BYTES);
  for (const entry of await readEntries(bookies, ledger, entryIds, runBytes)) {
    if (entry === undefined) break;
    run.push(entry);
  }
  if (run.length === 0) throw new UnreadableEntryError(ledger, firstEntry);
  return run;
}

/** Every entry from one on, a run at a time. A caller that wants only the first does not pay for a full window. */
export async function* scan(bookies: Bookies, span: Span, firstEntry: number): AsyncGenerator<Entry[]> {
  for (let next = firstEntry; next < span.summary.entryCount;) {
    const run = await readRun(bookies, span, next, next === firstEntry ? 0 : SCAN_WINDOW_BYTES);
    next += run.length;
    yield run;
  }
}

/** The id of the first entry whose summary passes. The span's own must. */
export async function seek(
  bookies: Bookies,
  span: Span,
  passes: (summary: LedgerSummary) => boolean,
): Promise<number> {
  // Entry 0 is a snapshot, which nobody seeks.
  let low = 1;
  let high = span.summary.entryCount - 1;
  while (low < high) {
    const { entryId, summary } = await probe(bookies, span, low, high);
    if (passes(summary)) high = entryId;
    else low = entryId + 1;
  }
  return low;
}

/** An entry from the middle of a range. One that is unreadable must not bar the way to all the others. */
async function probe(bookies: Bookies, { ledger }: Span, low: number, high: number): Promise<Entry> {
  const middle = Math.floor((low + high) / 2);
  for (const entryId of new Set([middle, Math.min(middle + 1, high - 1), Math.max(middle - 1, low)])) {
    const [entry] = await readEntries(bookies, ledger, [entryId], 0);
    if (entry !== undefined) return entry;
  }
  throw new UnreadableEntryError(ledger, middle);
}
