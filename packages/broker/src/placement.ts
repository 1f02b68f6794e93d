// Kafka's classic replica placement. Leaders go round the brokers from `startIndex`; each partition's followers
// sit a gap further on, and the gap grows with each lap so that one broker's partitions fail over to different ones.
import type { Image } from '@lograft/metadata';
import { type Refusal, refusal } from '@lograft/protocol';

export interface PlacementBroker {
  readonly id: number;
  readonly rack: string | null;
}

export interface PlacementRequest {
  readonly partitions: number;
  /** How many partitions the topic has already. */
  readonly firstPartition?: number;
  readonly replicationFactor: number;
  readonly startIndex: number;
  readonly nextReplicaShift: number;
}

/** The brokers of each partition, preferred leader first. */
export type Placement = { readonly ok: true; readonly assignment: number[][] } | Refusal;

/** A broker that is down keeps its share, unless that would leave a partition with nobody to lead it. */
export function placeInCluster(image: Image, request: PlacementRequest): Placement {
  const placed = placeReplicas([...image.brokers.values()], request);
  if (!placed.ok || placed.assignment.every((replicas) => replicas.some((id) => image.isLive(id))))
    return placed;
  const live = image.liveBrokers();
  if (live.length >= request.replicationFactor) return placeReplicas(live, request);
  return refusal(
    'INVALID_REPLICATION_FACTOR',
    `The replication factor is ${request.replicationFactor}, but only ${live.length} of the brokers are live.`,
  );
}

/** The start index and the shift for a topic's further partitions, whose leaders then carry on its round. */
export function resumeIndex(brokers: readonly PlacementBroker[], firstLeaderId: number): number {
  return Math.max(
    0,
    alternateRacks(brokers).ring.findIndex(({ id }) => id === firstLeaderId),
  );
}

export function placeReplicas(brokers: readonly PlacementBroker[], request: PlacementRequest): Placement {
  const { partitions, firstPartition = 0, replicationFactor, startIndex, nextReplicaShift } = request;
  if (partitions < 1) return refusal('INVALID_PARTITIONS', 'The number of partitions must be at least 1.');
  if (replicationFactor < 1)
    return refusal('INVALID_REPLICATION_FACTOR', 'The replication factor must be at least 1.');
  if (replicationFactor > brokers.length) {
    const registered = brokers.length === 1 ? '1 broker is' : `${brokers.length} brokers are`;
    return refusal(
      'INVALID_REPLICATION_FACTOR',
      `The replication factor is ${replicationFactor}, but only ${registered} registered.`,
    );
  }
  const rackless = brokers.find(({ rack }) => rack === null);
  if (rackless !== undefined && brokers.some(({ rack }) => rack !== null)) {
    return refusal(
      'INVALID_REPLICA_ASSIGNMENT',
      `Broker ${rackless.id} has no broker.rack, but other brokers have one.`,
    );
  }

  // With no racks there is in effect one, and the same steps give the plain formula.
  const { ring, rackCount } = alternateRacks(brokers);
  const earlierLaps = Math.floor(Math.max(0, firstPartition - 1) / ring.length);
  const assignment = Array.from({ length: partitions }, (_, position) => {
    const partition = firstPartition + position;
    const first = (partition + startIndex) % ring.length;
    const shift = nextReplicaShift + Math.floor(partition / ring.length) - earlierLaps;
    return pickReplicas(ring, rackCount, { first, shift, replicationFactor });
  });
  return { ok: true, assignment };
}

function pickReplicas(
  ring: readonly PlacementBroker[],
  rackCount: number,
  { first, shift, replicationFactor }: { first: number; shift: number; replicationFactor: number },
): number[] {
  const at = (position: number): PlacementBroker => ring[position % ring.length] as PlacementBroker;
  const chosen = new Set([at(first)]);
  const usedRacks = new Set([at(first).rack]);
  for (let step = 0; chosen.size < replicationFactor; step++) {
    // The gap runs from 1 to n - 1, so it never lands on the leader, and every n - 1 steps choose at least one.
    const candidate = at(first + 1 + ((shift * rackCount + step) % (ring.length - 1)));
    if (usedRacks.has(candidate.rack) && usedRacks.size < rackCount) continue;
    chosen.add(candidate);
    usedRacks.add(candidate.rack);
  }
  return [...chosen].map(({ id }) => id);
}

/** One broker from each rack in turn, with racks in order of name and brokers in order of id. */
function alternateRacks(brokers: readonly PlacementBroker[]): { ring: PlacementBroker[]; rackCount: number } {
  const byId = brokers.toSorted((a, b) => a.id - b.id);
  const rackNames = [...new Set(brokers.map(({ rack }) => rack ?? ''))].sort();
  const racks = rackNames.map((name) => byId.filter(({ rack }) => (rack ?? '') === name));
  return {
    ring: byId.flatMap((_, turn) => racks.flatMap((rack) => rack[turn] ?? [])),
    rackCount: racks.length,
  };
}
