import { Status } from '../../../packages/ledger/src/internals.fixture.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const nothingLiveIsCollected: Invariant = {
  name: 'a bookie takes no live ledger for deleted, and keeps every entry that a ledger needs of it',
  watch: ({ ledgers }) => ({
    onAdd({ node, ledger: { name, state, partition, fencedBy, isDeleted }, status }) {
      const isWritten =
        !isDeleted && state.sealed === null && state.leaderEpoch === partition.state.leaderEpoch;
      if (
        status === Status.FENCED &&
        isWritten &&
        fencedBy.size === 0 &&
        !ledgers.harmedStores.has(ledgers.storeIdOf(node))
      )
        return `bookie ${node.id} refuses ${name}, which nobody has fenced, sealed or deleted`;
    },
    onBookieFiles(node) {
      const storeId = ledgers.storeIdOf(node);
      if (ledgers.harmedStores.has(storeId)) return;
      const held = ledgers.durableOn(node);
      for (const ledger of ledgers.live.filter((each) => each.binds(storeId))) {
        const lost = ledger.entries
          .slice(0, ledger.state.sealed?.entryCount)
          .find((entry) => entry?.acknowledgedBy.has(storeId) && !held.has(entry));
        if (lost !== undefined)
          return `bookie ${node.id} no longer has entry ${lost.entryId} of ${ledger.name}`;
      }
    },
  }),
};
