import { build } from 'hdr-histogram-js';

export interface Figures {
  readonly records: number;
  readonly seconds: number;
  readonly recordsPerSecond: number;
  /** Of values, in millions of bytes, before compression. */
  readonly megabytesPerSecond: number;
  readonly latencyMs: Readonly<Record<'p50' | 'p90' | 'p99' | 'p999' | 'max', number>>;
}

/** The records that were due from `startMs` on, and how long after being due each arrived. */
export class Measure {
  count = 0;
  #lastArrivalMs = 0;
  readonly #microseconds = build({ bitBucketSize: 64, numberOfSignificantValueDigits: 3 });

  constructor(private readonly startMs: number) {}

  add(dueMs: number, arrivalMs: number): void {
    if (dueMs < this.startMs) return;
    this.count++;
    this.#lastArrivalMs = arrivalMs;
    this.#microseconds.recordValue(Math.max(1, Math.round((arrivalMs - dueMs) * 1000)));
  }

  /** The time runs to the last arrival, or to `scheduleEndMs` if that is later. */
  figures(recordBytes: number, scheduleEndMs: number): Figures {
    const seconds = Math.max(0, this.#lastArrivalMs - this.startMs, scheduleEndMs - this.startMs) / 1000;
    const perSecond = this.count === 0 ? 0 : this.count / seconds;
    const at = (percentile: number): number => this.#microseconds.getValueAtPercentile(percentile) / 1000;
    return {
      records: this.count,
      seconds: Number(seconds.toFixed(3)),
      recordsPerSecond: Number(perSecond.toFixed(1)),
      megabytesPerSecond: Number(((perSecond * recordBytes) / 1e6).toFixed(3)),
      latencyMs: { p50: at(50), p90: at(90), p99: at(99), p999: at(99.9), max: at(100) },
    };
  }
}
