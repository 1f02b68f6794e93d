import { NotLeaderError } from './contract.ts';

interface Waiter {
  readonly position: number;
  resolve(): void;
  reject(error: Error): void;
}

/** Calls that wait for a leader to reach a log index or a round of heartbeats. Positions never fall. */
export class Waiters {
  private readonly waiting: Waiter[] = [];

  get count(): number {
    return this.waiting.length;
  }

  add(position: number): Promise<void> {
    return new Promise((resolve, reject) => this.waiting.push({ position, resolve, reject }));
  }

  reach(position: number): void {
    const firstUnreached = this.waiting.findIndex((waiter) => waiter.position > position);
    for (const waiter of this.waiting.splice(0, firstUnreached < 0 ? this.count : firstUnreached)) {
      waiter.resolve();
    }
  }

  abandon(): void {
    for (const waiter of this.waiting.splice(0)) waiter.reject(new NotLeaderError());
  }
}
