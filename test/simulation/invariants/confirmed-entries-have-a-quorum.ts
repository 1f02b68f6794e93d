import type { Member } from '@lograft/metadata';
import { type EntryRecord, type LedgerRecord, membersFor } from '../simulator/ledgers/ledger-record.ts';
import { holdsFlipped } from '../simulator/ledgers/stored-entries.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** A store that has since been lost still counts: whether that was survivable is for the faults' budget to say. */
export const confirmedEntriesHaveAQuorum: Invariant = {
  name: 'a confirmed entry was stored by an ack quorum of the bookies that the metadata names for it',
  watch({ cluster, ledgers }) {
    /** What successors had copied when they took their places. They acknowledge it to nobody. */
    const copiedBy = new Map<EntryRecord, string[]>();
    const hasStored = (entry: EntryRecord, { storeId }: Member) =>
      entry.acknowledgedBy.has(storeId) || copiedBy.get(entry)?.includes(storeId) === true;
    const check = ({ name, state }: LedgerRecord, entry: EntryRecord) => {
      const members = membersFor(state, entry.entryId);
      const count = members.filter((member) => hasStored(entry, member)).length;
      if (count >= state.ackQuorum) return undefined;
      const ids = members.map(({ bookieId }) => bookieId).join(', ');
      return `entry ${entry.entryId} of ${name} is confirmed, and ${count} of bookies ${ids} stored it`;
    };
    return {
      onConfirmation: (ledger, entry) => (ledger.isDeleted ? undefined : check(ledger, entry)),
      onLedger(ledger, before) {
        if (before === undefined || ledger.isDeleted) return;
        const surveys = new Map<number, Set<EntryRecord>>();
        for (const entry of ledger.confirmed) {
          const former = membersFor(before, entry.entryId).map(({ storeId }) => storeId);
          for (const { bookieId, storeId } of membersFor(ledger.state, entry.entryId)) {
            if (before.sealed === null || former.includes(storeId)) continue;
            if (!surveys.has(bookieId)) surveys.set(bookieId, ledgers.durableOn(cluster.node(bookieId)));
            // A new store keeps the entry logs of the old, and finds their damage only when it scrubs them.
            const isHeld = surveys.get(bookieId)!.has(entry) || holdsFlipped(cluster.node(bookieId), entry);
            if (!isHeld && !ledgers.harmedStores.has(storeId))
              return `bookie ${bookieId} has taken a place in ${ledger.name} without entry ${entry.entryId}`;
            copiedBy.set(entry, [...(copiedBy.get(entry) ?? []), storeId]);
          }
          const fault = check(ledger, entry);
          if (fault !== undefined) return fault;
        }
      },
      onHighWatermark({ name, committed, isDeleted }, offset) {
        if (offset > committed.length && !isDeleted)
          return `${name} is committed up to ${offset}, and its entries end at ${committed.length}`;
      },
    };
  },
};
