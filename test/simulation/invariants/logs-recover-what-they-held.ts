import type { CopyRecord } from '../simulator/copy-record.ts';
import { agree, GONE, type LoggedRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Unsynced records may go, but only from the end, and none that were cut may return. */
export const logsRecoverWhatTheyHeld: Invariant = {
  name: 'a recovered log is the one that was written, with all that was synced',
  watch() {
    /** The first record that each truncation removed. */
    const cutOff = new Map<CopyRecord, LoggedRecord | undefined>();
    return {
      onRecovery(copy, before) {
        const { partition, node } = copy;
        const endOffset = recoveredEndOffset(copy, before);
        const records = copy.records.slice(0, endOffset);
        const log = `${partition.name} on broker ${node.id}`;
        const changed = records.findIndex(
          (record, offset) => !agree(record, before.records[offset] ?? record),
        );
        if (changed >= 0) return `${log} came back with another record at ${changed}`;
        if (copy.run === before.run) cutOff.set(copy, before.records[endOffset]);
        // A committed record may have been fetched again, by a write that failed part of the way through.
        const next = records[before.endOffset];
        if (
          next !== undefined &&
          next !== GONE &&
          next === cutOff.get(before) &&
          next !== partition.committed[before.endOffset]
        )
          return `${log} was cut at ${before.endOffset}, and its old tail has come back`;
        if (endOffset < before.syncedOffset && !before.isMediumHarmed)
          return `${log} was synced to ${before.syncedOffset}, and ends at ${endOffset}`;
      },
      onCopy({ partition, node, records, endOffset }) {
        if (records.length < endOffset)
          return `${partition.name} on broker ${node.id} ends at ${endOffset}, but its files at ${records.length}`;
      },
    };
  },
};

/** A broker that was elected during a cut takes writes in the very event in which the cut ends. Those are new. */
function recoveredEndOffset(
  { partition, node, run, records, endOffset }: CopyRecord,
  before: CopyRecord,
): number {
  const { leader, leaderEpoch } = partition.state;
  const isOfThisEpoch = (record: LoggedRecord): boolean =>
    record !== GONE && record.leaderEpoch === leaderEpoch;
  if (run !== before.run || leader !== node.id || before.records.some(isOfThisEpoch)) return endOffset;
  const firstWritten = records.findIndex(isOfThisEpoch);
  return firstWritten < 0 ? endOffset : firstWritten;
}
