// The simulator's own account of the transactions among one partition's committed records.
import type { LoggedRecord } from './partition-record.ts';

export interface LoggedTransaction {
  readonly producerId: bigint;
  /** Of its records. */
  readonly offsets: number[];
  outcome: 'open' | 'commit' | 'abort';
}

export class TransactionRecord {
  /** By producer, oldest first. */
  readonly open = new Map<bigint, LoggedTransaction>();
  /** By the offsets of their records and markers. A marker that ends nothing has none. */
  readonly at = new Map<number, LoggedTransaction>();

  /** Infinity while none is open. */
  get firstOpenOffset(): number {
    return this.open.values().next().value?.offsets[0] ?? Infinity;
  }

  /** Takes the next committed record, and gives the offsets of those that take effect with it. */
  add({ transaction: part }: LoggedRecord, offset: number): readonly number[] {
    if (part === undefined) return [offset];
    const { producerId, marker } = part;
    const open = this.open.get(producerId);
    if (marker === undefined) {
      const transaction = open ?? { producerId, offsets: [], outcome: 'open' };
      transaction.offsets.push(offset);
      this.open.set(producerId, transaction);
      this.at.set(offset, transaction);
      return [];
    }
    if (open === undefined) return [];
    open.outcome = marker;
    this.open.delete(producerId);
    this.at.set(offset, open);
    return marker === 'commit' ? open.offsets : [];
  }

  /** A record outside any transaction counts as committed. */
  outcomeAt(offset: number): LoggedTransaction['outcome'] {
    return this.at.get(offset)?.outcome ?? 'commit';
  }
}
