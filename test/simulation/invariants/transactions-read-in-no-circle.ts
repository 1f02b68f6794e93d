import type { Invariant } from '../simulator/watcher.ts';
import { anomalyIn } from './history-is-sound.ts';

export const transactionsReadInNoCircle: Invariant = {
  name: 'transactions do not read from each other in a circle',
  watch: ({ partitions }) => ({
    atEnd: (history) => history.transactions && anomalyIn(history, partitions, ['circular information flow']),
  }),
};
