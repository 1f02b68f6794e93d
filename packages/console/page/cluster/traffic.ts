import type { NodeView } from '../../src/contract.ts';

export const WINDOW_MS = 120_000;
/** Longer than this between replies, the page was hidden or cut off, and the chart shows a gap. */
const GAP_MS = 10_000;

export type Measure = 'recordsIn' | 'bytesIn' | 'bytesOut';
type Rates = Record<Measure, number>;
type Totals = NonNullable<NodeView['traffic']>;

export interface Sample {
  readonly atMs: number;
  readonly nodes: ReadonlyMap<number, { totals: Totals; rates: Rates | undefined }>;
}

/** Turns the nodes' running totals into rates, each by its node's own clock. */
export function addSample(samples: readonly Sample[], nodes: readonly NodeView[], atMs: number): Sample[] {
  const recent = samples.filter((sample) => sample.atMs > atMs - WINDOW_MS);
  const last = recent.findLast((sample) => sample.atMs > atMs - GAP_MS);
  const entries = nodes.flatMap(({ id, traffic: totals }) => {
    if (totals === undefined) return [];
    const before = last?.nodes.get(id);
    const rates =
      before?.totals.atMs === totals.atMs ? before.rates : before && ratesBetween(before.totals, totals);
    return [[id, { totals, rates }] as const];
  });
  return [...recent, { atMs, nodes: new Map(entries) }];
}

/** Undefined across a restart, which begins the totals anew. */
function ratesBetween(before: Totals, after: Totals): Rates | undefined {
  const rate = (measure: Measure): number =>
    ((after[measure] - before[measure]) * 1000) / (after.atMs - before.atMs);
  const rates = { recordsIn: rate('recordsIn'), bytesIn: rate('bytesIn'), bytesOut: rate('bytesOut') };
  return Object.values(rates).every((each) => each >= 0) ? rates : undefined;
}

/** For each second, over all the nodes. Null if none has a rate. */
export function rateOf({ nodes }: Sample, measure: Measure): number | null {
  const rates = [...nodes.values()].flatMap((node) => node.rates?.[measure] ?? []);
  return rates.length === 0 ? null : rates.reduce((sum, rate) => sum + rate);
}
