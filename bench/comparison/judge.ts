// From samples to ratios, and from ratios to the six targets. These rules were fixed before any tuning.
import { type Kind, ROWS } from '../rows.ts';
import { geometricMean, summarise, type Summary } from '../statistics.ts';
import type { Figures, Outcome, Phase, Results, RowResult } from './results.ts';

/** A client that takes less is waiting for something else, such as the disk. */
const BUSY_CLIENT_CORES = 0.5;

const THROUGHPUT_PHASES: Partial<Record<Kind, readonly Phase[]>> = {
  'produce and consume': ['produce', 'consume'],
  produce: ['produce'],
  tail: ['flow'],
  'catch up': ['flow'],
  'bare loop': ['produce'],
};

/** One transfer at full speed. */
export interface Workload {
  readonly result: RowResult;
  readonly phase: Phase;
  readonly title: string;
  readonly isClientBound: boolean;
  /** Above 1, the first side is faster: by throughput, or by bytes per second of broker CPU if client-bound. */
  readonly speedRatio: number | undefined;
  readonly cpuRatio: number | undefined;
  /** False for a row that Kafka has no part in, and for zstd where Node has none of its own. */
  readonly counts: boolean;
}

export interface Target {
  readonly measure: string;
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
  /** Undefined unless every row that it rests on has figures for both sides. */
  readonly ratio: number | undefined;
  readonly isMet: boolean | undefined;
}

export function summaryOf(
  outcome: Outcome | undefined,
  phase: Phase,
  measure: keyof Figures,
): Summary | undefined {
  if (outcome === undefined || outcome.failure !== undefined) return undefined;
  const samples = outcome.trials.flatMap((trial) => trial[phase]?.[measure] ?? []);
  return samples.length === 0 ? undefined : summarise(samples);
}

export function ratioOf(
  { sides }: Results,
  result: RowResult | undefined,
  phase: Phase,
  measure: keyof Figures,
): number | undefined {
  const [ours, theirs] = sides.map((side) => summaryOf(result?.outcomes[side], phase, measure)?.median);
  return ours && theirs ? ours / theirs : undefined;
}

export function workloadsOf(results: Results): Workload[] {
  return results.rows.flatMap((result) => {
    const phases = THROUGHPUT_PHASES[result.row.kind] ?? [];
    return phases.map((phase) => {
      const isClientBound = results.sides.some((side) => waitsForClient(result.outcomes[side], phase));
      const cpuRatio = ratioOf(results, result, phase, 'cpuSecondsPerGb');
      return {
        result,
        phase,
        title: phase === 'flow' ? result.row.title : `${result.row.title}: ${phase}`,
        isClientBound,
        speedRatio: isClientBound ? cpuRatio && 1 / cpuRatio : ratioOf(results, result, phase, 'mbPerSecond'),
        cpuRatio,
        counts: counts(results, result.row),
      };
    });
  });
}

export function targetsOf(results: Results): Target[] {
  const named = (name: string): RowResult | undefined => results.rows.find(({ row }) => row.name === name);
  const workloads = workloadsOf(results).filter((workload) => workload.counts);
  const isWhole = ROWS.every((row) => !counts(results, row) || named(row.name) !== undefined);
  const overAll = (
    ratio: (workload: Workload) => number | undefined,
    combine: (ratios: number[]) => number,
  ): number | undefined => {
    const ratios = workloads.flatMap((workload) => ratio(workload) ?? []);
    return isWhole && ratios.length === workloads.length ? combine(ratios) : undefined;
  };
  const [ourPeak, theirPeak] = results.sides.map((side) =>
    overAll(
      ({ result, phase }) => summaryOf(result.outcomes[side], phase, 'residentMib')?.median,
      (peaks) => Math.max(...peaks),
    ),
  );
  const speed = ({ speedRatio }: Workload): number | undefined => speedRatio;
  // prettier-ignore
  return [
    target('Throughput, geometric mean', 'at least', 1.5, overAll(speed, geometricMean)),
    target('Throughput, worst workload', 'at least', 0.9, overAll(speed, (ratios) => Math.min(...ratios))),
    target('Broker CPU per GB, geometric mean', 'at most', 0.7, overAll(({ cpuRatio }) => cpuRatio, geometricMean)),
    target("End-to-end p99 at half of Kafka's top rate", 'at most', 0.7, ratioOf(results, named('latency-half'), 'flow', 'p99Ms')),
    target('Start to first acknowledged record', 'at most', 0.15, ratioOf(results, named('start'), 'ready', 'seconds')),
    target('Resident memory, idle', 'at most', 0.3, ratioOf(results, named('start'), 'ready', 'residentMib')),
    target('Resident memory, highest of any workload', 'at most', 0.3, ourPeak && theirPeak && ourPeak / theirPeak),
    target('Writes resume after a leader is killed', 'at most', 0.2, ratioOf(results, named('failover'), 'ready', 'seconds')),
  ];
}

function target(measure: string, bound: Target['bound'], limit: number, ratio: number | undefined): Target {
  const isMet = ratio === undefined ? undefined : bound === 'at least' ? ratio >= limit : ratio <= limit;
  return { measure, bound, limit, ratio, isMet };
}

/** The client is the limit where it is busy, and takes more CPU than all the brokers together. */
function waitsForClient(outcome: Outcome | undefined, phase: Phase): boolean {
  const median = (measure: keyof Figures): number => summaryOf(outcome, phase, measure)?.median ?? NaN;
  const client = median('clientCpuSecondsPerGb');
  return client > median('cpuSecondsPerGb') && (client * median('mbPerSecond')) / 1000 >= BUSY_CLIENT_CORES;
}

function counts({ environment }: Results, { kind, durability, codec }: RowResult['row']): boolean {
  if (!(kind in THROUGHPUT_PHASES) || kind === 'bare loop' || durability === 'ledger') return false;
  return !(codec === 'zstd' && environment.lograft?.includes('on Node 20.'));
}
