import type { Invariant } from '../simulator/watcher.ts';

/** That a record which stays keeps its offset, key, value and time is part of replicas agreeing. */
export const newestValuesSurvive: Invariant = {
  name: 'compaction removes only tombstones, and committed records that a committed one has replaced',
  watch: () => ({
    onGaps({ partition, node }, offsets) {
      if (!partition.isPromised) return;
      const offset = offsets.find((each) => !partition.isObsolete(each));
      if (offset === undefined) return;
      const value = partition.committed[offset]?.value ?? 'which is not committed';
      return `${partition.name} on broker ${node.id} lacks offset ${offset}, ${value}`;
    },
  }),
};
