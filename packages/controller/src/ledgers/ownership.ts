// Who owns a ledger partition. Its data is on the bookies, so any live broker will do, and nothing is ever lost by the choice.
import { Election, type Image, NO_LEADER, type PartitionState } from '@lograft/metadata';
import { refusal } from '@lograft/protocol';
import { decided, type Decision } from '../decision.ts';

/** Finds owners within one decision, and counts those that it has found, so that many partitions are spread out. */
export class Owners {
  /** How many partitions, of either mode, each live broker leads. Counted only if an owner is needed. */
  private loads: Map<number, number> | undefined;

  constructor(
    private readonly image: Image,
    private readonly isLive: (brokerId: number) => boolean = (id) => image.isLive(id),
  ) {}

  initialState(topicId: string, index: number, preferredOwner: number): PartitionState {
    const ownerless = {
      topicId,
      index,
      replicas: [preferredOwner],
      isr: [],
      eligible: [],
      lastKnownEligible: [],
      leader: NO_LEADER,
      election: Election.CLEAN,
      leaderEpoch: 0,
      partitionEpoch: 0,
      preferredOwner,
      reassignment: null,
      arrivals: [],
    };
    return { ...this.settle(ownerless), leaderEpoch: 0, partitionEpoch: 0 };
  }

  /** The state once an owner that is not live has been replaced, or `current` itself if nothing changes. */
  settle(current: PartitionState): PartitionState {
    if (this.isLive(current.leader)) return current;
    const loads = (this.loads ??= this.countLoads());
    const [lightest] = [...loads].sort(([a, loadA], [b, loadB]) => loadA - loadB || a - b);
    const owner = loads.has(current.preferredOwner) ? current.preferredOwner : lightest?.[0];
    if (owner !== undefined) loads.set(owner, (loads.get(owner) ?? 0) + 1);
    return withOwner(current, owner ?? NO_LEADER);
  }

  private countLoads(): Map<number, number> {
    const loads = new Map([...this.image.brokers.keys()].filter(this.isLive).map((id) => [id, 0]));
    for (const { partitions } of this.image.topics.values()) {
      for (const { leader } of partitions) {
        const load = loads.get(leader);
        if (load !== undefined) loads.set(leader, load + 1);
      }
    }
    return loads;
  }
}

/** A new owner always has a new leader epoch, which is what puts the open ledger in recovery. */
export function withOwner(current: PartitionState, owner: number): PartitionState {
  if (owner === current.leader) return current;
  return {
    ...current,
    leader: owner,
    replicas: owner === NO_LEADER ? current.replicas : [owner],
    isr: owner === NO_LEADER ? [] : [owner],
    leaderEpoch: current.leaderEpoch + 1,
    partitionEpoch: current.partitionEpoch + 1,
  };
}

/** That broker takes over now, and is the one that the partition goes back to after a failover. */
export function withPreferredOwner(current: PartitionState, brokerId: number): PartitionState {
  if (current.leader === brokerId && current.preferredOwner === brokerId) return current;
  const partitionEpoch = current.partitionEpoch + 1;
  return { ...withOwner(current, brokerId), preferredOwner: brokerId, partitionEpoch };
}

export function changeOwner(image: Image, current: PartitionState, brokerId: number): Decision {
  if (!image.brokers.has(brokerId))
    return refusal('INVALID_REQUEST', `The cluster has no broker ${brokerId}.`);
  if (!image.isLive(brokerId)) return refusal('BROKER_NOT_AVAILABLE', `Broker ${brokerId} is down.`);
  const value = withPreferredOwner(current, brokerId);
  return decided(value === current ? [] : [{ kind: 'partition', value }]);
}
