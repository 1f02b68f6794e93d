import type { Invariant } from '../simulator/watcher.ts';
import { anomalyIn } from './history-is-sound.ts';

/** Where there are transactions, every reader asks for `read_committed`. */
export const onlyCommittedTransactionsAreRead: Invariant = {
  name: 'no record of an open or aborted transaction is read',
  watch: ({ partitions }) => ({
    onRead({ partition: name, consumer, offset, value }) {
      const outcome = partitions.find((each) => each.name === name)?.transactions.outcomeAt(offset);
      if (outcome === 'open')
        return `${consumer} read ${value} at ${offset} of ${name}, before its marker was committed`;
      if (outcome === 'abort') return `${consumer} read the aborted ${value} at ${offset} of ${name}`;
    },
    atEnd: (history) =>
      history.transactions && anomalyIn(history, partitions, ['aborted read', 'precommitted read']),
  }),
};
