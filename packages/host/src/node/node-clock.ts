import type { Clock, Timer } from '../clock.ts';
import type { Lifetime } from './lifetime.ts';

/** How long a jump of the wall clock can go unnoticed. */
const WALL_RECHECK_MS = 60_000;
/** `setTimeout` turns a longer delay into 1 ms. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export class NodeClock implements Clock {
  constructor(private readonly lifetime: Lifetime) {}

  monotonicMs(): number {
    return performance.now();
  }

  wallMs(): number {
    return Date.now();
  }

  after(delayMs: number, fire: () => void): Timer {
    const dueMs = performance.now() + delayMs;
    return this.countDown(() => dueMs - performance.now(), MAX_TIMEOUT_MS, fire);
  }

  at(wallMs: number, fire: () => void): Timer {
    return this.countDown(() => wallMs - Date.now(), WALL_RECHECK_MS, fire);
  }

  endOfTurn(fire: () => void): void {
    setImmediate(() => this.lifetime.enter(fire));
  }

  private countDown(remainingMs: () => number, maxStepMs: number, fire: () => void): Timer {
    const arm = (): NodeJS.Timeout =>
      setTimeout(wake, Math.min(maxStepMs, Math.max(0, Math.ceil(remainingMs()))));
    const cancel = (): void => {
      clearTimeout(timeout);
      this.lifetime.disown(cancel);
    };
    const wake = (): void => {
      if (remainingMs() > 0) {
        timeout = arm();
        return;
      }
      this.lifetime.disown(cancel);
      this.lifetime.enter(fire);
    };
    let timeout = arm();
    this.lifetime.own(cancel);
    return { cancel };
  }
}
