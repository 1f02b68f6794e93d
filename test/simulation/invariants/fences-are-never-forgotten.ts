import { Status } from '../../../packages/ledger/src/internals.fixture.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** A fence outlives its ledger too: a bookie that has collected one goes on refusing its writer. */
export const fencesAreNeverForgotten: Invariant = {
  name: 'a bookie that has answered a fence takes no more entries from the writer',
  watch: () => ({
    onAdd({ node, ledger, entry, status, isRecovery, wasFenced }) {
      if (status === Status.OK && wasFenced && !isRecovery)
        return `bookie ${node.id} had fenced ${ledger.name}, and took entry ${entry.entryId}`;
    },
  }),
};
