import type { Invariant } from '../simulator/watcher.ts';

/** Unsynced records may go, but only from the end, and none that were cut may return in their place. */
export const logsRecoverWhatTheyHeld: Invariant = {
  name: 'a recovered log is the one that was written, with all that was synced',
  watch: () => ({
    onRecovery({ partition, node, records, endOffset }, before) {
      const log = `${partition.name} on broker ${node.id}`;
      const changed = records.findIndex((record, offset) => record !== (before.records[offset] ?? record));
      if (changed >= 0) return `${log} came back with another record at ${changed}`;
      if (endOffset < before.syncedOffset && !before.isMediumHarmed)
        return `${log} was synced to ${before.syncedOffset}, and ends at ${endOffset}`;
    },
    onCopy({ partition, node, records, endOffset }) {
      if (records.length < endOffset)
        return `${partition.name} on broker ${node.id} ends at ${endOffset}, but its files at ${records.length}`;
    },
  }),
};
