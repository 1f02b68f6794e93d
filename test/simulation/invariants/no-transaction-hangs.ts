import type { Invariant } from '../simulator/watcher.ts';

export const noTransactionHangs: Invariant = {
  name: 'once the faults stop, every transaction ends',
  watch: () => ({ onTransactionStall: (awaited) => awaited }),
};
