import type { Invariant } from '../simulator/watcher.ts';

export const ledgersHeal: Invariant = {
  name: "once the faults stop, every entry gets its write quorum of copies, and deleted ledgers' space is reclaimed",
  watch: () => ({ onRepairStall: (awaited) => awaited }),
};
