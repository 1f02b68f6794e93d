/** The upper bounds of the buckets in which durations are counted. One more takes the rest. */
const BOUNDS_MS = [0.25, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000];

/** A histogram that allocates nothing as it counts. */
export class Durations {
  readonly boundsMs: readonly number[] = BOUNDS_MS;
  /** Each duration is in one bucket only. */
  readonly counts = new Float64Array(BOUNDS_MS.length + 1);
  sumMs = 0;

  add(durationMs: number): void {
    let bucket = 0;
    while (bucket < BOUNDS_MS.length && durationMs > (BOUNDS_MS[bucket] as number)) bucket++;
    (this.counts[bucket] as number)++;
    this.sumMs += durationMs;
  }
}

/** Of the requests of one API that a node has answered, on all its listeners. */
export class RequestStats {
  readonly durations = new Durations();
  /** By error code. A reply counts once for each partition, or other part, that has the error. */
  readonly errorCounts = new Map<number, number>();

  countError(code: number): void {
    this.errorCounts.set(code, (this.errorCounts.get(code) ?? 0) + 1);
  }
}
