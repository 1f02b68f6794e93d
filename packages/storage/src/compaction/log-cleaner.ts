// A node's one cleaner. It works on one log at a time, so there is never more than one key map.
import { DiskError, type Host, type Timer } from '@lograft/host';
import { CorruptLogError, LogClosedError } from '../errors.ts';
import { Limiter } from '../limiter.ts';
import type { Log } from '../log.ts';
import type { Cleanable } from './cleanable.ts';
import { KeyMap } from './key-map.ts';
import type { LogRewriter } from './log-rewriter.ts';
import { Interruption, Pacer } from './pacer.ts';
import { type Plan, planCleaning } from './plan.ts';
import { Round } from './round.ts';

/** A log that could not be cleaned sits out this many passes: by default, five minutes. */
const PASSES_AFTER_FAILURE = 20;

export interface CleanerOptions {
  /** Between the end of one pass over the logs and the next. */
  readonly backoffMs: number;
  readonly dedupeBufferBytes: number;
  /** Read and written together. */
  readonly maxBytesPerSecond: number;
}

type CleanerHost = Pick<Host, 'clock' | 'random' | 'work' | 'logger' | 'fail'>;

export class LogCleaner {
  private timer: Timer;
  private readonly lane = new Limiter(1);
  private readonly passesToSitOut = new Map<Log, number>();
  private isStopped = false;

  constructor(
    private readonly host: CleanerHost,
    private readonly options: CleanerOptions,
    private readonly logs: () => Iterable<Cleanable>,
  ) {
    this.timer = this.schedule();
  }

  /** Abandons the segment that is being written, but not a swap. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.timer.cancel();
    await this.lane.whenIdle();
  }

  /** A pass over the logs, after any that is under way. */
  runDue(): Promise<void> {
    return this.lane.run(() => this.pass());
  }

  /** Cleans each log that is due, dirtiest first. Every one gets its turn before any gets a second. */
  private async pass(): Promise<void> {
    const due: { owner: Cleanable; dirtyRatio: number }[] = [];
    for (const owner of Array.from(this.logs())) {
      if (this.isStopped || !owner.config.compact || this.passesToSitOut.has(owner.log)) continue;
      await this.attempt(owner, () => owner.log.rollIfOlderThan(owner.config.maxCompactionLagMs));
      const plan = planCleaning(owner.log, owner, this.host.clock.wallMs());
      if (plan !== undefined) due.push({ owner, dirtyRatio: plan.dirtyRatio });
    }
    for (const [log, passes] of this.passesToSitOut) {
      if (passes > 1) this.passesToSitOut.set(log, passes - 1);
      else this.passesToSitOut.delete(log);
    }
    for (const { owner } of due.sort((a, b) => b.dirtyRatio - a.dirtyRatio)) {
      await this.attempt(owner, () => owner.log.rewrite((log) => this.clean(log, owner)));
    }
  }

  private schedule(): Timer {
    return this.host.clock.after(Math.max(1, this.options.backoffMs), () => {
      this.runDue().then(() => {
        if (!this.isStopped) this.timer = this.schedule();
      }, this.host.fail);
    });
  }

  /** Takes as many rounds as the map needs. */
  private async clean(log: LogRewriter, owner: Cleanable): Promise<void> {
    const { clock, logger } = this.host;
    const isInterrupted = (): boolean => this.isStopped || log.isInterrupted || !owner.config.compact;
    const plan = isInterrupted() ? undefined : planCleaning(log.contents, owner, clock.wallMs());
    if (plan === undefined) return;
    const pacer = new Pacer(clock, this.options.maxBytesPerSecond, isInterrupted);
    const startMs = clock.monotonicMs();
    const bytesBefore = log.contents.sizeBytesBelow(plan.endOffset);
    let rounds = 0;
    try {
      do {
        await this.runRound(log, owner, plan, pacer);
        rounds += 1;
      } while (log.contents.cleanedOffset < plan.endOffset);
    } catch (error) {
      // A truncation pulls files away, so what was read or written meanwhile says nothing of the disk.
      const isExplained =
        log.isInterrupted && (error instanceof DiskError || error instanceof CorruptLogError);
      throw isExplained ? new Interruption() : error;
    }
    const bytesAfter = log.contents.sizeBytesBelow(plan.endOffset);
    const durationMs = Math.round(clock.monotonicMs() - startMs);
    logger.info(
      { partition: owner.name, rounds, durationMs },
      `Compacted ${owner.name} below offset ${plan.endOffset}, from ${bytesBefore} to ${bytesAfter} bytes`,
    );
  }

  private async runRound(log: LogRewriter, owner: Cleanable, plan: Plan, pacer: Pacer): Promise<void> {
    const { clock, random, work } = this.host;
    const { cleanedOffset } = log.contents;
    const keys = new KeyMap(random, this.options.dedupeBufferBytes, plan.endOffset - cleanedOffset);
    try {
      await new Round(log, owner, plan, { work, pacer, keys }).run();
    } finally {
      while (keys.releaseSome()) await new Promise<void>((resolve) => clock.endOfTurn(resolve));
    }
    if (log.contents.cleanedOffset > cleanedOffset) owner.onCleaned();
  }

  /** One log's trouble holds up no other. */
  private async attempt(owner: Cleanable, task: () => Promise<void>): Promise<void> {
    try {
      await task();
    } catch (error) {
      if (error instanceof Interruption || error instanceof LogClosedError) return;
      if (!(error instanceof DiskError || error instanceof CorruptLogError)) throw error;
      this.passesToSitOut.set(owner.log, PASSES_AFTER_FAILURE);
      this.host.logger.error({ partition: owner.name }, `Cannot compact ${owner.name}: ${error.message}`);
      if (error instanceof CorruptLogError) owner.onDamage(error);
    }
  }
}
