import type { Endpoint, Host } from '@lograft/host';
import type { BufferPool } from '@lograft/protocol';

export type RaftHost = Pick<Host, 'clock' | 'random' | 'disk' | 'network' | 'logger' | 'fail'>;

/** Sees only proposed entries, committed and in order. It may keep no view of the bytes it is given. */
interface StateMachine {
  apply(entry: Buffer): void;
  /** All state as of the last entry applied. The bytes are Raft's from then on. */
  snapshot(): Buffer;
  restore(snapshot: Buffer): void;
}

export interface NodeAddress {
  readonly nodeId: number;
  readonly endpoint: Endpoint;
}

export interface RaftOptions {
  /** Raft's alone, and created when needed. */
  readonly directory: string;
  readonly nodeId: number;
  /** Must be new whenever `directory` has lost its contents, or the node could vote twice in one term. */
  readonly directoryId: string;
  /** Where this node takes Raft requests. */
  readonly endpoint: Endpoint;
  /** A node without the controller role follows as a learner for good. */
  readonly mayVote: boolean;
  /** Those who found the cluster, if this node may be one. After that, only addresses: the log says who votes. */
  readonly voters: readonly NodeAddress[];
  /** More places to look for the cluster. */
  readonly bootstrapServers: readonly Endpoint[];
  /** Randomised from there to twice that. */
  readonly electionTimeoutMs: number;
  readonly snapshotIntervalBytes: number;
  /** How much room the log's file takes ahead of its need. */
  readonly spareBytes: number;
  readonly stateMachine: StateMachine;
  /** The cluster's format version as far as this node knows it, and a check that throws if another is too new. */
  readonly formats: { readonly version: number; check(version: number): void };
  readonly pool: BufferPool;
  /** Called after the status changed or a run of entries was applied, and never from inside a call to the node. */
  onChange(): void;
}

/** An index or a time that the leader does not know is -1. */
export interface ReplicaStatus extends NodeAddress {
  readonly directoryId: string;
  readonly matchIndex: number;
  readonly lastContactWallMs: number;
  readonly lastCaughtUpWallMs: number;
  /** It has not been silent for an election timeout. */
  readonly isLive: boolean;
  /** It is live, and has not been behind for that long either. */
  readonly isCaughtUp: boolean;
}

export interface QuorumStatus {
  readonly leaderId: number;
  readonly term: number;
  readonly commitIndex: number;
  /** The voters have not changed since this index, which may be uncommitted. */
  readonly votersIndex: number;
  readonly voters: ReplicaStatus[];
  readonly observers: ReplicaStatus[];
}

/** A proposal that fails with this may yet be committed by the next leader. */
export class NotLeaderError extends Error {
  override readonly name = 'NotLeaderError';

  constructor() {
    super('This node is not the Raft leader.');
  }
}
