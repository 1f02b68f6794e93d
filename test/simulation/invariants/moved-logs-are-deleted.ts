import type { Invariant } from '../simulator/watcher.ts';

export const movedLogsAreDeleted: Invariant = {
  name: 'in the end no broker holds records of a partition that has moved away',
  watch: ({ cluster, partitions }) => ({
    atEnd() {
      for (const { name, topic, state, isDeleted, isLedger } of partitions) {
        if (isDeleted || isLedger) continue;
        const keeper = cluster.brokers.find(
          (node) => !state.replicas.includes(node.id) && node.batches(topic, state.index).length > 0,
        );
        if (keeper !== undefined) return `broker ${keeper.id} still holds ${name}`;
      }
    },
  }),
};
