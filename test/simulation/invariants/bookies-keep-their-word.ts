import { Status } from '../../../packages/ledger/src/internals.fixture.ts';
import type { Answer } from '../simulator/ledgers/ledger-watcher.ts';
import { durablyHolds } from '../simulator/ledgers/stored-entries.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Damage excuses a bookie from having the entry, but not for denying it. */
export const bookiesKeepTheirWord: Invariant = {
  name: 'a bookie acknowledges only what is on its medium, and never denies it afterwards',
  watch({ ledgers }) {
    const checkMedium = ({ node, storeId, ledger, entry }: Answer) => {
      if (!ledger.binds(storeId) || ledgers.harmedStores.has(storeId) || durablyHolds(node, entry)) return;
      return `bookie ${node.id} vouched for entry ${entry.entryId} of ${ledger.name} before it was synced`;
    };
    return {
      onAdd: (answer) => (answer.status === Status.OK ? checkMedium(answer) : undefined),
      onCopyShown: checkMedium,
      onDenial({ node, storeId, ledger, entry, wasAcknowledged }) {
        if (wasAcknowledged && ledger.binds(storeId))
          return `bookie ${node.id} acknowledged entry ${entry.entryId} of ${ledger.name}, and now denies it`;
      },
    };
  },
};
