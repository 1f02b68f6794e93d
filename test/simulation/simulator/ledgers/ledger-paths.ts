import { Status } from '../../../../packages/ledger/src/internals.fixture.ts';
import type { Watcher } from '../watcher.ts';
import { namedBy } from './ledger-record.ts';

export const LEDGER_PATHS = [
  'ledger recovered',
  'entry written back',
  'entry with one copy dropped by recovery',
  'former owner refused by a fence',
  'entry confirmed by a former owner',
  'ensemble change',
  'ensemble change in recovery',
  'succession completed',
  'ledger deleted',
] as const;

export function watchLedgerPaths(count: (path: (typeof LEDGER_PATHS)[number]) => void): Watcher {
  return {
    onAdd({ status, isRecovery, wasFenced }) {
      if (isRecovery && status === Status.OK) count('entry written back');
      if (wasFenced && status === Status.FENCED) count('former owner refused by a fence');
    },
    onConfirmation({ state, partition }) {
      if (state.sealed === null && state.leaderEpoch < partition.state.leaderEpoch)
        count('entry confirmed by a former owner');
    },
    onLedger({ state, partition, entries, isDeleted }, before) {
      if (before === undefined) return;
      if (isDeleted) return count('ledger deleted');
      const [was, is] = [before, state].map((each) => JSON.stringify(namedBy({ ...each, successions: [] })));
      if (before.sealed !== null) return was === is ? undefined : count('succession completed');
      const isRecovered = state.sealed !== null && state.leaderEpoch < partition.state.leaderEpoch;
      if (was !== is) count(isRecovered ? 'ensemble change in recovery' : 'ensemble change');
      if (isRecovered) count('ledger recovered');
      if (isRecovered && entries[state.sealed!.entryCount]?.acknowledgedBy.size)
        count('entry with one copy dropped by recovery');
    },
  };
}
