import type { Invariant } from '../simulator/watcher.ts';

/** However a replica came by its state: by copying, from a checkpoint, after a cut, or from its leader's snapshot. */
export const replicasKnowOpenTransactions: Invariant = {
  name: 'a replica knows which transactions are open, and its last stable offset passes none',
  watch: () => ({
    onCopy({ partition, node, startOffset, endOffset, committedEndOffset }) {
      const { name, state, committed, transactions } = partition;
      const replica = transactions.at.size > 0 ? node.replica(state) : undefined;
      if (replica?.copy === undefined) return;
      const stableOffset = replica.leader?.lastStableOffset.offset ?? 0;
      if (stableOffset > Math.max(startOffset, transactions.firstOpenOffset))
        return `${name} on broker ${node.id} is stable to ${stableOffset}, with a transaction open from ${transactions.firstOpenOffset}`;
      if (endOffset !== committed.length || committedEndOffset !== endOffset) return;
      const open = Array.from(transactions.open.values(), ({ offsets }) => offsets[0]!).join();
      const known = replica.copy.producers
        .describe()
        .flatMap(({ currentTxnStartOffset }) => (currentTxnStartOffset < 0 ? [] : currentTxnStartOffset))
        .sort((a, b) => a - b)
        .join();
      if (known !== open)
        return `${name} has transactions open from [${open}], and broker ${node.id} takes them for [${known}]`;
    },
  }),
};
