import type { Clock, Timer } from '@lograft/host';
import type { EventQueue } from './event-queue.ts';
import type { Incarnation } from './incarnation.ts';

/** As in Node. It also keeps a loop of timers from holding simulated time still. */
const SHORTEST_DELAY_MS = 1;

export class SimulatedClock implements Clock {
  readonly #queue: EventQueue;
  readonly #incarnation: Incarnation;
  readonly #wallMs: () => number;
  readonly #startedMs: number;
  readonly #rearms = new Set<() => void>();

  constructor(queue: EventQueue, incarnation: Incarnation, wallMs: () => number) {
    this.#queue = queue;
    this.#incarnation = incarnation;
    this.#wallMs = wallMs;
    this.#startedMs = queue.nowMs;
  }

  /** Counts from the start of the process, so that it means nothing to any other. */
  monotonicMs(): number {
    return this.#queue.nowMs - this.#startedMs;
  }

  wallMs(): number {
    return this.#wallMs();
  }

  after(delayMs: number, fire: () => void): Timer {
    return this.#incarnation.after(delayMs > SHORTEST_DELAY_MS ? delayMs : SHORTEST_DELAY_MS, fire);
  }

  at(wallMs: number, fire: () => void): Timer {
    let timer: Timer | undefined;
    const cancel = (): void => {
      timer?.cancel();
      this.#rearms.delete(arm);
    };
    const arm = (): void => {
      timer?.cancel();
      timer = this.after(Math.ceil(wallMs) - this.wallMs(), () => {
        cancel();
        fire();
      });
    };
    this.#rearms.add(arm);
    arm();
    return { cancel };
  }

  endOfTurn(fire: () => void): void {
    this.#incarnation.after(0, fire);
  }

  wallClockJumped(): void {
    for (const rearm of this.#rearms) rearm();
  }
}
