// Follows ledgers through the newest metadata, the bookies' sockets and the owners' high watermarks.
import type { Image, LedgerState } from '@lograft/metadata';
import { readBatchHeader } from '@lograft/protocol';
import {
  isSnapshot,
  parseEntry,
  payloadOf,
  Status,
} from '../../../../packages/ledger/src/internals.fixture.ts';
import type { ClusterNode } from '../../cluster-node.ts';
import type { Observer } from '../observer.ts';
import type { PartitionRecord } from '../partition-record.ts';
import { type BookieListener, tapBookie } from './bookie-wiretap.ts';
import { type EntryRecord, LedgerRecord, namedBy } from './ledger-record.ts';
import { durableEntries } from './stored-entries.ts';

export class LedgerObserver {
  /** In order of id. Deleted ones too. */
  readonly byId = new Map<number, LedgerRecord>();
  /** The ids of the stores that have lost files, or had bits flipped. */
  readonly harmedStores = new Set<string>();
  /** By node id, in the newest metadata. */
  private readonly storeIds = new Map<number, string>();

  /** Must be made before any node starts. */
  constructor(private readonly observer: Observer) {
    for (const node of observer.cluster.bookies)
      node.wrapHost = (host) => tapBookie(host, this.listenTo(node));
  }

  get live(): LedgerRecord[] {
    return [...this.byId.values()].filter(({ isDeleted }) => !isDeleted);
  }

  storeIdOf({ id }: ClusterNode): string {
    return this.storeIds.get(id) ?? '';
  }

  /** To be called before a fault takes anything from the bookie's files. */
  noteHarm(node: ClusterNode): void {
    this.harmedStores.add(this.storeIdOf(node));
  }

  durableOn(node: ClusterNode): Set<EntryRecord> {
    return durableEntries(node, this.byId);
  }

  /** The partitions' states are still those of the metadata before. */
  adopt({ ledgers }: Image): void {
    const { observer } = this;
    for (const { id, storeId } of ledgers.bookies.values()) this.storeIds.set(id, storeId);
    for (const ledger of this.live) {
      const state = ledgers.byId.get(ledger.state.id);
      if (state?.version === ledger.state.version) continue;
      // One decision may seal a ledger and trim it, and then the start has passed it.
      const { topicId, index, sealed, baseOffset } = ledger.state;
      const isPassed = ledger.partition.isDeleted || ledgers.chain(topicId, index).startOffset > baseOffset;
      ledger.wasRemovedAsEmpty = state === undefined && sealed === null && !isPassed;
      this.change(ledger, state);
    }
    for (const state of ledgers.byId.values()) {
      if (this.byId.has(state.id)) continue;
      const ledger = new LedgerRecord(observer.partitionOf(state)!, state);
      this.byId.set(state.id, ledger);
      observer.tell('onLedger', ledger, undefined);
    }
    for (const partition of observer.partitions) {
      if (!partition.isLedger || partition.isDeleted) continue;
      const { state, highestStartOffset } = partition;
      const chain = ledgers.chain(state.topicId, state.index);
      observer.tell('onChain', partition, chain);
      if (chain.startOffset <= highestStartOffset) continue;
      const { startOffset } = chain;
      partition.highestStartOffset = startOffset;
      const node = state.leader < 0 ? observer.cluster.brokers[0]! : observer.cluster.node(state.leader);
      observer.tell('onNewStart', { partition, node, startOffset }, highestStartOffset);
    }
  }

  /** Takes all below the high watermark of the owner of that epoch as confirmed. */
  onHighWatermark(partition: PartitionRecord, leaderEpoch: number, offset: number): void {
    for (const ledger of this.byId.values()) {
      if (ledger.partition !== partition || ledger.state.leaderEpoch !== leaderEpoch) continue;
      while (ledger.confirmedEndOffset < offset) {
        const next = ledger.entries[ledger.confirmedCount];
        if (next === undefined || next.summary.endOffset > offset) break;
        this.confirm(ledger, next);
      }
    }
    this.observer.tell('onHighWatermark', partition, offset);
  }

