import { checkHistory } from '../history.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** A record that may have been removed need not have been read, and a reader may pass over it. */
export const historyIsSound: Invariant = {
  name: 'clients saw nothing lost, duplicated or reordered',
  watch: ({ partitions }) => ({
    atEnd({ sends, reads }) {
      const excused = new Set(partitions.filter(({ isPromised }) => !isPromised).map(({ name }) => name));
      const isJudged = ({ partition }: { partition: string }) => !excused.has(partition);
      const cleaned = new Map(
        partitions
          .filter((each) => each.mayCompact || each.highestStartOffset > 0)
          .map((each) => [each.name, each]),
      );
      const mayBeGone = ({ partition: name, offset = Infinity }: { partition: string; offset?: number }) => {
        const partition = cleaned.get(name);
        return (
          partition !== undefined && (offset < partition.highestStartOffset || partition.isObsolete(offset))
        );
      };
      const [anomaly] = checkHistory({
        sends: sends.filter(isJudged).map((send) => (mayBeGone(send) ? { ...send, mayBeLost: true } : send)),
        reads: reads.filter((read) => isJudged(read) && !mayBeGone(read)),
      });
      return anomaly && `${anomaly.kind} in ${anomaly.detail}`;
    },
  }),
};
