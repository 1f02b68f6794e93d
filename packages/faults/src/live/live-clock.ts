import type { Clock, Timer } from '@lograft/host';
import { Lane } from './lane.ts';

interface Circumstances {
  isPaused(): boolean;
  wallShiftMs(): number;
}

/** A real clock whose wall time can be moved, and whose timers wait while their process is paused. */
export class LiveClock implements Clock {
  readonly #real: Clock;
  readonly #circumstances: Circumstances;
  readonly #overdue: Lane;
  readonly #rearms = new Set<() => void>();

  constructor(real: Clock, circumstances: Circumstances) {
    this.#real = real;
    this.#circumstances = circumstances;
    this.#overdue = new Lane(real, { isOpen: () => !circumstances.isPaused(), delayMs: () => 0 });
  }

  monotonicMs(): number {
    return this.#real.monotonicMs();
  }

  wallMs(): number {
    return this.#real.wallMs() + this.#circumstances.wallShiftMs();
  }

  after(delayMs: number, fire: () => void): Timer {
    return this.#unlessPaused((wake) => this.#real.after(delayMs, wake), fire);
  }

  at(wallMs: number, fire: () => void): Timer {
    let timer: Timer | undefined;
    const cancel = (): void => {
      timer?.cancel();
      this.#rearms.delete(arm);
    };
    const arm = (): void => {
      timer?.cancel();
      timer = this.#unlessPaused(
        (wake) => this.#real.at(wallMs - this.#circumstances.wallShiftMs(), wake),
        () => {
          cancel();
          fire();
        },
      );
    };
    this.#rearms.add(arm);
    arm();
    return { cancel };
  }

  /** A pause takes hold once the turn that it interrupted has ended. */
  endOfTurn(fire: () => void): void {
    this.#real.endOfTurn(fire);
  }

  /** Call when the circumstances have changed. */
  review(): void {
    for (const rearm of this.#rearms) rearm();
    this.#overdue.flush();
  }

  #unlessPaused(start: (wake: () => void) => Timer, fire: () => void): Timer {
    let isCancelled = false;
    const timer = start(() =>
      this.#overdue.send(() => {
        if (!isCancelled) fire();
      }),
    );
    return {
      cancel: () => {
        isCancelled = true;
        timer.cancel();
      },
    };
  }
}
