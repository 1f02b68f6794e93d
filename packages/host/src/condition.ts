import type { Clock } from './clock.ts';

/** Lets async code wait for a fact about state that changes synchronously elsewhere. */
export class Condition {
  private readonly waiters = new Set<(isFinal: boolean) => void>();
  private isClosed = false;

  constructor(private readonly clock: Clock) {}

  /** Resolves true once `holds`, which is tried now and at each `notify`; false on timeout or `close`. */
  until(holds: () => boolean, timeoutMs: number): Promise<boolean> {
    if (this.isClosed) return Promise.resolve(false);
    if (holds()) return Promise.resolve(true);
    return new Promise((resolve) => {
      const check = (isFinal: boolean): void => {
        const isMet = !this.isClosed && holds();
        if (!isMet && !isFinal) return;
        deadline.cancel();
        this.waiters.delete(check);
        resolve(isMet);
      };
      const deadline = this.clock.after(timeoutMs, () => check(true));
      this.waiters.add(check);
    });
  }

  notify(): void {
    for (const check of this.waiters) check(false);
  }

  close(): void {
    this.isClosed = true;
    for (const check of this.waiters) check(true);
  }
}
