import type { Watched, Watcher } from './watcher.ts';

export const MOVE_PATHS = [
  'move completed',
  'move cancelled',
  'move redirected',
  'move of an internal partition',
  'move with a transaction open',
  'replica dropped while down',
  'replica added back',
] as const;

export function watchMovePaths(
  { cluster }: Watched,
  note: (path: (typeof MOVE_PATHS)[number]) => void,
): Watcher {
  return {
    onState({ state, isInternal, isLedger, transactions, copies }, before) {
      if (isLedger) return;
      if (before.replicas.some((id) => !state.replicas.includes(id) && cluster.node(id).run === undefined))
        note('replica dropped while down');
      if (state.replicas.some((id) => !before.replicas.includes(id) && copies.has(id)))
        note('replica added back');
      const [was, is] = [before.reassignment, state.reassignment];
      if (was === null || is?.target.join() === was.target.join()) return;
      if (is !== null) return note('move redirected');
      if (state.replicas.join() !== was.target.join()) return note('move cancelled');
      note('move completed');
      if (isInternal) note('move of an internal partition');
      if (transactions.open.size > 0) note('move with a transaction open');
    },
  };
}
