import type { PartitionRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** A replica that has crashed is judged by what it held then, until it has registered and opened its log again. */
export const candidatesAreComplete: Invariant = {
  name: 'every in-sync and eligible replica holds all that is committed',
  watch: () => ({ onState: check, onCommit: check, onRecovery: ({ partition }) => check(partition) }),
};

function check({ name, state, copies, committed, isPromised, isLedger }: PartitionRecord) {
  if (!isPromised || isLedger) return;
  for (const id of [...state.isr, ...state.eligible]) {
    const heldEndOffset = copies.get(id)?.committedEndOffset ?? 0;
    if (heldEndOffset >= committed.length || copies.get(id)?.isAwaitingDistrust) continue;
    const standing = state.isr.includes(id) ? 'in sync' : 'eligible';
    return `broker ${id} is ${standing} for ${name}, and holds ${heldEndOffset} of ${committed.length} records`;
  }
}
