import type { Invariant } from '../simulator/watcher.ts';
import { anomalyIn } from './history-is-sound.ts';

export const oneOutputPerInput: Invariant = {
  name: 'each record that is transformed in a transaction gives exactly one output',
  watch: ({ partitions }) => ({
    atEnd: (history) =>
      history.transactions && anomalyIn(history, partitions, ['missing output', 'duplicate output']),
  }),
};
