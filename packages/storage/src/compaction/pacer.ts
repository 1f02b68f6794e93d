// Keeps the cleaner out of the way of requests.
import { type Clock, sleep } from '@lograft/host';

/** Timed and not counted: a record that touches a new page of the key map can take a hundred times the usual. */
const SLICE_MS = 0.075;
/** Between rests. On a machine with few cores, whatever is woken on this one may wait out a whole spell. */
const SLICES_PER_SPELL = 10;
const REST_MS = 1;
/** Bounds how long a throttled cleaner keeps a closing log waiting. */
const MAX_SLEEP_MS = 100;
/** How much unused allowance is carried forward. */
const BURST_MS = 100;

/** The round cannot go on, and nothing is wrong. */
export class Interruption extends Error {}

export class Pacer {
  private sliceEndMs = 0;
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

  /** Whether the caller should `pause`. */
  get isSliceOver(): boolean {
    return this.clock.monotonicMs() >= this.sliceEndMs;
  }

  /** Lets all that is ready run first. */
  async pause(): Promise<void> {
    const { clock } = this;
    this.sliceCount += 1;
    if (this.sliceCount % SLICES_PER_SPELL === 0) await sleep(clock, REST_MS);
    else await new Promise<void>((resolve) => clock.endOfTurn(resolve));
    this.sliceEndMs = clock.monotonicMs() + SLICE_MS;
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
