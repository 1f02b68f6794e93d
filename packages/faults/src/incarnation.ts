import type { Timer } from '@lograft/host';
import type { EventQueue } from './event-queue.ts';

/**
 * One life of a process. All that wakes it comes through `after`, so to kill it is simply never to wake it
 * again: nothing is closed or rejected, since that would run cleanup that a dead process could not.
 */
export class Incarnation {
  alive = true;
  wakeCount = 0;
  readonly #queue: Pick<EventQueue, 'after'>;
  readonly #onFailure: (error: unknown) => void;
  readonly #exitHooks: (() => void)[] = [];
  #paused = false;
  #overdue: (() => void)[] = [];

  constructor(queue: Pick<EventQueue, 'after'>, onFailure: (error: unknown) => void) {
    this.#queue = queue;
    this.#onFailure = onFailure;
  }

  after(delayMs: number, callback: () => void): Timer {
    let cancelled = false;
    const wake = (): void => {
      if (cancelled || !this.alive) return;
      if (this.#paused) {
        this.#overdue.push(wake);
        return;
      }
      this.wakeCount++;
      try {
        callback();
      } catch (error) {
        this.fail(error);
      }
    };
    const event = this.#queue.after(delayMs, wake);
    return {
      cancel: () => {
        cancelled = true;
        event.cancel();
      },
    };
  }

  /** For what the kernel does when a process dies. */
  onExit(hook: () => void): void {
    this.#exitHooks.push(hook);
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    for (const wake of this.#overdue) this.#queue.after(0, wake);
    this.#overdue = [];
  }

  fail(error: unknown): void {
    if (!this.alive) return;
    this.kill();
    this.#onFailure(error);
  }

  kill(): void {
    if (!this.alive) return;
    this.alive = false;
    for (const hook of this.#exitHooks) hook();
  }
}
