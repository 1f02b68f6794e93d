import { membersFor } from '../simulator/ledgers/ledger-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** A late acknowledgement past the seal is rare even where it is possible, so the possibility is what is judged. */
export const recoveryShutsTheWriterOut: Invariant = {
  name: 'recovery ends a ledger only at an entry that its writer can never bring to an ack quorum',
  watch: () => ({
    onLedger({ name, state, partition, entries, fencedBy, wasRemovedAsEmpty }, before) {
      if (before?.sealed !== null || before.leaderEpoch === partition.state.leaderEpoch) return;
      const entryId = wasRemovedAsEmpty ? 0 : state.sealed?.entryCount;
      if (entryId === undefined) return;
      const willing = membersFor(before, entryId).filter(
        ({ storeId }) => !fencedBy.has(storeId) || entries[entryId]?.acknowledgedToWriterBy.has(storeId),
      );
      if (willing.length < before.ackQuorum) return;
      const ids = willing.map(({ bookieId }) => bookieId).join(' and ');
      return `${name} was ended before entry ${entryId}, which bookies ${ids} have taken or may yet take`;
    },
  }),
};
