import type { BatchHeader } from '@lograft/protocol';
import { bisect } from '../bisect.ts';
import type { AbortedTransaction } from '../types.ts';

/** Tells which batches belong to some aborted transactions. */
export class AbortedBatches {
  private readonly byProducer = new Map<bigint, AbortedTransaction[]>();

  /** Each producer's must ascend. */
  constructor(transactions: readonly AbortedTransaction[]) {
    for (const transaction of transactions) {
      const others = this.byProducer.get(transaction.producerId);
      if (others === undefined) this.byProducer.set(transaction.producerId, [transaction]);
      else others.push(transaction);
    }
  }

  has({ isTransactional, isControl, producerId, baseOffset }: BatchHeader): boolean {
    const own = isTransactional && !isControl ? this.byProducer.get(producerId) : undefined;
    if (own === undefined) return false;
    const next = own[bisect(own.length, (index) => (own[index]?.markerOffset ?? 0) > baseOffset)];
    return next !== undefined && next.firstOffset <= baseOffset;
  }
}
