import type { LedgerRecord } from '../simulator/ledgers/ledger-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** That includes what a former owner confirms after the seal. */
export const sealsCoverWhatWasConfirmed: Invariant = {
  name: 'a sealed ledger ends at an entry that was written, and covers every entry that is ever confirmed',
  watch() {
    const check = (ledger: LedgerRecord) => {
      const { name, state, entries, confirmedCount, confirmedEndOffset } = ledger;
      if (ledger.wasRemovedAsEmpty && confirmedEndOffset > state.baseOffset)
        return `${name} was removed as empty, and is confirmed up to offset ${confirmedEndOffset}`;
      if (state.sealed === null) return;
      const { entryCount } = state.sealed;
      if (confirmedCount > entryCount)
        return `${name} was sealed with ${entryCount} entries, and ${confirmedCount} are confirmed`;
      const last = entries[entryCount - 1]?.summary;
      if (Object.entries(state.sealed).some(([field, value]) => last?.[field as keyof typeof last] !== value))
        return `${name} was sealed at ${JSON.stringify(state.sealed)}, and written up to ${JSON.stringify(last)}`;
    };
    return {
      onConfirmation: (ledger) =>
        ledger.confirmedCount < (ledger.state.sealed?.entryCount ?? 0) ? undefined : check(ledger),
      onLedger: check,
    };
  },
};
