export interface Waiter {
  readonly address: string;
  turnAway(cause: string): void;
}

/**
 * Connections that have yet to show who they are. When it is full, the oldest of the address that has most makes way
 * for the newcomer: were the newcomer refused, whoever filled the room could keep everyone else out.
 */
export class WaitingRoom {
  /** With the time at which each entered, oldest first. */
  private readonly enteredMs = new Map<Waiter, number>();
  private readonly byAddress = new Map<string, Set<Waiter>>();
  private nowMs = 0;

  constructor(private readonly capacity: number) {}

  /** Gives whoever has to make way. */
  enter(waiter: Waiter): Waiter | undefined {
    this.enteredMs.set(waiter, this.nowMs);
    this.byAddress.set(waiter.address, (this.byAddress.get(waiter.address) ?? new Set()).add(waiter));
    if (this.enteredMs.size <= this.capacity) return undefined;
    let largest = new Set<Waiter>();
    for (const waiters of this.byAddress.values()) if (waiters.size > largest.size) largest = waiters;
    const [oldest = waiter] = largest;
    this.leave(oldest);
    return oldest;
  }

  /** Says whether it was here. */
  leave(waiter: Waiter): boolean {
    const waiters = this.byAddress.get(waiter.address);
    waiters?.delete(waiter);
    if (waiters?.size === 0) this.byAddress.delete(waiter.address);
    return this.enteredMs.delete(waiter);
  }

  /** Takes out those that have waited too long. Time is counted in ticks, so that a stall of this node costs nobody. */
  takeOverdue(elapsedMs: number, timeoutMs: number): Waiter[] {
    this.nowMs += elapsedMs;
    const overdue: Waiter[] = [];
    for (const [waiter, enteredMs] of this.enteredMs) {
      if (this.nowMs - enteredMs <= timeoutMs) break;
      this.leave(waiter);
      overdue.push(waiter);
    }
    return overdue;
  }
}
