import type { ClientEvent } from '@lograft/client';
import type { Image, PartitionState } from '@lograft/metadata';
import type { ErrorName } from '@lograft/protocol';
import type { RaftCore } from '../../../packages/raft/src/internals.fixture.ts';
import type { Replica } from '../../../packages/replication/src/internals.fixture.ts';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import type { History, Read, Send } from '../history.ts';
import type { CopyRecord } from './copy-record.ts';
import type { OffsetRead, OffsetWrite, Ownership } from './group-wiretap.ts';
import type { LedgerObserver } from './ledgers/ledger-observer.ts';
import type { LedgerWatcher } from './ledgers/ledger-watcher.ts';
import type { PartitionRecord } from './partition-record.ts';

/** What is wrong, if anything. */
export type Verdict = string | undefined | void;

/** Hears of each change as it happens, so that nothing needs to scan the cluster after every event. */
export interface Watcher extends LedgerWatcher {
  /** The node's term, role, log or commit index has changed. */
  onRaft?(node: ClusterNode, raft: RaftCore): Verdict;
  onImage?(node: ClusterNode, appliedIndex: number, image: Image): Verdict;
  /** The newest metadata has changed the partition. */
  onState?(partition: PartitionRecord, before: PartitionState): Verdict;
  /** The partition is new, or its topic's settings have changed. Its state may be about to. */
  onSettings?(partition: PartitionRecord): Verdict;
  /** A log has been opened or cut. */
  onRecovery?(copy: CopyRecord, before: CopyRecord): Verdict;
  /** A broker that a move had dropped has opened its log for a new stay. */
  onReturn?(copy: CopyRecord, before: CopyRecord): Verdict;
  /** A log's contents or high watermark have changed. */
  onCopy?(copy: CopyRecord): Verdict;
  /** The start of a log, or of a chain of ledgers, has risen above every earlier one, from this offset. */
  onNewStart?(log: Pick<CopyRecord, 'partition' | 'node' | 'startOffset'>, fromOffset: number): Verdict;
  /** A log has been seen to lack these offsets, above its start. */
  onGaps?(copy: CopyRecord, offsets: readonly number[]): Verdict;
  /** DeleteRecords has answered with a low watermark. */
  onDeletion?(partition: PartitionRecord): Verdict;
  /** The records from this offset on have just been committed. */
  onCommit?(partition: PartitionRecord, fromOffset: number): Verdict;
  /** A replica's role, its ISR proposal or its truncation has changed. */
  onRole?(node: ClusterNode, replica: Replica): Verdict;
  onFailure?(node: ClusterNode, error: unknown): Verdict;
  onAcknowledgement?(send: Send): Verdict;
  onRead?(read: Read): Verdict;
  onLatestOffset?(partition: PartitionRecord, offset: number): Verdict;
  /** The coordinator has given a member a partition. */
  onOwnership?(ownership: Ownership): Verdict;
  onOffsetSent?(write: OffsetWrite): Verdict;
  /** A commit has been acknowledged, or refused for certain. */
  onOffsetAnswered?(write: OffsetWrite): Verdict;
  onOffsetRead?(read: OffsetRead): Verdict;
  /** A member has finished with a record. */
  onHandled?(record: { partition: string; offset: number }): Verdict;
  onMemberEvent?(event: ClientEvent): Verdict;
  /** Like `onStall`, for the group. */
  onGroupStall?(awaited: string): Verdict;
  /** A request of a transactional producer has been answered, which may have come after its transaction's end. */
  onLateRequest?(api: 'Produce' | 'EndTxn', error: ErrorName): Verdict;
  /** Markers that the coordinator has sent will be late. */
  onMarkersHeld?(): Verdict;
  /** Like `onStall`, for a transaction that stays open. */
  onTransactionStall?(awaited: string): Verdict;
  /** The faults are over, and this has not happened in good time. */
  onStall?(awaited: string): Verdict;
  /** The cluster has settled, and every partition has been read to its end. */
  atEnd?(history: History): Verdict;
}

export interface Watched {
  readonly cluster: Cluster;
  /** Those of deleted topics too. */
  readonly partitions: readonly PartitionRecord[];
  readonly ledgers: LedgerObserver;
  readonly latestWallMs: number;
}

export interface Invariant {
  readonly name: string;
  watch(watched: Watched): Watcher;
}

export class Violation extends Error {
  constructor(
    readonly invariant: string,
    detail: string,
  ) {
    super(detail);
  }
}
