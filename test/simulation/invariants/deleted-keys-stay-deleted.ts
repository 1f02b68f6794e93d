import { GONE } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Holds of every replica, since any may come to lead. */
export const deletedKeysStayDeleted: Invariant = {
  name: 'a log that lacks the last tombstone of a key holds no older value of it',
  watch: () => ({
    onGaps({ partition: { name, newest, committed, isPromised }, node, records, startOffset }) {
      if (!isPromised) return;
      for (let offset = startOffset; offset < Math.min(records.length, committed.length); offset++) {
        const { key, isTombstone, value } = records[offset]!;
        const lastOffset = key === undefined || isTombstone ? undefined : newest.get(key);
        // A value after the tombstone is no older one: it is an uncommitted tail, which will be cut.
        if (lastOffset !== undefined && offset < lastOffset && records[lastOffset] === GONE)
          return `${name} on broker ${node.id} holds ${value} at ${offset}, but not its tombstone at ${lastOffset}`;
      }
    },
  }),
};
