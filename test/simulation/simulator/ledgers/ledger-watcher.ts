import type { Chain, LedgerState } from '@lograft/metadata';
import type { ClusterNode } from '../../cluster-node.ts';
import type { PartitionRecord } from '../partition-record.ts';
import type { Verdict } from '../watcher.ts';
import type { EntryRecord, LedgerRecord } from './ledger-record.ts';

/** A bookie's word on one entry. What "was" is as things stood when the request arrived. */
export interface Answer {
  readonly node: ClusterNode;
  readonly storeId: string;
  readonly ledger: LedgerRecord;
  readonly entry: EntryRecord;
}

export interface LedgerWatcher {
  /** The newest metadata has added, changed or deleted the ledger. Its partition's state is still the one before. */
  onLedger?(ledger: LedgerRecord, before: LedgerState | undefined): Verdict;
  /** The metadata is newer, and the chain may have changed. */
  onChain?(partition: PartitionRecord, chain: Chain): Verdict;
  /** The entry has come below an owner's high watermark, or within a seal. */
  onConfirmation?(ledger: LedgerRecord, entry: EntryRecord): Verdict;
  /** That of an owner, perhaps a deposed one. */
  onHighWatermark?(partition: PartitionRecord, offset: number): Verdict;
  onAdd?(answer: Answer & { status: number; isRecovery: boolean; wasFenced: boolean }): Verdict;
  /** One of an open ledger that it has not acknowledged. A recovery counts it towards the ack quorum. */
  onCopyShown?(answer: Answer): Verdict;
  onDenial?(answer: Answer & { wasAcknowledged: boolean }): Verdict;
  /** The bookie has answered its first fencing read of the ledger. */
  onFence?(node: ClusterNode, ledger: LedgerRecord): Verdict;
  /** A bookie has started, or has added or removed a file. */
  onBookieFiles?(node: ClusterNode): Verdict;
  /** Like `onStall`, for the copies of entries and the space of deleted ones. */
  onRepairStall?(awaited: string): Verdict;
}
