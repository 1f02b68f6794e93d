import type { Invariant } from '../simulator/watcher.ts';

/** While it was away, no tombstone waited for it. */
export const returningReplicasStartEmpty: Invariant = {
  name: 'a replica that a move brings has none of the files of its earlier stay',
  watch: () => ({
    onReturn({ partition, node, firstFile }, before) {
      if (before.endOffset > 0 && firstFile !== undefined && firstFile === before.firstFile)
        return `broker ${node.id} has taken up its old log of ${partition.name}`;
    },
  }),
};
