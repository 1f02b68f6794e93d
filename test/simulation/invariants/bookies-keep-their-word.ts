import { Status } from '../../../packages/ledger/src/internals.fixture.ts';
import { durablyHolds } from '../simulator/ledgers/stored-entries.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Damage excuses a bookie from having the entry, but not for denying it. */
export const bookiesKeepTheirWord: Invariant = {
  name: 'a bookie acknowledges only what is on its medium, and never denies it afterwards',
  watch: ({ ledgers }) => ({
    onAdd({ node, storeId, ledger, entry, status }) {
      if (status !== Status.OK || !ledger.binds(storeId) || ledgers.harmedStores.has(storeId)) return;
      if (!durablyHolds(node, entry))
        return `bookie ${node.id} acknowledged entry ${entry.entryId} of ${ledger.name} before it was synced`;
    },
    onDenial({ node, storeId, ledger, entry, wasAcknowledged }) {
      if (wasAcknowledged && ledger.binds(storeId))
        return `bookie ${node.id} acknowledged entry ${entry.entryId} of ${ledger.name}, and now denies it`;
    },
  }),
};
