export interface Timer {
  /** Harmless once the timer has fired or been cancelled. */
  cancel(): void;
}

/** Liveness (elections, sessions, lag, long polls) runs on monotonic time; the age of data on wall time. */
export interface Clock {
  monotonicMs(): number;
  /** Milliseconds since 1970. May jump either way. */
  wallMs(): number;
  /** Fires once, never synchronously, after a monotonic delay of any length. */
  after(delayMs: number, fire: () => void): Timer;
  /** Fires once, never synchronously, when the wall clock has reached `wallMs`. */
  at(wallMs: number, fire: () => void): Timer;
  /** Fires once the I/O that is ready now has been handled, so that one write can answer for all of it. */
  endOfTurn(fire: () => void): void;
}

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** Ticks until cancelled. A late tick is still one tick, so a node's own stall times nobody out. */
export function every(clock: Clock, intervalMs: number, tick: () => void): Timer {
  const fire = (): void => {
    timer = clock.after(intervalMs, fire);
    tick();
  };
  let timer = clock.after(intervalMs, fire);
  return { cancel: () => timer.cancel() };
}
