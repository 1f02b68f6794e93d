// Retention, for every replica on one broker. As in Kafka, followers too apply it by their own clocks.
import { every, type Timer } from '@lograft/host';
import { LogClosedError } from '@lograft/storage';
import { isStorageError, type LocalCopy, type ReplicationHost } from './local-copy.ts';
import type { Replica } from './replica.ts';

/** Or a broker that is often restarted would never delete anything. */
const FIRST_CHECK_MS = 30_000;

export interface CleanupConfig {
  readonly retentionCheckIntervalMs: number;
}

export class Cleanup {
  private timers: Timer[] = [];
  private pass: Promise<void> | undefined;
  private hasStopped = false;

  constructor(
    private readonly host: ReplicationHost,
    private readonly config: CleanupConfig,
    private readonly replicas: () => readonly Replica[],
  ) {}

  start(): void {
    const { clock, fail } = this.host;
    const check = (): void => void this.retainAll().catch(fail);
    this.timers = [
      clock.after(FIRST_CHECK_MS, check),
      every(clock, this.config.retentionCheckIntervalMs, check),
    ];
  }

  async runDue(): Promise<void> {
    // A pass that is under way has judged some logs by an earlier time.
    await this.pass;
    await this.retainAll();
  }

  async stop(): Promise<void> {
    this.hasStopped = true;
    for (const timer of this.timers) timer.cancel();
    await this.pass;
  }

  private retainAll(): Promise<void> {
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
      logger.debug(
        { partition: name },
        `Retention has deleted the records of ${name} below offset ${offset}`,
      );
    } catch (error) {
      if (!isStorageError(error)) throw error;
      if (error instanceof LogClosedError) return;
      logger.error({ partition: name }, `Cannot delete the old records of ${name}: ${error.message}`);
    }
  }
}
