// One partition's log. Appending is synchronous; all that could make it wait is done beforehand, in `whenWritable`.
import { invariant, type Random } from '@lograft/host';
import type { BatchHeader, BufferPool } from '@lograft/protocol';
import { LogClosedError } from './errors.ts';
import type { EpochEnd } from './leader-epochs.ts';
import { Limiter } from './limiter.ts';
import type { LogContents } from './log-contents.ts';
import { LogReader } from './log-reader.ts';
import { LogSyncer, type SyncerHome } from './log-syncer.ts';
import type { ReadAhead } from './read-ahead.ts';
import { type Recovered, recoverLog } from './recovery.ts';
import { isOutOfReach, nextBaseOffset, RollPolicy } from './roll-policy.ts';
import { Segment } from './segment.ts';
import type { SpaceReserve } from './space-reserve.ts';
import { NO_CHUNKS, Tail, type TailCache } from './tail-cache.ts';
import type { FindInBatch, LogSlice, ReadRange, TimestampMatch } from './types.ts';
import type { Reservation } from './write-back.ts';

export interface LogHome extends SyncerHome {
  readonly random: Random;
  readonly pool: BufferPool;
  readonly tailCache: TailCache;
  readonly readAhead: ReadAhead;
  readonly space: SpaceReserve;
}

export class Log {
  /** Whether opening it cut off a torn or damaged tail, or found one missing. */
  readonly wasOpenedShort: boolean;
  private contents: LogContents;
  private reader: LogReader;
  private rollPolicy: RollPolicy;
  private readonly tail: Tail;
  private readonly syncer: LogSyncer;
  private readonly lane = new Limiter(1);
  /** The last of the tasks that keep appends out. */
  private obstacle: Promise<void> | undefined;
  private reservation: Reservation | undefined;
  /** Whether a failed write may have left bytes past the last batch. */
  private hasFragment = false;
  private isClosed = false;

  constructor(
    private readonly home: LogHome,
    recovered: Recovered,
  ) {
    this.wasOpenedShort = recovered.hasLostBatches;
    this.contents = recovered.contents;
    this.reader = new LogReader(this.contents, home);
    this.rollPolicy = new RollPolicy(home, home.config);
    this.tail = new Tail(home.tailCache);
    this.syncer = new LogSyncer(home, recovered);
  }

  get startOffset(): number {
    return this.contents.startOffset;
  }

  get endOffset(): number {
    return this.contents.endOffset;
  }

  /** What lies below this survives a power cut. */
  get syncedOffset(): number {
    return this.syncer.syncedOffset;
  }

  /** -1 if the log is empty. */
  get maxTimestamp(): number {
    return this.contents.maxTimestamp;
  }

  /** -1 if the log is empty. */
  get lastEpoch(): number {
    return this.contents.epochs.lastEpoch;
  }

  /** -1 outside the log. An offset that was skipped counts with the batch before it. */
  epochAt(offset: number): number {
    return offset >= this.startOffset && offset < this.endOffset ? this.contents.epochs.epochAt(offset) : -1;
  }

  /**
   * The greatest epoch with batches here that is not above the one given, and where it ends. With none, epoch -1
   * and the start of the first.
   */
  endOfEpoch(epoch: number): EpochEnd {
    return this.contents.epochs.endOf(epoch, this.endOffset);
  }

  /**
   * Undefined if the batch can be appended right now. Otherwise wait, check again whatever may have changed, and
   * ask again before any other wait: the way is kept clear only until the end of that turn.
   */
  whenWritable(header: BatchHeader): Promise<void> | undefined {
    if (this.obstacle !== undefined) return this.obstacle;
    const { active } = this.contents;
    const isWritable =
      active.file.isOpen &&
      !this.hasFragment &&
      (!this.home.writeBack.isFull || this.reservation?.isHeld === true) &&
      !this.rollPolicy.isDue(active.extent, header) &&
      !this.isMisnamedFor(header) &&
      !this.mustFlushBefore(header);
    return isWritable ? undefined : this.prepare(header);
  }

  /** Appends one checked and stamped batch, which is only lent. A `DiskError` leaves the log as it was. */
  append(batch: Buffer, header: BatchHeader, cacheTail: boolean): void {
    const { endOffset } = this.contents;
    invariant(batch.length === header.sizeBytes, 'a batch is appended whole');
    this.checkOrder(header);
    this.write(batch);
    this.add(header);
    if (cacheTail) this.tail.add(batch, header, endOffset);
    else this.tail.clear();
    this.count(batch.length);
  }

  /** Appends, in one write, as many of the batches as need no roll, and says how many: at least the first. */
  appendRun(bytes: Buffer, headers: readonly BatchHeader[]): number {
    const run = headers.slice(0, this.rollPolicy.countFitting(this.contents.active.extent, headers));
    const sizeBytes = run.reduce((sum, header) => sum + header.sizeBytes, 0);
    invariant(run.length > 0 && sizeBytes <= bytes.length, 'a run holds whole batches');
    run.forEach((header, index) => this.checkOrder(header, run[index - 1]));
    this.write(bytes.subarray(0, sizeBytes));
    for (const header of run) this.add(header);
    this.tail.clear();
    this.count(sizeBytes);
    return run.length;
  }

  /**
   * Whole batches, from the one that holds the offset. Damage ends the read, and is a `CorruptLogError` if it
   * comes first. A read that meets a truncation or a removal is empty.
   */
  read(range: ReadRange): Promise<LogSlice> {
    const { contents } = this;
    if (contents.isRetired || range.offset >= Math.min(range.limitOffset, contents.endOffset)) {
      return Promise.resolve(NO_CHUNKS);
    }
    const cached = this.tail.read(range);
    return cached === undefined ? this.reader.read(range) : Promise.resolve(cached);
  }

