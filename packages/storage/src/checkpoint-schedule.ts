import type { Clock, Timer } from '@lograft/host';

/**
 * Until a checkpoint says that batches were synced, recovery would take damage to them for a torn tail, and cut it.
 * By this age Linux writes them back anyway.
 */
const DELAY_MS = 30_000;
/** Each costs five syncs, so thousands of busy logs must take turns, or the node would do little else. */
const SPACING_MS = 50;

interface Checkpointed {
  onCheckpointDue(): void;
}

/** The logs of one node that have batches past their last checkpoint, oldest first. */
export class CheckpointSchedule {
  private readonly dueMsByLog = new Map<Checkpointed, number>();
  private timer: Timer | undefined;

  constructor(private readonly clock: Clock) {}

  /** A log that is already waiting keeps its place. */
  add(log: Checkpointed): void {
    if (this.dueMsByLog.has(log)) return;
    this.dueMsByLog.set(log, this.clock.monotonicMs() + DELAY_MS);
    this.timer ??= this.clock.after(DELAY_MS, () => this.serveOldest());
  }

  remove(log: Checkpointed): void {
    this.dueMsByLog.delete(log);
    if (this.dueMsByLog.size > 0) return;
    this.timer?.cancel();
    this.timer = undefined;
  }

  private serveOldest(): void {
    const [oldest] = this.dueMsByLog;
    if (oldest === undefined) return;
    const [log, dueMs] = oldest;
    const remainingMs = dueMs - this.clock.monotonicMs();
    this.timer = this.clock.after(Math.max(remainingMs, SPACING_MS), () => this.serveOldest());
    if (remainingMs > 0) return;
    this.remove(log);
    log.onCheckpointDue();
  }
}
