import { checkHistory } from '../history.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const historyIsSound: Invariant = {
  name: 'clients saw nothing lost, duplicated or reordered',
  watch: ({ partitions }) => ({
    atEnd({ sends, reads }) {
      const excused = new Set(partitions.filter(({ isPromised }) => !isPromised).map(({ name }) => name));
      const isJudged = ({ partition }: { partition: string }) => !excused.has(partition);
      const [anomaly] = checkHistory({ sends: sends.filter(isJudged), reads: reads.filter(isJudged) });
      return anomaly && `${anomaly.kind} in ${anomaly.detail}`;
    },
  }),
};
