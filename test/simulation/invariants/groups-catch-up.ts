import type { Invariant } from '../simulator/watcher.ts';

export const groupsCatchUp: Invariant = {
  name: 'once the faults stop, each partition has one owner in the group, which commits its end',
  watch: () => ({ onGroupStall: (awaited) => awaited }),
};
