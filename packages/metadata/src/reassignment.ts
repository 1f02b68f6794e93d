// What follows from a partition's `reassignment`. While there is one, `replicas` has the old and the new alike.
import type { PartitionState } from './records.ts';

type Assigned = Pick<PartitionState, 'replicas' | 'reassignment'>;

/** What `min.insync.replicas` goes by. It changes only in the step that completes a move. */
export function replicationFactorOf({ replicas, reassignment }: Assigned): number {
  return (reassignment?.original ?? replicas).length;
}

/** The replicas that the partition has once its move, if any, is complete. */
export function targetReplicas({ replicas, reassignment }: Assigned): readonly number[] {
  return reassignment?.target ?? replicas;
}

export function addingReplicas({ reassignment }: Assigned): number[] {
  return reassignment?.target.filter((id) => !reassignment.original.includes(id)) ?? [];
}

export function removingReplicas({ replicas, reassignment }: Assigned): number[] {
  return reassignment === null ? [] : replicas.filter((id) => !reassignment.target.includes(id));
}

/** The leader epoch in which a broker last became a replica, or 0 if it has been one from the start. */
export function arrivalEpochOf({ arrivals }: Pick<PartitionState, 'arrivals'>, brokerId: number): number {
  return arrivals.find((arrival) => arrival.brokerId === brokerId)?.leaderEpoch ?? 0;
}
