import type { Refusal } from '@lograft/protocol';

interface Waiter {
  readonly offset: number;
  readonly settle: (failure: Refusal | undefined) => void;
}

/** An offset that only rises, such as the one below which records are committed, and the requests that wait for it. */
export class Watermark {
  /** In order of offset. Each belongs to a request in flight, and connections bound those. */
  private readonly waiters: Waiter[] = [];
  private closedWith: Refusal | undefined;

  constructor(private current: number) {}

  get offset(): number {
    return this.current;
  }

  /** Calls `settle` once, perhaps at once, when `offset` is reached or never will be. Returns the way to cancel. */
  whenReached(offset: number, settle: Waiter['settle']): () => void {
    if (this.closedWith !== undefined || offset <= this.current) {
      settle(this.closedWith);
      return () => {};
    }
    const waiter = { offset, settle };
    this.waiters.splice(this.waiters.findLastIndex((other) => other.offset <= offset) + 1, 0, waiter);
    return () => {
      const position = this.waiters.indexOf(waiter);
      if (position >= 0) this.waiters.splice(position, 1);
    };
  }

  /** Never moves back. Says whether it moved. */
  advanceTo(offset: number): boolean {
    if (offset <= this.current) return false;
    this.current = offset;
    const firstUnreached = this.waiters.findIndex((waiter) => waiter.offset > offset);
    for (const { settle } of this.waiters.splice(0, firstUnreached < 0 ? Infinity : firstUnreached))
      settle(undefined);
    return true;
  }

  /** Fails every wait, now and from now on. */
  close(reason: Refusal): void {
    this.closedWith = reason;
    for (const { settle } of this.waiters.splice(0)) settle(reason);
  }
}
