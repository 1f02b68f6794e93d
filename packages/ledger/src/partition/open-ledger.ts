import type { Fragment, LedgerState, LedgerSummary } from '@lograft/metadata';
import type { BatchHeader } from '@lograft/protocol';
import { LedgerWriter } from '../client/ledger-writer.ts';
import { buildEntry, emptySummary, type Entry } from '../entry.ts';
import type { Ownership } from './ownership.ts';

/** Small entries take longer to replay than their bytes suggest. */
const MAX_ENTRIES_BETWEEN_SNAPSHOTS = 16_384;
/** However many producers there are, snapshots stay a small part of a ledger. */
const MIN_BYTES_PER_SNAPSHOT_BYTE = 4;
/** A bookie that keeps failing and returning costs a ledger no more often than this. */
const MIN_AGE_FOR_BACKFILL_MS = 1000;

export interface OpenLedgerEvents {
  /** The partition's producers, as of an offset. */
  snapshot(endOffset: number): Buffer;
  onConfirmed(entries: readonly Entry[]): void;
  onTrouble(): void;
}

/** The ledger that an owner is writing: its batches, the snapshots between them, and when it has had enough. */
export class OpenLedger {
  readonly id: number;
  readonly writer: LedgerWriter;
  written: LedgerSummary;
  confirmed: LedgerSummary;
  private readonly openedMs: number;
  private firstBatchWallMs: number | undefined;
  private lastSnapshot = { atBytes: 0, sizeBytes: 0 };

  constructor(
    private readonly ownership: Ownership,
    ledger: LedgerState,
    private readonly events: OpenLedgerEvents,
  ) {
    const { host, bookies } = ownership.context;
    this.id = ledger.id;
    this.openedMs = host.clock.monotonicMs();
    this.written = this.confirmed = emptySummary(ledger.baseOffset);
    this.writer = new LedgerWriter(bookies, {
      quorums: ledger,
      ensemble: (ledger.fragments[0] as Fragment).ensemble,
      firstEntry: 0,
      isRecovery: false,
      onConfirmed: (entries) => {
        this.confirmed = (entries.at(-1) as Entry).summary;
        events.onConfirmed(entries);
      },
      onTrouble: () => events.onTrouble(),
    });
  }

  get isFull(): boolean {
    const { config, context } = this.ownership;
    const { entryCount, sizeBytes } = this.written;
    if (this.firstBatchWallMs === undefined) return false;
    const ageMs = context.host.clock.wallMs() - this.firstBatchWallMs;
    return (
      entryCount >= config.ledgerMaxEntries ||
      sizeBytes >= config.ledgerMaxBytes ||
      ageMs >= config.ledgerRollMs
    );
  }

  /** A bookie fetches the entries that it has missed only from sealed ledgers. */
  get needsBackfill(): boolean {
    const ageMs = this.ownership.context.host.clock.monotonicMs() - this.openedMs;
    return ageMs >= MIN_AGE_FOR_BACKFILL_MS && this.writer.hasLaggardBack;
  }

  /** Call before the producers have seen the batch. */
  addBatch(batch: Buffer, { lastOffset, maxTimestamp }: BatchHeader): void {
    if (this.isSnapshotDue()) this.addSnapshot();
    this.firstBatchWallMs ??= this.ownership.context.host.clock.wallMs();
    const { written } = this;
    this.add(batch, {
      entryCount: written.entryCount + 1,
      endOffset: lastOffset + 1,
      sizeBytes: written.sizeBytes + batch.length,
      maxTimestamp: Math.max(written.maxTimestamp, maxTimestamp),
      snapshotEntry: written.snapshotEntry,
    });
  }

  /** One entry, so it is there whole or not at all. */
  addSnapshot(): void {
    const { entryCount, endOffset, sizeBytes } = this.written;
    const snapshot = this.events.snapshot(endOffset);
    const { ownership } = this;
    if (!ownership.context.bookies.fitsInRequest(snapshot)) {
      ownership.complain(
        `${ownership.name} cannot be written to until socket.request.max.bytes is raised: ` +
          `the snapshot of its producers and aborted transactions has ${snapshot.length} bytes`,
      );
    }
    this.lastSnapshot = { atBytes: sizeBytes, sizeBytes: snapshot.length };
    this.add(snapshot, { ...this.written, entryCount: entryCount + 1, snapshotEntry: entryCount });
  }

  private isSnapshotDue(): boolean {
    const { config, context } = this.ownership;
    const { entryCount, sizeBytes, snapshotEntry } = this.written;
    if (entryCount === 0) return true;
    const sinceBytes = sizeBytes - this.lastSnapshot.atBytes;
    const isFar =
      sinceBytes >= context.config.ledgerSnapshotIntervalBytes ||
      entryCount - snapshotEntry >= MAX_ENTRIES_BETWEEN_SNAPSHOTS;
    const isWorthIt = sinceBytes >= MIN_BYTES_PER_SNAPSHOT_BYTE * this.lastSnapshot.sizeBytes;
    return isFar && isWorthIt && entryCount + 1 !== config.ledgerMaxEntries;
  }

  private add(payload: Buffer, summary: LedgerSummary): void {
    this.written = summary;
    this.writer.add(buildEntry(this.id, this.confirmed.entryCount - 1, summary, payload));
  }
}
