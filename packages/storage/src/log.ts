// One partition's log. Appending is synchronous; all that could make it wait is done beforehand, in `whenWritable`.
import { invariant, type Random } from '@lograft/host';
import type { BatchHeader, BufferPool } from '@lograft/protocol';
import { LogRewriter } from './compaction/log-rewriter.ts';
import { isDiskFull, LogClosedError } from './errors.ts';
import type { EpochEnd } from './leader-epochs.ts';
import { Limiter } from './limiter.ts';
import { LogAppender } from './log-appender.ts';
import { FIRST_BOUNDS, type LogHistory, writeRestart } from './log-bounds.ts';
import type { LogContents } from './log-contents.ts';
import { LogSyncer, type SyncerHome } from './log-syncer.ts';
import { LogTrimmer } from './log-trimmer.ts';
import { LogView } from './log-view.ts';
import type { ReadAhead } from './read-ahead.ts';
import { type Recovered, recoverLog } from './recovery.ts';
import { retainedOffset, type RetentionLimits } from './retention.ts';
import type { Segment } from './segment.ts';
import type { SpaceReserve } from './space-reserve.ts';
import { Tail, type TailCache } from './tail-cache.ts';
import { TimeSearch } from './time-search.ts';
import type { FindInBatch, LogConfig, LogSlice, ReadRange, TimestampMatch } from './types.ts';

