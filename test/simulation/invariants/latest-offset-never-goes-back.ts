import type { PartitionRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** For a client that asks one question at a time, and names the newest leader epoch that it knows. */
export const latestOffsetNeverGoesBack: Invariant = {
  name: 'the latest offset never goes back',
  watch() {
    const latest = new Map<PartitionRecord, number>();
    return {
      onLatestOffset(partition, offset) {
        const before = latest.get(partition) ?? 0;
        latest.set(partition, offset);
        if (partition.isPromised && offset < before)
          return `${partition.name} ended at ${before}, and then at ${offset}`;
      },
    };
  },
};
