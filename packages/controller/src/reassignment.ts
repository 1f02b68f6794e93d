// How a partition's replicas change: they grow first, and shrink only when those that stay are enough.
//
// These functions leave the epochs to `election.ts`, which begins a new leader epoch with every change of the set
// of replicas. So a leader's followers are fixed, and what a broker reported before it was removed never counts after.
import { addingReplicas, type PartitionState } from '@lograft/metadata';

/** Starts a move, or gives one that is under way another target. It drops no replica that anything rests on. */
export function withTarget(state: PartitionState, target: number[]): PartitionState {
  const original = state.reassignment?.original ?? state.replicas;
  const needed = [...original, ...state.isr, ...state.eligible, ...state.lastKnownEligible];
  const leaving = state.replicas.filter((id) => !target.includes(id) && needed.includes(id));
  const replicas = [...target, ...leaving.sort((a, b) => a - b)];
  const arrivals = [
    ...state.arrivals.filter(({ brokerId }) => replicas.includes(brokerId)),
    ...target
      .filter((id) => !state.replicas.includes(id))
      .map((brokerId) => ({ brokerId, leaderEpoch: state.leaderEpoch + 1 })),
  ];
  const isSameSet = replicas.length === original.length && replicas.length === target.length;
  return { ...state, replicas, arrivals, reassignment: isSameSet ? null : { original, target } };
}

/** Drops the old replicas if the new ones are in sync and can commit without them. Otherwise `state` itself. */
export function finishMove(
  state: PartitionState,
  minInsyncReplicas: (replicationFactor: number) => number,
): PartitionState {
  if (state.reassignment === null) return state;
  const { original, target } = state.reassignment;
  const isr = state.isr.filter((id) => target.includes(id));
  // As in Kafka, a partition that is to have fewer replicas first has every one of them in sync.
  const awaited = target.length < original.length ? target : addingReplicas(state);
  if (!awaited.every((id) => isr.includes(id))) return state;
  const successor = target.find((id) => isr.includes(id));
  if (successor === undefined || isr.length < minInsyncReplicas(target.length)) return state;
  return {
    ...state,
    replicas: target,
    reassignment: null,
    arrivals: state.arrivals.filter(({ brokerId }) => target.includes(brokerId)),
    leader: isr.includes(state.leader) ? state.leader : successor,
    isr,
    eligible: [],
    lastKnownEligible: [],
  };
}
