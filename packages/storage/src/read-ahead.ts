import type { Clock, Timer } from '@lograft/host';
import type { LogSlice } from './types.ts';

/** A reader that has not come back by then is not going through the log at speed. */
const KEEP_MS = 2000;

interface Pending {
  readonly slice: Promise<LogSlice | undefined>;
  readonly budgetBytes: number;
  readonly expiry: Timer;
}

/**
 * Reads begun for readers that are expected back, so that the disk and the checksums overlap with the time that
 * a client spends on its last reply. All logs share one budget, and past it nothing is read ahead.
 */
export class ReadAhead {
  private readonly byPlace = new Map<object, Pending>();

  constructor(
    private readonly clock: Clock,
    private freeBytes: number,
  ) {}

  /** A failure is dropped: the read that is really asked for will meet it again. */
  begin(place: object, budgetBytes: number, read: () => Promise<LogSlice>): void {
    if (budgetBytes > this.freeBytes || this.byPlace.has(place)) return;
    this.freeBytes -= budgetBytes;
    const expiry = this.clock.after(KEEP_MS, () => this.drop(place));
    this.byPlace.set(place, { slice: read().catch(() => undefined), budgetBytes, expiry });
  }

  /** The caller becomes the slice's holder. */
  take(place: object): Promise<LogSlice | undefined> | undefined {
    const pending = this.byPlace.get(place);
    if (pending === undefined) return undefined;
    this.byPlace.delete(place);
    this.freeBytes += pending.budgetBytes;
    pending.expiry.cancel();
    return pending.slice;
  }

  clear(): void {
    for (const place of this.byPlace.keys()) this.drop(place);
  }

  private drop(place: object): void {
    void this.take(place)?.then((slice) => slice?.release());
  }
}
