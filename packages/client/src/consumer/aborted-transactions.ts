import type { BatchHeader } from '@lograft/protocol';

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

/** Tells which batches of one fetch were aborted. A broker sends them with the rest, and lists where each run begins. */
export class AbortedTransactions {
  /** The last is the next to begin. */
  private readonly ahead: AbortedTransaction[];
  private readonly abortedProducers = new Set<bigint>();

  constructor(listed: readonly AbortedTransaction[]) {
    this.ahead = listed.toSorted((a, b) => b.firstOffset - a.firstOffset);
  }

  /** Must be asked of every batch, in order, the markers too: a producer's marker ends its transaction. */
  covers({ producerId, lastOffset, isControl, isTransactional }: BatchHeader): boolean {
    for (let next = this.ahead.at(-1); next && next.firstOffset <= lastOffset; next = this.ahead.at(-1)) {
      this.abortedProducers.add(next.producerId);
      this.ahead.pop();
    }
    if (isControl) this.abortedProducers.delete(producerId);
    return isTransactional && this.abortedProducers.has(producerId);
  }
}
