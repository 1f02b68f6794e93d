export interface Summary {
  readonly median: number;
  readonly min: number;
  readonly max: number;
  /** In the order taken. */
  readonly samples: readonly number[];
}

export function median(samples: readonly number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export function summarise(samples: readonly number[]): Summary {
  return { median: median(samples), min: Math.min(...samples), max: Math.max(...samples), samples };
}

/** Of trials that each give the same measures. */
export function summariseEach<Measure extends string>(
  trials: readonly Record<Measure, number>[],
): Record<Measure, Summary> {
  const measures = Object.keys(trials[0] ?? {}) as Measure[];
  const entries = measures.map((measure) => [measure, summarise(trials.map((trial) => trial[measure]))]);
  return Object.fromEntries(entries) as Record<Measure, Summary>;
}
