import { parseValue } from '../simulator/values.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Partitions go by name here, so a deleted topic's record that turns up in its namesake is a duplicate too. */
export const noDuplicatesOrReordering: Invariant = {
  name: 'records are committed once, and those of an idempotent producer in order',
  watch() {
    const committed = new Set<string>();
    const lastNumbers = new Map<string, number>();
    return {
      onCommit(partition, fromOffset) {
        if (!partition.isPromised || partition.isInternal) return;
        for (const { value, transaction } of partition.committed.slice(fromOffset)) {
          const { delivery, producer, number } = parseValue(value);
          if (delivery === 'retried' || transaction?.marker) continue;
          if (committed.has(value)) return `${value} was committed twice to ${partition.name}`;
          committed.add(value);
          // A client that takes another transactional id is another producer, whose writes may overtake the old one's.
          const key = `${producer} ${transaction?.producerId} ${partition.name}`;
          if (delivery === 'idempotent' && number < (lastNumbers.get(key) ?? 0))
            return `${value} was committed to ${partition.name} after number ${lastNumbers.get(key)}`;
          lastNumbers.set(key, number);
        }
      },
    };
  },
};
