import type { Invariant } from '../simulator/watcher.ts';
import { anomalyIn } from './history-is-sound.ts';

/** The markers are judged as well as the reads, since a record may be deleted before anyone has read it. */
export const transactionsAreAtomic: Invariant = {
  name: 'a transaction has one outcome in all its partitions, and its producer is told no other',
  watch: ({ partitions }) => ({
    atEnd(history) {
      if (history.transactions === undefined) return;
      const nameOf = new Map(history.sends.map(({ value, transaction }) => [value, transaction]));
      const outcomes = new Map(history.transactions.map(({ name, outcome }) => [name, outcome]));
      for (const { name: partition, committed, transactions } of partitions) {
        for (const [offset, { outcome: marker }] of transactions.at) {
          const name = nameOf.get(committed[offset]!.value);
          if (name === undefined) continue;
          const [outcome, known] = [
            marker === 'commit' ? 'committed' : 'aborted',
            outcomes.get(name),
          ] as const;
          if (known !== 'unknown' && known !== outcome)
            return `${name} was ${known}, but ${outcome} at ${offset} of ${partition}`;
          outcomes.set(name, outcome);
        }
      }
      return anomalyIn(history, partitions, ['torn transaction']);
    },
  }),
};
