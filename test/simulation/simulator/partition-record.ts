// The simulator's own account of a partition: what each replica holds, and what has ever been committed.
import type { PartitionState, Settings, TopicConfig } from '@lograft/metadata';
import { batchCrc, type BatchHeader, readMarker, readRecords } from '@lograft/protocol';
import { type Batch, markerIn, textOf } from '../stored-log.ts';
import type { CopyRecord } from './copy-record.ts';
import { TransactionRecord } from './transaction-record.ts';

/** Copies of one record share this object, so logs are compared by identity. */
export interface LoggedRecord {
  readonly value: string;
  readonly key?: string | undefined;
  readonly isTombstone?: boolean;
  readonly timestamp: number;
  readonly leaderEpoch: number;
  readonly opensBatch: boolean;
  /** As it was first written, whatever compaction has made of its batch. */
  readonly transaction?: {
    readonly producerId: bigint;
    readonly marker: 'commit' | 'abort' | undefined;
    readonly coordinatorEpoch: number | undefined;
  };
}

/** Stands where a log has no record any more. Invariants of their own judge whether that was allowed. */
export const GONE: LoggedRecord = { value: '(gone)', timestamp: -1, leaderEpoch: -1, opensBatch: false };

/** All but its transaction. */
export function describeRecord(record: LoggedRecord | undefined): string {
  return JSON.stringify(record && { ...record, transaction: undefined });
}

export function agree(one: LoggedRecord | undefined, other: LoggedRecord | undefined): boolean {
  return one === other || (one === GONE && other !== undefined) || (other === GONE && one !== undefined);
}

interface KnownBatch extends Batch {
  readonly records: LoggedRecord[];
}

export class PartitionRecord {
  readonly name: string;
  readonly isInternal: boolean;
  /** By offset: all that has been below any replica's high watermark. */
  readonly committed: LoggedRecord[] = [];
  readonly transactions = new TransactionRecord();
  /** By key, the offset of its last committed record that is in no open or aborted transaction. */
  readonly newest = new Map<string, number>();
  /** By broker id, the last that each had, even if the partition has since moved away. */
  readonly copies = new Map<number, CopyRecord>();
  /** Set once a run that risks loss has elected a replica that was not known to be complete. */
  mayHaveLost = false;
  isDeleted = false;
  settings: Settings | undefined;
  /** The most that the settings have ever allowed, since a replica may hear of a change late. */
  mayCompact = false;
  retentionMs = Infinity;
  retentionBytes = Infinity;
  /** The greatest offsets that DeleteRecords has been given, and has answered with. */
  requestedStartOffset = 0;
  deletedOffset = 0;
  highestStartOffset = 0;
  private readonly batchesByOffset: KnownBatch[][] = [];

  /** `state` is the newest that any node has applied. */
  constructor(
    readonly topic: string,
    public state: PartitionState,
    /** Such a partition has no `copies`: its ledgers are followed instead. */
    readonly isLedger: boolean,
  ) {
    this.name = `${topic}-${state.index}`;
    this.isInternal = topic.startsWith('__');
  }

  get isPromised(): boolean {
    return !this.mayHaveLost && !this.isDeleted;
  }

  get assignedCopies(): CopyRecord[] {
    return this.state.replicas.flatMap((id) => this.copies.get(id) ?? []);
  }

  allow({ compact, deletes, retentionMs, retentionBytes }: TopicConfig): void {
    this.mayCompact ||= compact;
    if (!deletes) return;
    this.retentionMs = Math.min(this.retentionMs, retentionMs);
    this.retentionBytes = Math.min(this.retentionBytes, retentionBytes);
  }

  commit(records: readonly LoggedRecord[]): void {
    for (const record of records) {
      for (const offset of this.transactions.add(record, this.committed.push(record) - 1)) {
        const { key } = this.committed[offset]!;
        if (key !== undefined) this.newest.set(key, Math.max(offset, this.newest.get(key) ?? 0));
      }
    }
  }

  /** Whether compaction may take the committed record here: it is replaced, aborted, a tombstone or a marker. */
  isObsolete(offset: number): boolean {
    const { key, isTombstone = false, transaction } = this.committed[offset] ?? {};
    const outcome = this.transactions.outcomeAt(offset);
    if (!this.mayCompact || outcome === 'open') return false;
    if (outcome === 'abort' || transaction?.marker !== undefined) return true;
    return key !== undefined && (isTombstone || this.newest.get(key)! > offset);
  }

  /** The most that any log can have held from this offset on. */
  sizeBytesFrom(offset: number): number {
    const sizes = this.batchesByOffset
      .slice(offset)
      .map((rivals) => Math.max(0, ...rivals.map(({ bytes }) => bytes.length)));
    return sizes.reduce((sum, sizeBytes) => sum + sizeBytes, 0);
  }

  /** One for each of the batch's offsets. Undefined if it fails its checksum. */
  recordsOf({ header, bytes }: Batch): LoggedRecord[] | undefined {
    const { baseOffset, lastOffset, leaderEpoch, crc } = header;
    const rivals = (this.batchesByOffset[baseOffset] ??= []);
    const known = rivals.find((rival) => rival.bytes.equals(bytes));
    if (known !== undefined || crc !== batchCrc(bytes)) return known?.records;
    // What compaction leaves of a batch are the same records, if nothing about them has changed.
    const original = this.mayCompact ? rivals.find((rival) => isSameBatch(rival.header, header)) : undefined;
    const records = Array.from({ length: lastOffset - baseOffset + 1 }, () => GONE);
    const marker = markerIn({ header, bytes });
    const coordinatorEpoch = readMarker(bytes, header)?.coordinatorEpoch;
    const part = header.isTransactional && {
      transaction: { producerId: header.producerId, marker, coordinatorEpoch },
    };
    for (const record of readRecords(bytes)) {
      const index = record.offset - baseOffset;
      const logged = {
        value: marker ?? textOf(record),
        key: marker ? undefined : record.key?.toString('latin1'),
        isTombstone: record.value === null,
        timestamp: record.timestamp,
        leaderEpoch,
        opensBatch: index === 0,
      };
      const former = original?.records[index];
      records[index] =
        former && describeRecord(former) === describeRecord(logged) ? former : { ...logged, ...part };
    }
    rivals.push({ header, bytes: Buffer.from(bytes), records });
    return records;
  }
}

function isSameBatch(one: BatchHeader, other: BatchHeader): boolean {
  const fields = ['lastOffset', 'leaderEpoch', 'producerId', 'producerEpoch', 'baseSequence'] as const;
  return fields.every((field) => one[field] === other[field]);
}
