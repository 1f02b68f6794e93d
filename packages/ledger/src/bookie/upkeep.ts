// A store's background work: collecting ledgers, reclaiming their space, flushing when writes are few, and scrubbing.
import type { Timer } from '@lograft/host';
import type { LedgerImage } from '@lograft/metadata';
import { Interruption, LogClosedError, Pacer } from '@lograft/storage';
import { chooseSources, compact } from './compaction.ts';
import type { BookieConfig } from './config.ts';
import type { EntryLog } from './entry-log.ts';
import { scrub } from './scrub.ts';
import { hasEnded, isCollectable } from './standing.ts';
import type { Store, StoreHost } from './store.ts';

const READ_ONLY_LIVE_RATIO = 0.9;
/** How many rounds a log sits out after a compaction of it has failed, so that it does not keep the others waiting. */
const RESTING_ROUNDS = 10;

/** Begun only once the image is newer than all that the store has been told. An empty store has no timer. */
export class Upkeep {
  private timer: Timer | undefined;
  private round: Promise<void> | undefined;
  private scrubbing: Promise<void> | undefined;
  private isStopped = false;
  private collectedAt = { revision: -1, arrivalCount: -1 };
  private flushedAtMs: number;
  private resting = { logs: [] as readonly EntryLog[], roundsLeft: 0 };

  constructor(
    private readonly host: StoreHost,
    private readonly config: BookieConfig,
    private readonly store: Store,
    private readonly ledgers: LedgerImage,
  ) {
    this.flushedAtMs = host.clock.monotonicMs();
    store.onWrite = () => this.schedule();
    this.collect();
    this.schedule();
  }

  /** Forgets the entries of ledgers that need no copy here, and the fences of those that the image itself closes. */
  collect(): void {
    const { ledgers, config } = this;
    const { holdings } = this.store;
    const { revision, arrivalCount } = this.collectedAt;
    if (revision === ledgers.revision && arrivalCount === holdings.arrivalCount) return;
    this.collectedAt = { revision: ledgers.revision, arrivalCount: holdings.arrivalCount };
    for (const ledgerId of holdings.ledgerIds)
      if (isCollectable(ledgers, ledgerId, config.nodeId)) holdings.collect(ledgerId);
    for (const ledgerId of holdings.fenced) if (hasEnded(ledgers, ledgerId)) holdings.fenced.delete(ledgerId);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.timer?.cancel();
    await Promise.all([this.round, this.scrubbing]);
  }

  private schedule(): void {
    if (this.timer !== undefined || this.round !== undefined || this.isStopped) return;
    const { holdings, checkpointer } = this.store;
    if (holdings.logs.size === 0 && checkpointer.unflushedBytes === 0 && !checkpointer.isSaveDue) return;
    this.timer = this.host.clock.after(this.config.upkeepIntervalMs, () => {
      this.timer = undefined;
      this.round = this.runRound()
        .catch(this.host.fail)
        .finally(() => {
          this.round = undefined;
          this.schedule();
        });
    });
  }

  private async runRound(): Promise<void> {
    const { checkpointer, holdings } = this.store;
    this.collect();
    this.scrubbing ??= this.attempt('check its entries', () => this.scrubWhatIsDue())
      .catch(this.host.fail)
      .finally(() => (this.scrubbing = undefined));
    await this.attempt('remove an entry log', async () => {
      const dead = [...holdings.logs].filter(({ spans }) => spans.size === 0);
      if (dead.length > 0) await checkpointer.discard(dead);
      else if (checkpointer.isSaveDue) await checkpointer.save();
    });
    await this.flushIfDue();
    await this.attempt('compact its entry logs', () => this.compactOnce());
  }

  private async flushIfDue(): Promise<void> {
    const { store } = this;
    const nowMs = this.host.clock.monotonicMs();
    if (store.checkpointer.unflushedBytes === 0) this.flushedAtMs = nowMs;
    const wouldFree = store.holdings.markedJournalBytes > 0 && store.space.isReadOnly;
    if (!store.isFlushDue && !wouldFree && nowMs - this.flushedAtMs < this.config.flushIntervalMs) return;
    this.flushedAtMs = nowMs;
    // Under load one flush follows another, and this round must not wait for them all.
    void store.flush();
  }

  private async compactOnce(): Promise<void> {
    const { checkpointer, holdings, reader, space } = this.store;
    const { compactionLiveRatio, entryLogBytes, compactionBytesPerSecond } = this.config;
    const resting = this.resting.roundsLeft-- > 0 ? this.resting.logs : [];
    const logs = [...holdings.logs].filter((log) => log.spans.size > 0 && !resting.includes(log));
    const sources = chooseSources(logs, checkpointer.activeLog, {
      liveRatio: Math.max(compactionLiveRatio, space.isReadOnly ? READ_ONLY_LIVE_RATIO : 0),
      entryLogBytes,
      // The rest is for fences and the checkpoint.
      roomBytes: 0.75 * space.freeIn(space.roomiestDirectory),
    });
    if (sources.length === 0) return;
    this.resting = { logs: [...resting, ...sources], roundsLeft: RESTING_ROUNDS };
    await compact(sources, { checkpointer, reader, pacer: this.pacer(compactionBytesPerSecond) });
    this.resting = { logs: resting, roundsLeft: 0 };
    this.host.logger.info({ logIds: sources.map(({ id }) => id) }, 'Compacted entry logs');
  }

  private async scrubWhatIsDue(): Promise<void> {
    const { clock } = this.host;
    const { holdings, reader } = this.store;
    const pacer = this.pacer(this.config.scrubBytesPerSecond);
    const dueAtMs = clock.monotonicMs() - this.config.scrubIntervalMs;
    for (const log of [...holdings.logs].filter(({ scrubbedAtMs }) => scrubbedAtMs <= dueAtMs)) {
      if (!holdings.logs.has(log)) continue;
      log.scrubbedAtMs = clock.monotonicMs();
      await scrub(log, reader, pacer);
    }
  }

  private pacer(bytesPerSecond: number): Pacer {
    return new Pacer(this.host.clock, bytesPerSecond, () => this.isStopped);
  }

  private async attempt(task: string, run: () => Promise<void>): Promise<void> {
    try {
      if (!this.isStopped) await run();
    } catch (error) {
      if (!(error instanceof Interruption || error instanceof LogClosedError)) this.store.report(error, task);
    }
  }
}
