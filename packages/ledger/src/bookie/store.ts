import { Condition, DiskError, type Host } from '@lograft/host';
import { isDiskFull, LogDisk } from '@lograft/storage';
import { LRUCache } from 'lru-cache';
import type { Entry } from '../entry.ts';
import { Checkpointer } from './checkpointer.ts';
import type { BookieConfig } from './config.ts';
import { EntryReader } from './entry-reader.ts';
import { ROW_BYTES } from './entry-table.ts';
import { explained } from './failures.ts';
import { FreeSpace } from './free-space.ts';
import { Holdings } from './holdings.ts';
import { saltOf } from './journal-frame.ts';
import { Journal } from './journal.ts';
import { FENCE_ID, type StoredRecord } from './record.ts';
import { replay, type Replayed, type StoreParts } from './replay.ts';
import { WriteCache } from './write-cache.ts';

const MAX_OPEN_FILES = 64;
/** What a cached table costs beyond its rows. */
const TABLE_OVERHEAD_BYTES = 256;
const MAX_WAIT_FOR_ROOM_MS = 10_000;
const NO_BYTES = Buffer.alloc(0);

export type StoreHost = Pick<Host, 'clock' | 'disk' | 'logger' | 'fail'>;

/** Entries and fences, kept durably. It knows nothing of the cluster. */
export class Store {
  readonly holdings: Holdings;
  readonly reader: EntryReader;
  readonly space: FreeSpace;
  readonly checkpointer: Checkpointer;
  addedBytes = 0;
  /** Called when the journal has taken something. */
  onWrite: () => void = () => {};
  private readonly journal: Journal;
  private readonly flushed: Condition;
  /** Fences that are in force and not yet durable, and the write that is to make them so. */
  private readonly fencing = new Map<number, Promise<boolean>>();
  private flushing: Promise<void> | undefined;
  /** The last flush failed, or this one has stalled. */
  private isFlushLate = false;

  static async open(host: StoreHost, config: BookieConfig, id: string): Promise<Store> {
    const holdings = new Holdings(host.logger);
    const parts: StoreParts = {
      config,
      holdings,
      logger: host.logger,
      salt: saltOf(id),
      disk: new LogDisk(host.disk, MAX_OPEN_FILES, host.fail),
      cache: new WriteCache(config.writeCacheBytes),
      tables: new LRUCache({
        maxSize: config.indexCacheBytes,
        sizeCalculation: ({ rowCount }) => TABLE_OVERHEAD_BYTES + rowCount * ROW_BYTES,
      }),
      onLoss: (span) => holdings.noteLoss(span),
    };
    const store = new Store(
      host,
      id,
      parts,
      await explained([config.journalDirectory, ...config.ledgerDirectories].join(' or '), replay(parts)),
    );
    await store.space.measure();
    return store;
  }

  private constructor(
    private readonly host: StoreHost,
    readonly id: string,
    private readonly parts: StoreParts,
    replayed: Replayed,
  ) {
    const { clock } = host;
    const { config, holdings, cache } = parts;
    this.holdings = holdings;
    this.reader = new EntryReader(holdings, cache);
    this.flushed = new Condition(clock);
    this.space = new FreeSpace(host, config, () => this.checkpointer.unflushedBytes);
    this.journal = new Journal(
      {
        ...parts,
        clock,
        directory: config.journalDirectory,
        onSynced: (records) => this.onSynced(records),
        onFailure: (error) => this.report(error, 'write its journal'),
      },
      replayed.basePosition,
      replayed.end,
    );
    this.checkpointer = new Checkpointer(
      { ...parts, clock, journal: this.journal, space: this.space },
      replayed,
    );
  }

  /** One write cache is being flushed, and another has filled. */
  get isBacklogged(): boolean {
    return this.checkpointer.unflushedBytes >= 2 * this.parts.config.writeCacheBytes;
  }

  /** A backlog that waiting has not cleared. No entry is taken, so that memory stays bounded. */
  get isStuck(): boolean {
    return this.isBacklogged && this.isFlushLate;
  }

  get isFlushDue(): boolean {
    return this.checkpointer.unflushedBytes >= this.parts.config.writeCacheBytes;
  }

  /** Resolves when the backlog has cleared, or will not soon. */
  async whenFlushed(): Promise<void> {
    if (!this.isFlushLate) void this.flush();
    const isOver = await this.flushed.until(
      () => !this.isBacklogged || this.isFlushLate,
      MAX_WAIT_FOR_ROOM_MS,
    );
    if (!isOver) this.isFlushLate = true;
  }

  /** A ledger whose fence may have been lost counts. */
  isFenced(ledgerId: number): boolean {
    const { fenced, doubtedBelow } = this.holdings;
    return fenced.has(ledgerId) || this.fencing.has(ledgerId) || ledgerId < doubtedBelow;
  }

  /** Copies the entry, and says whether it was synced. One that is here already is stored again, beside the other. */
  add({ ledgerId, entryId, bytes }: Entry): Promise<boolean> {
    this.addedBytes += bytes.length;
    this.space.claim(bytes.length);
    return this.journal.append(ledgerId, entryId, bytes);
  }

  /** In force at once. Says whether it is durable, as every add begun before it then is, or has failed. */
  async fence(ledgerId: number): Promise<boolean> {
    if (this.holdings.fenced.has(ledgerId)) return true;
    const writing = this.fencing.get(ledgerId) ?? this.journal.append(ledgerId, FENCE_ID, NO_BYTES);
    this.fencing.set(ledgerId, writing);
    const isSynced = await writing;
    if (this.fencing.get(ledgerId) === writing) this.fencing.delete(ledgerId);
    return isSynced;
  }

  /** Never rejects. After a failure, only another call tries again. */
  flush(): Promise<void> {
    return (this.flushing ??= this.flushWhileDue().catch(this.host.fail));
  }

  /** For work that can be tried again later. Anything but a failure of the disk is thrown on. */
  report(error: unknown, task: string): void {
    if (!(error instanceof DiskError)) throw error;
    if (isDiskFull(error)) this.space.noteFull();
    else this.host.logger.warn({ error: error.message }, `This bookie could not ${task}`);
  }

  /** Flushes, so that the next start has nothing to replay. */
  async close(): Promise<void> {
    this.flushed.close();
    await this.flushing;
    if (this.checkpointer.unflushedBytes > 0 || this.checkpointer.isSaveDue) await this.flush();
    await this.journal.close();
    await this.flushing;
    await Promise.all([...this.holdings.logs].map((log) => log.close()));
  }

  private onSynced(records: readonly StoredRecord[]): void {
    for (const record of records) {
      this.holdings.addJournaled(record);
      this.holdings.noteIntact(record.ledgerId, record.entryId);
    }
    if (this.isFlushDue && !this.isFlushLate) void this.flush();
    this.onWrite();
  }

  private async flushWhileDue(): Promise<void> {
    try {
      do {
        await this.checkpointer.flush();
        this.isFlushLate = false;
        this.flushed.notify();
      } while (this.isFlushDue);
    } catch (error) {
      this.report(error, 'move entries to an entry log');
      this.isFlushLate = true;
      this.flushed.notify();
    } finally {
      this.flushing = undefined;
    }
  }
}