  private change(ledger: LedgerRecord, state: LedgerState | undefined): void {
    const before = ledger.state;
    ledger.state = state ?? before;
    ledger.isDeleted = state === undefined;
    if (state?.sealed) {
      const named = new Set(namedBy(state).map(({ storeId }) => storeId));
      for (const storeId of this.storeIds.values()) if (!named.has(storeId)) ledger.released.add(storeId);
      for (const entry of ledger.entries.slice(ledger.confirmedCount, state.sealed.entryCount))
        this.confirm(ledger, entry);
    }
    this.observer.tell('onLedger', ledger, before);
  }

  private confirm(ledger: LedgerRecord, entry: EntryRecord): void {
    const { partition } = ledger;
    const fromOffset = partition.committed.length;
    const commits = entry.records.length > 0 && ledger.confirmedEndOffset === fromOffset;
    ledger.confirmedCount++;
    this.observer.tell('onConfirmation', ledger, entry);
    if (!commits) return;
    partition.commit(entry.records);
    this.observer.tell('onCommit', partition, fromOffset);
  }

  private entryOf(bytes: Buffer): { ledger: LedgerRecord; entry: EntryRecord } {
    const parsed = parseEntry(Buffer.from(bytes));
    const ledger = parsed && this.byId.get(parsed.ledgerId);
    if (parsed === undefined || ledger === undefined)
      throw new Error('a bookie was sent an entry of no ledger');
    const payload = payloadOf(parsed);
    const entry = (ledger.entries[parsed.entryId] ??= {
      ...parsed,
      records: isSnapshot(parsed)
        ? []
        : ledger.partition.recordsOf({ header: readBatchHeader(payload, 0), bytes: payload })!,
      acknowledgedBy: new Set(),
      acknowledgedToWriterBy: new Set(),
    });
    if (!entry.bytes.equals(bytes)) throw new Error(`${ledger.name} has two entries ${parsed.entryId}`);
    return { ledger, entry };
  }

  private listenTo(node: ClusterNode): BookieListener {
    const { observer } = this;
    return {
      onAdd: ({ storeId, entries }) => {
        const adds = entries.map(({ bytes, isRecovery }) => {
          const { ledger, entry } = this.entryOf(bytes);
          return { node, storeId, ledger, entry, isRecovery, wasFenced: ledger.fencedBy.has(storeId) };
        });
        return ({ statuses }) => {
          for (const [place, add] of adds.entries()) {
            const status = statuses[place]!;
            if (status === Status.OK) add.entry.acknowledgedBy.add(storeId);
            if (status === Status.OK && !add.isRecovery) add.entry.acknowledgedToWriterBy.add(storeId);
            observer.tell('onAdd', { ...add, status });
          }
        };
      },
      onRead: ({ storeId, ledgerId, fence, entryIds }) => {
        const ledger = this.byId.get(ledgerId);
        if (ledger === undefined) return () => {};
        const owed = entryIds.map((entryId) => ledger.entries[entryId]?.acknowledgedBy.has(storeId));
        return ({ status, entries }) => {
          if (status !== Status.OK) return;
          const isNewFence = fence && !ledger.fencedBy.has(storeId);
          if (fence) ledger.fencedBy.add(storeId);
          if (isNewFence) observer.tell('onFence', node, ledger);
          for (const [place, answer] of entries.entries()) {
            const entry = ledger.entries[entryIds[place]!];
            if (entry === undefined) continue;
            if (answer.status === Status.ABSENT)
              observer.tell('onDenial', { node, storeId, ledger, entry, wasAcknowledged: owed[place]! });
            const mayBeCounted = ledger.state.sealed === null && !entry.acknowledgedBy.has(storeId);
            if (answer.status !== Status.OK || !mayBeCounted) continue;
            entry.acknowledgedBy.add(storeId);
            observer.tell('onCopyShown', { node, storeId, ledger, entry });
          }
        };
      },
    };
  }
}
