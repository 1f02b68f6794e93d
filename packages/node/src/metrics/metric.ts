import type { Durations } from '@lograft/broker';

export type Labels = Readonly<Record<string, string | number>>;

/** A histogram's samples each add a suffix to its name. */
export type Sample = readonly [labels: Labels, value: number, suffix?: string];

/** One family of series, read from a `Source` as it is scraped. Its name and labels are promised for good. */
export interface Metric<Source> {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  /** `topic` and `group` are hidden from whoever may not describe them, so no other label may hold such a name. */
  readonly labels: readonly string[];
  readonly samples: (source: Source) => Iterable<Sample>;
}

/** The type follows from the name, as Prometheus's conventions have it. */
export function family<Source>(
  name: string,
  labels: readonly string[],
  help: string,
  samples: (source: Source) => Iterable<Sample>,
): Metric<Source> {
  return { name, type: name.endsWith('_total') ? 'counter' : 'gauge', help, labels, samples };
}

/** One series, or none while there is no value. */
export function single<Source>(
  name: string,
  help: string,
  read: (source: Source) => number | boolean | undefined,
): Metric<Source> {
  return family(name, [], help, (source) => {
    const value = read(source);
    return value === undefined ? [] : [[{}, Number(value)]];
  });
}

/** Leaves out those that have counted nothing. */
export function histogram<Source>(
  name: string,
  labels: readonly string[],
  help: string,
  read: (source: Source) => Iterable<readonly [Labels, Durations]>,
): Metric<Source> {
  function* samples(source: Source): Generator<Sample> {
    for (const [own, durations] of read(source)) yield* bucketsOf(own, durations);
  }
  return { name, type: 'histogram', help, labels, samples };
}

/** All at one moment, so that the buckets agree with the count. */
function bucketsOf(labels: Labels, { boundsMs, counts, sumMs }: Durations): Sample[] {
  let total = 0;
  const buckets = Array.from(counts, (count, index): Sample => {
    const boundMs = boundsMs[index];
    total += count;
    return [{ ...labels, le: boundMs === undefined ? '+Inf' : boundMs / 1000 }, total, '_bucket'];
  });
  return total === 0 ? [] : [...buckets, [labels, sumMs / 1000, '_sum'], [labels, total, '_count']];
}
