import type { Clock } from '@lograft/host';
import { type Caller, type Refusal, refusal } from '@lograft/protocol';
import type { Watermark } from './watermark.ts';

export interface WaitLimits {
  readonly clock: Clock;
  readonly timeoutMs: number;
  /** The wait ends early when nobody is left to answer. */
  readonly caller: Pick<Caller, 'onClose'>;
}

export interface Target {
  readonly watermark: Watermark;
  readonly offset: number;
}

const TIMED_OUT = refusal('REQUEST_TIMED_OUT', 'The replicas did not all follow in time.');

/** A waiting produce. Gives, for each target, undefined if it was reached and otherwise why it was not. */
export function waitForAll(targets: readonly Target[], limits: WaitLimits): Promise<(Refusal | undefined)[]> {
  return waitFor(targets.length, targets, limits);
}

/** A waiting fetch. Says whether some target was reached or lost, rather than time or the caller running out. */
export async function waitForAny(targets: readonly Target[], limits: WaitLimits): Promise<boolean> {
  return (await waitFor(1, targets, limits)).some((outcome) => outcome !== TIMED_OUT);
}

function waitFor(
  count: number,
  targets: readonly Target[],
  limits: WaitLimits,
): Promise<(Refusal | undefined)[]> {
  return new Promise((resolve) => {
    const outcomes: (Refusal | undefined)[] = targets.map(() => TIMED_OUT);
    const cancels: (() => void)[] = [];
    let remaining = count;
    let isArmed = false;
    const finish = (): void => {
      for (const cancel of cancels.splice(0)) cancel();
      resolve(outcomes);
    };
    for (const [index, { watermark, offset }] of targets.entries()) {
      const cancel = watermark.whenReached(offset, (failure) => {
        outcomes[index] = failure;
        if (--remaining === 0 && isArmed) finish();
      });
      cancels.push(cancel);
    }
    if (remaining <= 0) return finish();
    isArmed = true;
    const deadline = limits.clock.after(limits.timeoutMs, finish);
    cancels.push(() => deadline.cancel(), limits.caller.onClose(finish));
  });
}
