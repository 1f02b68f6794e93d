import { RARE_PATHS } from '../simulator/figures.ts';
import type { TimedResult } from './workers.ts';

/** What the median seed must do for a run to mean anything. */
const LEAST_MEDIANS = { acknowledgedBatches: 200, faults: 3, leaderChanges: 1 };

function medians(results: readonly TimedResult[]) {
  const median = (of: (result: TimedResult) => number) =>
    results.map(of).sort((a, b) => a - b)[results.length >> 1] ?? 0;
  return {
    acknowledgedBatches: median((result) => result.acknowledgedBatches),
    faults: median((result) => result.faults.length),
    leaderChanges: median((result) => result.leaderChanges),
    cpuMs: median((result) => result.cpuMs),
    events: median((result) => result.events),
    simulatedMs: median((result) => result.simulatedMs),
  };
}

function timesTaken(path: string, results: readonly TimedResult[]): number {
  return results.reduce((sum, { rarePaths }) => sum + (rarePaths[path] ?? 0), 0);
}

export function summarize(results: readonly TimedResult[]): string {
  const median = medians(results);
  const faults = new Map<string, number>();
  for (const name of results.flatMap((result) => result.faults).sort())
    faults.set(name, (faults.get(name) ?? 0) + 1);
  return [
    `Median seed: ${median.acknowledgedBatches} acknowledged batches, ${median.faults} faults, ` +
      `${median.leaderChanges} leader changes, ${median.events} events, ` +
      `${(median.simulatedMs / 1000).toFixed(1)} simulated seconds, ${Math.round(median.cpuMs)} ms of CPU`,
    `Faults: ${Array.from(faults, ([name, count]) => `${name} ${count}`).join(', ')}`,
    `Rare paths: ${RARE_PATHS.map((path) => `${path} ${timesTaken(path, results)}`).join(', ')}`,
  ].join('\n');
}

/** Why a long run proves too little, though no seed failed. */
export function shortcomings(results: readonly TimedResult[]): string[] {
  const median = medians(results);
  return [
    ...RARE_PATHS.filter((path) => timesTaken(path, results) === 0).map(
      (path) => `No seed took this path: ${path}.`,
    ),
    ...Object.entries(LEAST_MEDIANS)
      .filter(([figure, least]) => median[figure as keyof typeof LEAST_MEDIANS] < least)
      .map(([figure, least]) => `The median of ${figure} is under ${least}.`),
  ];
}