export interface LogHome extends SyncerHome {
  config: LogConfig;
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
  private view: LogView;
  private readonly appender: LogAppender;
  private readonly tail: Tail;
  private readonly syncer: LogSyncer;
  private readonly trimmer: LogTrimmer;
  private readonly lane = new Limiter(1);
  /** For all that removes files. Taken after `lane`, never before. */
  private readonly upkeep = new Limiter(1);
  /** Held by the cleaner for as long as it may touch a file. */
  private readonly cleaning = new Limiter(1);
  /** The last of the tasks that keep appends out. */
  private obstacle: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly home: LogHome,
    recovered: Recovered,
  ) {
    this.wasOpenedShort = recovered.hasLostBatches;
    this.contents = recovered.contents;
    this.tail = new Tail(home.tailCache);
    this.view = this.newView();
    this.syncer = new LogSyncer(home, recovered);
    this.appender = new LogAppender(home, this.contents, {
      syncer: this.syncer,
      tail: this.tail,
      throwIfClosed: () => this.throwIfClosed(),
      dropEmptySegments: () => this.withUpkeep(() => this.cutBack(this.endOffset)),
    });
    this.trimmer = new LogTrimmer(home, this.syncer);
  }

  get startOffset(): number {
    return this.contents.startOffset;
  }

  get endOffset(): number {
    return this.contents.endOffset;
  }

  /** Of its segments, without their indexes. */
  get sizeBytes(): number {
    return this.contents.sizeBytes;
  }

  /** No record below this has an older one of its key in the log. */
  get cleanedOffset(): number {
    return this.contents.cleanedOffset;
  }

  /** For the cleaner's plans, and to be described. */
  get segments(): readonly Segment[] {
    return this.contents.segments;
  }

  /** A batch that starts above this follows the one before it with no gap. */
  get gapsEndOffset(): number {
    return this.contents.gapsEndOffset;
  }

  /** What lies below this survives a power cut. */
  get syncedOffset(): number {
    return this.syncer.syncedOffset;
  }

  /** -1 if the log is empty. */
  get maxTimestamp(): number {
    return this.contents.maxTimestamp;
  }

  /** That of the last batch, though it be deleted. -1 if there never was one. */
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
    return this.appender.isWritable(header)
      ? undefined
      : this.exclusively(() => this.appender.prepare(header));
  }

  /** Appends one checked and stamped batch, which is only lent. A `DiskError` leaves the log as it was. */
  append(batch: Buffer, header: BatchHeader, cacheTail: boolean): void {
    invariant(this.obstacle === undefined, 'a log is writable when it is appended to');
    this.appender.append(batch, header, cacheTail);
  }

  /** Appends, in one write, as many of the batches as need no roll, and says how many: at least the first. */
  appendRun(bytes: Buffer, headers: readonly BatchHeader[]): number {
    invariant(this.obstacle === undefined, 'a log is writable when it is appended to');
    return this.appender.appendRun(bytes, headers);
  }

  /**
   * Whole batches, from the one that holds the offset. Damage ends the read, and is a `CorruptLogError` if it
   * comes first. A read that is below the start, or meets a truncation or a removal, is empty.
   */
  read(range: ReadRange): Promise<LogSlice> {
    return this.view.read(range);
  }

  /** The first record at or after the time, if it is below the limit. */
  offsetForTimestamp(
    timestamp: number,
    limitOffset: number,
    findInBatch: FindInBatch,
  ): Promise<TimestampMatch | undefined> {
    return this.search(findInBatch, (search) => search.firstAtOrAfter(timestamp, limitOffset));
  }

  /** The first record with the greatest timestamp, if it is below the limit. */
  offsetOfMaxTimestamp(limitOffset: number, findInBatch: FindInBatch): Promise<TimestampMatch | undefined> {
    return this.search(findInBatch, (search) => search.firstOfGreatest(limitOffset));
  }

  /**
   * Durably removes every batch that ends above the offset. The getters change only as it finishes. Below the
   * first segment, nothing tells where a batch begins, so the log then starts over from 0.
   */
  async truncateTo(offset: number): Promise<Pick<Recovered, 'hasLostBatches'>> {
    const outcome = { hasLostBatches: false };
    if (offset >= this.endOffset) return outcome;
    await this.exclusively(() =>
      this.withUpkeep(async () => {
        if (offset < this.contents.baseOffset) await this.restart(0, FIRST_BOUNDS);
        else if (offset < this.endOffset) outcome.hasLostBatches = await this.cutBack(offset);
      }),
    );
    return outcome;
  }

  /** Durably empties the log. It goes on from the offset, as if it had held the batches that left this history. */
  restartAt(offset: number, history: LogHistory): Promise<void> {
    return this.exclusively(() => this.withUpkeep(() => this.restart(offset, history)));
  }

  /** For a log that is to restart at the offset, where one of this log's batches must begin. */
  historyBelow(offset: number): LogHistory {
    return this.contents.historyBelow(offset);
  }

  /** Where the log may start under the limits, but not above `limitOffset`. */
  retainedOffset(limits: RetentionLimits, limitOffset: number): number {
    return retainedOffset(this.contents, limits, limitOffset, this.home.clock.wallMs());
  }

  /** Durably moves the start up to the offset, or to the end, and deletes the segments below it. */
  async advanceStartTo(offset: number): Promise<void> {
    const isActiveSpent = (): boolean =>
      offset >= this.endOffset && this.contents.active.extent.sizeBytes > 0;
    if (isActiveSpent()) await this.rollIf(isActiveSpent);
    await this.withUpkeep(() => this.trimmer.advanceStart(this.contents, offset));
  }

  /** Rolls the active segment if its first batch is older than this. */
  async rollIfOlderThan(ageMs: number): Promise<void> {
    const isDue = (): boolean => this.appender.isActiveOlderThan(ageMs);
    if (isDue()) await this.rollIf(isDue);
  }

  /** For the cleaner alone. Closing waits for the task, which must stop when its rewriter is interrupted. */
  rewrite(task: (log: LogRewriter) => Promise<void>): Promise<void> {
    const parts = {
      syncer: this.syncer,
      tail: this.tail,
      isClosed: () => this.isClosed,
      withUpkeep: this.withUpkeep.bind(this),
      allowGapsBelow: this.allowGapsBelow.bind(this),
      trimmer: this.trimmer,
    };
    return this.cleaning.run(() => task(new LogRewriter(this.home, this.contents, parts)));
  }

  /** Durably raises `gapsEndOffset`, which must come before any gap does. */
  allowGapsBelow(offset: number): Promise<void> {
    return this.withUpkeep(() => this.trimmer.allowGapsBelow(this.contents, offset));
  }

  /** The active segment keeps its index interval. */
  reconfigure(config: LogConfig): void {
    const { home } = this;
    const { flushMs } = home.config;
    home.config = config;
    this.appender.onConfigChanged();
    if (config.flushMs !== flushMs) this.syncer.onFlushMsChanged();
  }

  /** Resolves when all that was appended before the call is durable. */
  flush(): Promise<void> {
    return this.syncer.flush();
  }

  /** For the store alone, which owns the directory. */
  close(data: 'keep' | 'discard'): Promise<void> {
    this.isClosed = true;
    return this.exclusively(async () => {
      await this.cleaning.whenIdle();
      await this.upkeep.whenIdle();
      try {
        await this.syncer.close(this.contents.isRetired ? 'discard' : data);
        if (data === 'keep' && !this.contents.isRetired) await this.appender.cutFragment();
      } finally {
        this.tail.clear();
        await this.contents.retire();
      }
    });
  }

  /** Whatever removes batches starts it afresh. */
  private async search<Match>(
    findInBatch: FindInBatch,
    run: (search: TimeSearch) => Promise<Match>,
  ): Promise<Match> {
    for (;;) {
      this.throwIfClosed();
      const search = new TimeSearch(this.contents, findInBatch);
      try {
        const match = await run(search);
        if (!search.isStale) return match;
      } catch (error) {
        if (!search.isStale) throw error;
      }
      await this.upkeep.whenIdle();
    }
  }

  private newView(): LogView {
    return new LogView(this.contents, this.home, this.tail, async () => {
      await this.upkeep.whenIdle();
      this.home.disk.throwIfFailed();
    });
  }

  /** Asks once appends are held back. */
  private rollIf(isDue: () => boolean): Promise<void> {
    return this.exclusively(async () => {
      this.throwIfClosed();
      if (isDue()) await this.appender.roll(this.endOffset);
    });
  }

  private async restart(offset: number, { epochs, snapshot }: LogHistory): Promise<void> {
    await this.syncer.anchor();
    const bounds = { baseOffset: offset, startOffset: offset, gapsEndOffset: 0, epochs, snapshot };
    await writeRestart(this.home, bounds).catch((error: unknown) => {
      // Any other failure may have come after the file took effect.
      if (!isDiskFull(error)) this.home.disk.fail(error);
      throw error;
    });
    await this.cutBack(offset);
  }

  /** Says whether it met damage, and so cut more. */
  private async cutBack(offset: number): Promise<boolean> {
    try {
      const { hasLostBatches } = await this.syncer.replace(async () => {
        this.tail.clear();
        await this.contents.retire();
        const recovered = await recoverLog(this.home, offset);
        recovered.contents.cleanedOffset = Math.min(this.cleanedOffset, recovered.contents.endOffset);
        this.contents = recovered.contents;
        this.view = this.newView();
        this.appender.adopt(this.contents);
        return recovered;
      });
      return hasLostBatches;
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

  private withUpkeep<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.upkeep.run(() => {
      this.throwIfClosed();
      return task();
    });
  }

  private throwIfClosed(): void {
    this.home.disk.throwIfFailed();
    if (this.isClosed) throw new LogClosedError(this.home.directory);
  }
}
