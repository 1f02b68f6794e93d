import type { Invariant } from '../simulator/watcher.ts';

export const lossIsReported: Invariant = {
  name: 'a partition that loses committed records logs the offset from which it may have',
  watch: ({ cluster, partitions }) => ({
    atEnd() {
      const warnings = cluster.world.trace.lines.filter(({ level }) => level === 'warn' || level === 'error');
      for (const { name, state, copies, committed, isDeleted, isLedger } of partitions) {
        if (isDeleted || isLedger) continue;
        const offset = copies.get(state.leader)!.committedEndOffset;
        const isReported = warnings.some(
          ({ fields }) => fields.partition === name && Number(fields.firstLostOffset) <= offset,
        );
        if (offset < committed.length && !isReported) return `${name} lost offset ${offset} in silence`;
      }
    },
  }),
};
