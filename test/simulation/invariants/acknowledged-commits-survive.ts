import type { OffsetWrite } from '../simulator/group-wiretap.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const acknowledgedCommitsSurvive: Invariant = {
  name: "a group's offset is its last acknowledged commit, or one that may have come after",
  watch() {
    const writes: OffsetWrite[] = [];
    return {
      onOffsetSent: (write) => void writes.push(write),
      onOffsetRead({ partition, offset, sentAt }) {
        const own = writes.filter(
          (write) => write.partition === partition && (write.error ?? 'NONE') === 'NONE',
        );
        const last = own.findLast(({ settledAt }) => settledAt < sentAt);
        if (last === undefined && offset === -1) return;
        if (own.some((write) => write.offset === offset && write.settledAt > (last?.sentAt ?? 0))) return;
        return `the coordinator has ${offset} for ${partition}, after acknowledging ${last?.offset ?? 'nothing'}`;
      },
    };
  },
};
