import type { Clock, Timer } from '@lograft/host';
import type { Shard, StateMachine } from './shard.ts';

const KEYS_PER_TURN = 500;

interface Expiring extends StateMachine {
  expirableKeys(): string[];
  /** Deletes what is too old under the key, which may have gone since it was listed. */
  expire(key: string): void;
}

/** Checks every key for expired state at intervals, a slice at a time between the node's other work. */
export class Expiry {
  private timer: Timer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly intervalMs: number,
    private readonly activeShards: () => Shard<Expiring>[],
  ) {}

  schedule(): void {
    this.timer = this.clock.at(this.clock.wallMs() + this.intervalMs, () => this.takeTurn(this.checkAll()));
  }

  /** Checks every key in this turn, whatever the schedule. */
  checkNow(): void {
    Array.from(this.checkAll());
  }

  close(): void {
    this.timer?.cancel();
  }

  private takeTurn(checks: Iterator<void>): void {
    for (let count = 0; count < KEYS_PER_TURN; count++) {
      if (checks.next().done === true) return this.schedule();
    }
    this.timer = this.clock.after(0, () => this.takeTurn(checks));
  }

  private *checkAll(): Generator<void> {
    for (const shard of this.activeShards()) {
      for (const key of shard.machine.expirableKeys()) {
        if (!shard.canCommit) break;
        shard.decide(() => shard.machine.expire(key));
        yield;
      }
    }
  }
}
