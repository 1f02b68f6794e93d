/** Runs tasks in the order given, so many at a time, and never within the call that hands one over. */
export class Limiter {
  private readonly waiting: (() => void)[] = [];

  constructor(private freeSlots: number) {}

  async run<Result>(task: () => Promise<Result>): Promise<Result> {
    await this.takeSlot();
    try {
      return await task();
    } finally {
      const next = this.waiting.shift();
      if (next === undefined) this.freeSlots += 1;
      else next();
    }
  }

  /** With one slot, resolves once the tasks given so far have ended. */
  whenIdle(): Promise<void> {
    return this.run(() => Promise.resolve());
  }

  private takeSlot(): Promise<void> {
    if (this.freeSlots === 0) return new Promise((resolve) => this.waiting.push(resolve));
    this.freeSlots -= 1;
    return Promise.resolve();
  }
}

/** Group commit: each caller gets a run that begins after its call, shared with all who call before it begins. */
export function grouped(lane: Limiter, task: () => Promise<void>): () => Promise<void> {
  let next: Promise<void> | undefined;
  return () =>
    (next ??= lane.run(() => {
      next = undefined;
      return task();
    }));
}
