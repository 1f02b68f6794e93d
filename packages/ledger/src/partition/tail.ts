import { bisect } from '@lograft/storage';
import type { Entry } from '../entry.ts';

/** About what the objects around an entry's bytes take. */
const ENTRY_OVERHEAD_BYTES = 400;
/** Making room a good piece at a time spares moving the queues for each entry. */
const EVICT_TO_SHARE = 7 / 8;

/** The one budget for the tails of all of a broker's ledger partitions. The oldest entries go first. */
export class TailBudget {
  private readonly queue: { readonly tail: Tail; readonly costBytes: number }[] = [];
  private usedBytes = 0;

  constructor(private readonly maxBytes: number) {}

  charge(tail: Tail, entry: Entry): void {
    const costBytes = entry.bytes.length + ENTRY_OVERHEAD_BYTES;
    this.queue.push({ tail, costBytes });
    this.usedBytes += costBytes;
    if (this.usedBytes <= this.maxBytes) return;
    const counts = new Map<Tail, number>();
    let evictedCount = 0;
    for (const oldest of this.queue) {
      if (this.usedBytes <= this.maxBytes * EVICT_TO_SHARE) break;
      this.usedBytes -= oldest.costBytes;
      counts.set(oldest.tail, (counts.get(oldest.tail) ?? 0) + 1);
      evictedCount += 1;
    }
    this.queue.splice(0, evictedCount);
    for (const [each, count] of counts) each.evict(count);
  }
}

/** The entries of one partition's newest confirmed batches, for consumers that keep up. It may have gaps. */
export class Tail {
  private readonly held: { readonly entry: Entry; readonly baseOffset: number }[] = [];

  constructor(private readonly budget: TailBudget) {}

  add(entry: Entry, baseOffset: number): void {
    this.held.push({ entry, baseOffset });
    this.budget.charge(this, entry);
  }

  evict(count: number): void {
    this.held.splice(0, count);
  }

  has(offset: number): boolean {
    return this.from(offset).next().done !== true;
  }

  /** The entries from the one that holds the offset, as far as they follow each other. Not to be kept over a wait. */
  *from(offset: number): Generator<Entry> {
    const { held } = this;
    let place = bisect(held.length, (index) => (held[index]?.entry.summary.endOffset ?? 0) > offset);
    for (
      let next = offset, item = held[place];
      item !== undefined && item.baseOffset <= next;
      item = held[++place]
    ) {
      next = item.entry.summary.endOffset;
      yield item.entry;
    }
  }
}
