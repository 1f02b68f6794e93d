import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { ClusterView, Session } from '../src/contract.ts';
import type { Change } from './changes.ts';
import type { Sample } from './cluster/traffic.ts';
import type { Answer } from './use-call.ts';

/** What outlasts a view. */
interface Shared {
  readonly session: Session;
  readonly cluster: Answer<ClusterView>;
  readonly clusterChanges: readonly Change[];
  readonly traffic: readonly Sample[];
  /** Shows, and has a screen reader say, how an action ended. */
  readonly announce: (message: string) => void;
}

export const SharedContext = createContext<Shared | undefined>(undefined);

export function useShared(): Shared {
  const shared = useContext(SharedContext);
  if (shared === undefined) throw new Error('A view was drawn outside the console.');
  return shared;
}
