import type { TopicPartition } from '../cluster/topic.ts';

export interface ClusterProblem {
  /** Stable, such as `NODE_DOWN` or `PARTITIONS_OFFLINE`. Later releases may add others. */
  readonly code: string;
  /** Clients are affected, as against the cluster having less to spare. */
  readonly isCritical: boolean;
  /** In plain words. It names no topic. */
  readonly message: string;
  readonly nodeIds: readonly number[];
  /** The first 20 of those that it concerns. */
  readonly partitions: readonly TopicPartition[];
}

export interface NodeDescription {
  readonly id: number;
  /** Of `broker`, `controller` and `bookie`. */
  readonly roles: readonly string[];
  /** A broker's first listener. For any other node, where nodes reach it. */
  readonly host: string;
  readonly port: number;
  readonly rack: string | undefined;
  /** `up`; `unready` while it starts or stops; `down`; or `unknown` if there is no controller to say. */
  readonly state: string;
  /** The version of Lograft that it ran when it last joined. */
  readonly release: string | undefined;
  /** The disk of its `log.dirs`, if the node answered. While it `isFull`, writes are refused. */
  readonly disk:
    | { readonly capacityBytes: number; readonly freeBytes: number; readonly isFull: boolean }
    | undefined;
}

/** A node's copy of the metadata log. One without a vote is an observer. */
export interface QuorumMember {
  readonly nodeId: number;
  readonly directoryId: string;
  /** Where the controller reaches it. */
  readonly host: string;
  readonly port: number;
  readonly isVoter: boolean;
  readonly isCaughtUp: boolean;
  /** How many committed entries it lacks. Undefined if this controller has not heard from it. */
  readonly lag: number | undefined;
}

export interface ClusterHealth {
  readonly clusterId: string;
  /** That of what the cluster writes. It rises once every node's release knows a newer one. */
  readonly formatVersion: number;
  /** Undefined if no broker can reach one. `quorum` is then empty. */
  readonly controller: { readonly id: number; readonly term: number } | undefined;
  /** In order of id, as is `quorum`. */
  readonly nodes: readonly NodeDescription[];
  /** Brokers that were unregistered, and controllers that have stopped and have no vote. */
  readonly departedNodeIds: readonly number[];
  readonly quorum: readonly QuorumMember[];
  /** The critical first. A healthy cluster has none. */
  readonly problems: readonly ClusterProblem[];
}
