import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

interface WaitOptions<State> {
  /** Accepts a state. By default, any truthy one. */
  until?: (state: State) => boolean;
  /** Generous by default: it ends a hang, and measures nothing. */
  timeoutMs?: number;
}

/**
 * Calls `observe` until it gives an acceptable state, and returns that state.
 * A throw counts as "not yet". On timeout the error shows the last state or throw.
 */
export async function waitFor<State>(
  what: string,
  observe: () => State | Promise<State>,
  { until = Boolean, timeoutMs = 60_000 }: WaitOptions<State> = {},
): Promise<State> {
  const deadlineMs = performance.now() + timeoutMs;
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.5, 200)) {
    let last: unknown;
    try {
      const state = await observe();
      if (until(state)) return state;
      last = state;
    } catch (error) {
      last = error;
    }
    if (performance.now() > deadlineMs) {
      throw new Error(`Waited ${timeoutMs} ms for ${what}. Last seen: ${inspect(last, { depth: 6 })}`);
    }
    await sleep(pauseMs);
  }
}
