// Keeps the cleaner out of the way of requests. Work is counted and not timed, so a simulated run replays.
import { type Clock, sleep } from '@lograft/host';

/** A unit is about the work of one record with a short key, and a slice some 50 µs. */
const SLICE_UNITS = 128;
/** Between rests. A thread that never sleeps loses its precedence over others when a request arrives. */
const SLICES_PER_SPELL = 16;
const REST_MS = 1;
/** Bounds how long a throttled cleaner keeps a closing log waiting. */
const MAX_SLEEP_MS = 100;
/** How much unused allowance is carried forward. */
const BURST_MS = 100;

/** The round cannot go on, and nothing is wrong. */
export class Interruption extends Error {}

export class Pacer {
  private units = 0;
  private sliceCount = 0;
  /** When the bytes moved so far are paid for. */
  private paidAtMs: number;

  constructor(
    private readonly clock: Clock,
    private readonly maxBytesPerSecond: number,
    private readonly isInterrupted: () => boolean,
  ) {
    this.paidAtMs = clock.monotonicMs();
  }

  /** True if the slice is used up, and the caller should `pause`. */
  spend(units: number): boolean {
    this.units += units;
    return this.units >= SLICE_UNITS;
  }

  /** Lets all that is ready run first. */
  async pause(): Promise<void> {
    this.sliceCount += Math.floor(this.units / SLICE_UNITS);
    this.units = 0;
    if (this.sliceCount < SLICES_PER_SPELL)
      await new Promise<void>((resolve) => this.clock.endOfTurn(resolve));
    else {
      this.sliceCount = 0;
      await sleep(this.clock, REST_MS);
    }
    this.throwIfInterrupted();
  }

  /** After a read or a write. */
  async throttle(sizeBytes: number): Promise<void> {
    const { clock } = this;
    const costMs = (1000 * sizeBytes) / this.maxBytesPerSecond;
    this.paidAtMs = Math.max(this.paidAtMs, clock.monotonicMs() - BURST_MS) + costMs;
    for (;;) {
      this.throwIfInterrupted();
      const owedMs = this.paidAtMs - clock.monotonicMs();
      if (owedMs < REST_MS) return;
      await sleep(clock, Math.min(owedMs, MAX_SLEEP_MS));
    }
  }

  throwIfInterrupted(): void {
    if (this.isInterrupted()) throw new Interruption();
  }
}
