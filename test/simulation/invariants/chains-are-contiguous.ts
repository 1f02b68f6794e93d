import type { Invariant } from '../simulator/watcher.ts';

export const chainsAreContiguous: Invariant = {
  name: "a partition's ledgers hold every offset from its start on, once, and only the last is open",
  watch: () => ({
    onChain({ name, committed, highestStartOffset }, { startOffset, ledgers }) {
      if (startOffset < highestStartOffset)
        return `${name} started at ${highestStartOffset}, and now at ${startOffset}`;
      let endOffset: number | undefined = Math.min(startOffset, ledgers[0]?.baseOffset ?? Infinity);
      for (const { id, baseOffset, sealed } of ledgers) {
        if (baseOffset !== endOffset)
          return `ledger ${id} of ${name} begins at ${baseOffset}, after ${endOffset ?? 'an open one'}`;
        endOffset = sealed?.endOffset;
      }
      if (endOffset !== undefined && endOffset !== committed.length)
        return `the ledgers of ${name} end at ${endOffset}, and ${committed.length} records are committed`;
    },
  }),
};
