import type { Invariant } from '../simulator/watcher.ts';

export const progressAfterHealing: Invariant = {
  name: 'once the faults stop, every replica catches up and every partition takes writes and reads',
  watch: () => ({ onStall: (awaited) => awaited }),
};