  /** The first record at or after the time, if it is below the limit. A truncation starts the search afresh. */
  async offsetForTimestamp(
    timestamp: number,
    limitOffset: number,
    findInBatch: FindInBatch,
  ): Promise<TimestampMatch | undefined> {
    for (;;) {
      this.throwIfClosed();
      const { contents, reader } = this;
      try {
        const match = await reader.offsetForTimestamp(timestamp, limitOffset, findInBatch);
        if (!contents.isRetired) return match;
      } catch (error) {
        if (!contents.isRetired) throw error;
      }
      await this.lane.run(() => Promise.resolve());
    }
  }

  /** Durably removes every batch that ends above the offset. The getters change only as it finishes. */
  truncateTo(offset: number): Promise<void> {
    if (offset >= this.endOffset) return Promise.resolve();
    return this.exclusively(async () => {
      this.throwIfClosed();
      if (offset < this.endOffset) await this.cutBack(offset);
    });
  }

  /** Resolves when all that was appended before the call is durable. */
  flush(): Promise<void> {
    return this.syncer.flush();
  }

  /** For the store alone, which owns the directory. */
  close(data: 'keep' | 'discard'): Promise<void> {
    this.isClosed = true;
    return this.exclusively(async () => {
      try {
        await this.syncer.close(this.contents.isRetired ? 'discard' : data);
        if (data === 'keep' && !this.contents.isRetired) await this.cutFragment();
      } finally {
        this.tail.clear();
        await this.contents.retire();
      }
    });
  }

  /** Recovery would cut the log at a batch that is out of order, so none may get in. */
  private checkOrder(header: BatchHeader, previous?: BatchHeader): void {
    const follows =
      previous === undefined ||
      (header.baseOffset > previous.lastOffset && header.leaderEpoch >= previous.leaderEpoch);
    invariant(follows && this.contents.canFollow(header), 'offsets rise, and leader epochs never fall');
  }

  private write(bytes: Buffer): void {
    invariant(this.obstacle === undefined && !this.hasFragment, 'a log is writable when it is appended to');
    const { file, extent } = this.contents.active;
    this.home.space.claim(bytes.length);
    this.hasFragment = true;
    file.writeNow(bytes, extent.sizeBytes);
    this.hasFragment = false;
  }

  private add(header: BatchHeader): void {
    if (this.contents.add(header)) this.home.indexes.writeLater(this.contents.active);
  }

  private count(sizeBytes: number): void {
    this.syncer.appended(sizeBytes);
    this.reservation?.release();
    this.reservation = undefined;
  }

  /** Whether the active segment was named for a jump in offsets that this batch does not make. */
  private isMisnamedFor(header: BatchHeader): boolean {
    const { active, endOffset } = this.contents;
    const { baseOffset } = active.extent;
    return baseOffset > endOffset && baseOffset !== nextBaseOffset(endOffset, header);
  }

  /** Recovery believes a jump that is too long to index, so losing unsynced batches must never look like one. */
  private mustFlushBefore(header: BatchHeader): boolean {
    return isOutOfReach(this.syncedOffset, header) && this.syncedOffset < this.endOffset;
  }

  private prepare(header: BatchHeader): Promise<void> {
    return this.exclusively(async () => {
      this.reservation?.release();
      const reservation = await this.home.writeBack.reserve(header.sizeBytes);
      try {
        this.throwIfClosed();
        await this.cutFragment();
        if (this.mustFlushBefore(header)) await this.flush();
        if (this.isMisnamedFor(header)) await this.cutBack(this.endOffset);
        if (this.rollPolicy.isDue(this.contents.active.extent, header)) await this.roll(header);
        await this.contents.active.file.acquire();
      } catch (error) {
        reservation.release();
        throw error;
      }
      // Held while the caller asks again, or busier logs could take the room and the file from it for ever.
      const { file } = this.contents.active;
      this.reservation = reservation;
      this.home.clock.endOfTurn(() => {
        reservation.release();
        file.release();
      });
    });
  }

  private async roll(header: BatchHeader): Promise<void> {
    const { home } = this;
    await this.syncer.anchor();
    const baseOffset = nextBaseOffset(this.endOffset, header);
    this.contents.roll(await Segment.create(home, baseOffset, home.config.indexIntervalBytes));
    this.rollPolicy = new RollPolicy(home, home.config);
    this.syncer.rolled();
  }

  private async cutFragment(): Promise<void> {
    if (!this.hasFragment) return;
    const { active } = this.contents;
    await active.resize(active.extent.sizeBytes);
    this.hasFragment = false;
  }

  private async cutBack(offset: number): Promise<void> {
    try {
      await this.syncer.replace(async () => {
        this.tail.clear();
        await this.contents.retire();
        const recovered = await recoverLog(this.home, offset);
        this.contents = recovered.contents;
        this.reader = new LogReader(this.contents, this.home);
        this.hasFragment = false;
        return recovered;
      });
    } catch (error) {
      // Half a truncation can be finished only by the recovery at the next start.
      this.home.disk.fail(error);
      throw error;
    }
  }

  private exclusively(task: () => Promise<void>): Promise<void> {
    const done = this.lane.run(task).finally(() => {
      if (this.obstacle === done) this.obstacle = undefined;
    });
    this.obstacle = done;
    return done;
  }

  private throwIfClosed(): void {
    this.home.disk.throwIfFailed();
    if (this.isClosed) throw new LogClosedError(this.home.directory);
  }
}
