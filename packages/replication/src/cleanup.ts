// Retention and compaction, for every replica on one broker. As in Kafka, followers too go by their own clocks.
import { every, type Timer } from '@lograft/host';
import { type Cleanable, LogCleaner, LogClosedError } from '@lograft/storage';
import { isStorageError, type LocalCopy, type ReplicationHost, settleTransactions } from './local-copy.ts';
import type { Replica } from './replica.ts';

/** Or a broker that is often restarted would never delete anything. */
const FIRST_CHECK_MS = 30_000;

export interface CleanupConfig {
  readonly retentionCheckIntervalMs: number;
  readonly cleanerBackoffMs: number;
  readonly cleanerDedupeBufferBytes: number;
  readonly cleanerMaxBytesPerSecond: number;
}

export class Cleanup {
  private timers: Timer[] = [];
  private cleaner: LogCleaner | undefined;
  private pass: Promise<void> | undefined;
  private hasStopped = false;

  constructor(
    private readonly host: ReplicationHost,
    private readonly config: CleanupConfig,
    private readonly replicas: () => readonly Replica[],
  ) {}

  start(): void {
    const { config } = this;
    const { clock, fail } = this.host;
    const check = (): void => void this.retainAll().catch(fail);
    this.timers = [clock.after(FIRST_CHECK_MS, check), every(clock, config.retentionCheckIntervalMs, check)];
    const options = {
      backoffMs: config.cleanerBackoffMs,
      dedupeBufferBytes: config.cleanerDedupeBufferBytes,
      maxBytesPerSecond: config.cleanerMaxBytesPerSecond,
    };
    this.cleaner = new LogCleaner(this.host, options, () => this.replicas().flatMap(cleanablesOf));
  }

  async runDue(): Promise<void> {
    // A pass that is under way has judged some logs by an earlier time.
    await this.pass;
    await this.retainAll();
    await this.cleaner?.runDue();
  }

  async stop(): Promise<void> {
    this.hasStopped = true;
    for (const timer of this.timers) timer.cancel();
    await Promise.all([this.pass, this.cleaner?.stop()]);
  }

  retainAll(): Promise<void> {
    return (this.pass ??= this.retainEach().finally(() => (this.pass = undefined)));
  }

  /** One log at a time, since unlinking keeps a thread of the pool busy. */
  private async retainEach(): Promise<void> {
    for (const replica of this.replicas()) {
      const { copy, busy } = replica;
      if (this.hasStopped) return;
      if (copy === undefined || busy !== undefined || !copy.config.deletes) continue;
      const offset = copy.log.retainedOffset(copy.config, copy.highWatermark);
      if (offset <= copy.log.startOffset) continue;
      await this.expire(copy, offset);
      replica.onCleanedUp();
    }
  }

  private async expire({ log, name }: LocalCopy, offset: number): Promise<void> {
    const { logger } = this.host;
    try {
      await log.advanceStartTo(offset);
      logger.info({ partition: name }, `Retention has deleted the records of ${name} below offset ${offset}`);
    } catch (error) {
      if (!isStorageError(error)) throw error;
      if (error instanceof LogClosedError) return;
      logger.error({ partition: name }, `Cannot delete the old records of ${name}: ${error.message}`);
    }
  }
}

function cleanablesOf(replica: Replica): Cleanable[] {
  const { copy, busy } = replica;
  if (copy === undefined || busy !== undefined || !copy.config.compact) return [];
  return [
    {
      name: copy.name,
      log: copy.log,
      get config() {
        return copy.config;
      },
      get limitOffset() {
        return settleTransactions(copy);
      },
      get cleanedByAllOffset() {
        return copy.cleanedByAllOffset;
      },
      remembers: (header) => copy.producers.remembers(header),
      abortedBetween: (offset, endOffset) => copy.producers.transactions.abortedBetween(offset, endOffset),
      onCleaned: () => replica.onCleanedUp(),
      onDamage: (error) => replica.onDamage(error),
    },
  ];
}
