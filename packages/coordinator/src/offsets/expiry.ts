import type { Clock, Timer } from '@lograft/host';
import type { Groups } from '../groups.ts';
import type { Shard } from '../runtime/shard.ts';

const GROUPS_PER_TURN = 500;

/** Checks every group for expired offsets at intervals, a slice at a time between the node's other work. */
export class Expiry {
  private timer: Timer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly intervalMs: number,
    private readonly activeShards: () => Shard<Groups>[],
  ) {}

  schedule(): void {
    this.timer = this.clock.at(this.clock.wallMs() + this.intervalMs, () => this.takeTurn(this.checkAll()));
  }

  close(): void {
    this.timer?.cancel();
  }

  private takeTurn(checks: Iterator<void>): void {
    for (let count = 0; count < GROUPS_PER_TURN; count++) {
      if (checks.next().done === true) return this.schedule();
    }
    this.timer = this.clock.after(0, () => this.takeTurn(checks));
  }

  private *checkAll(): Generator<void> {
    for (const shard of this.activeShards()) {
      for (const { groupId } of shard.machine.all()) {
        if (!shard.canCommit) break;
        // It may have been deleted since the list was made.
        const entry = shard.machine.find(groupId);
        if (entry !== undefined) shard.decide(() => shard.machine.expire(entry));
        yield;
      }
    }
  }
}
