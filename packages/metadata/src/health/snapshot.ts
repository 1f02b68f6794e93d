// The cluster at one moment, as plain data: all that its health is judged from.
import type { Endpoint } from '@lograft/host';
import type { ResponseOf } from '@lograft/protocol';
import type { Image, TopicState } from '../image.ts';
import { isWritable } from '../ledgers/placement.ts';
import type { Quorums } from '../ledgers/records.ts';
import { effectiveMinInsync } from '../min-insync.ts';
import { addingReplicas, replicationFactorOf } from '../reassignment.ts';
import type { PartitionState } from '../records.ts';
import type { InspectNodes } from './controller-apis.ts';

/** Stands in an ensemble for a bookie that has since lost its files. */
const LOST_BOOKIE = -1;

export interface NodeSnapshot extends Endpoint {
  readonly id: number;
  readonly roles: readonly ('broker' | 'controller' | 'bookie')[];
  readonly rack: string | null;
  /** One that is `unready` answers, but is starting or stopping. Without a controller, all are `unknown`. */
  readonly state: 'up' | 'unready' | 'down' | 'unknown';
  readonly disk: {
    readonly capacityBytes: number;
    readonly freeBytes: number;
    readonly isFull: boolean;
  } | null;
}

/** A voter, or an observer: a node that follows the metadata log without a vote. */
interface ReplicaSnapshot extends Endpoint {
  readonly nodeId: number;
  readonly directoryId: string;
  readonly isVoter: boolean;
  readonly isCaughtUp: boolean;
  /** In entries, or -1 if the controller has not heard from it. */
  readonly lag: number;
}

export interface Place {
  readonly topic: string;
  readonly partition: number;
}

export interface PartitionSnapshot extends Place {
  readonly leader: number;
  readonly replicas: readonly number[];
  readonly isr: readonly number[];
  readonly minInsyncReplicas: number;
}

export interface LedgerPartitionSnapshot extends Place {
  readonly owner: number;
  /** Oldest first, each with the bookie ids of each of its fragments. */
  readonly ledgers: readonly (Quorums & { readonly ensembles: readonly (readonly number[])[] })[];
}

export interface ClusterSnapshot {
  /** Null if none could be reached, and then the rest may be out of date. */
  readonly controller: { readonly id: number; readonly term: number } | null;
  /** In order of id, as is `quorum`. */
  readonly nodes: readonly NodeSnapshot[];
  readonly quorum: readonly ReplicaSnapshot[];
  readonly partitions: readonly PartitionSnapshot[];
  readonly ledgerPartitions: readonly LedgerPartitionSnapshot[];
  readonly writableBookieIds: readonly number[];
}

type Inspection = ResponseOf<typeof InspectNodes>;
type Voter = { readonly nodeId: number; readonly endpoint: Endpoint };

/** `inspection` is the controller's answer, if it gave one. `voters` are those in this node's own log. */
export function takeSnapshot(
  image: Image,
  voters: readonly Voter[],
  inspection: Inspection | undefined,
): ClusterSnapshot {
  const topics = [...image.topics.values()];
  // An observer that has gone is remembered for a while, but nothing depends on it.
  const replicas = (inspection?.replicas ?? []).filter(({ isVoter, report }) => isVoter || report !== null);
  return {
    controller: inspection ? { id: inspection.leaderId, term: inspection.term } : null,
    nodes: nodesOf(image, inspection ? replicas.filter(({ isVoter }) => isVoter) : voters, inspection),
    quorum: replicas.map(({ nodeId, directoryId, endpoint, isVoter, isCaughtUp, matchIndex }) => ({
      nodeId,
      directoryId,
      ...endpoint,
      isVoter,
      isCaughtUp,
      lag: matchIndex < 0 ? -1 : Math.max(0, (inspection?.commitIndex ?? 0) - matchIndex),
    })),
    partitions: topics.flatMap((topic) =>
      topic.isLedger ? [] : topic.partitions.map((state) => snapshotPartition(image, topic, state)),
    ),
    ledgerPartitions: topics.flatMap((topic) =>
      topic.isLedger ? topic.partitions.map((state) => snapshotLedgerPartition(image, topic, state)) : [],
    ),
    writableBookieIds: [...image.ledgers.bookies.values()].filter(isWritable).map(({ id }) => id),
  };
}

function nodesOf(image: Image, voters: readonly Voter[], inspection: Inspection | undefined): NodeSnapshot[] {
  const answering = inspection?.replicas.filter(({ report }) => report !== null) ?? [];
  // One that is decommissioned and stopped has left. If ledgers still need it, they are what is reported.
  const bookies = [...image.ledgers.bookies.values()].filter((each) => each.isLive || !each.isDecommissioned);
  const ids = new Set([
    ...[...voters, ...answering].map(({ nodeId }) => nodeId),
    ...[...image.brokers.values(), ...bookies].map(({ id }) => id),
  ]);
  return [...ids]
    .sort((a, b) => a - b)
    .map((id) => {
      const voter = voters.find(({ nodeId }) => nodeId === id);
      const replica = answering.find(({ nodeId }) => nodeId === id);
      const broker = image.brokers.get(id);
      const bookie = bookies.find((each) => each.id === id);
      const report = replica?.report;
      const isServing = report?.isReady && broker?.isFenced !== true && bookie?.isLive !== false;
      const state = !inspection ? 'unknown' : !report ? 'down' : isServing ? 'up' : 'unready';
      const roles = { broker, controller: voter ?? report?.isController, bookie };
      const endpoint = broker?.listeners[0] ?? (replica ?? voter ?? bookie)?.endpoint;
      return {
        id,
        roles: (['broker', 'controller', 'bookie'] as const).filter((role) => roles[role]),
        host: endpoint?.host ?? '',
        port: endpoint?.port ?? 0,
        rack: (broker ?? bookie)?.rack ?? null,
        state,
        disk: report?.disk ?? null,
      };
    });
}

export function snapshotPartition(
  image: Image,
  { name, settings }: TopicState,
  state: PartitionState,
): PartitionSnapshot {
  return {
    topic: name,
    partition: state.index,
    leader: state.leader,
    // A replica that a move is still filling is not one that the partition has lost.
    replicas: state.replicas.filter((id) => state.isr.includes(id) || !addingReplicas(state).includes(id)),
    isr: state.isr,
    minInsyncReplicas: effectiveMinInsync(
      settings,
      image.defaultMinInsyncReplicas,
      replicationFactorOf(state),
    ),
  };
}

export function snapshotLedgerPartition(
  image: Image,
  { id, name }: TopicState,
  { index, leader }: PartitionState,
): LedgerPartitionSnapshot {
  return {
    topic: name,
    partition: index,
    owner: leader,
    ledgers: image.ledgers
      .chain(id, index)
      .ledgers.map(({ ensembleSize, writeQuorum, ackQuorum, fragments }) => ({
        ensembleSize,
        writeQuorum,
        ackQuorum,
        ensembles: fragments.map(({ ensemble }) =>
          ensemble.map((member) => image.ledgers.bookieOf(member)?.id ?? LOST_BOOKIE),
        ),
      })),
  };
}
