import { barChart, type BarGroup } from '../charts.ts';
import { image, type Section } from '../docs-page.ts';
import { ROWS } from '../rows.ts';
import { summaryOf, workloadsOf } from './judge.ts';
import { type Figures, type Phase, type Results, type RowResult, SIDE_NAMES } from './results.ts';
import { comparisonToMarkdown, faultsOf, latencyTitle } from './tables.ts';

const TITLES = {
  'throughput.svg': 'MB/s: longer is better',
  'cpu.svg': 'Broker CPU-seconds per GB: shorter is better',
  'latency.svg': 'End-to-end p99, ms: shorter is better',
};

/** Only a whole run beside Kafka goes into the docs, so that no row is left out for how it went. */
export function comparisonSection(results: Results): Section {
  const faults = faultsOf(results);
  if (results.sides.join() !== 'lograft,kafka') faults.push('it is not of Lograft beside Kafka');
  if (results.plannedRows.length < ROWS.length) faults.push('it has only some of the rows');
  if (faults.length > 0) throw new Error(`This run cannot go into the docs: ${faults.join('; ')}.`);

  const group = (label: string, result: RowResult, phase: Phase, measure: keyof Figures): BarGroup => ({
    label,
    bars: results.sides.map((side) => summaryOf(result.outcomes[side], phase, measure)),
  });
  const workloads = workloadsOf(results).filter(({ result }) => result.row.kind !== 'bare loop');
  const ofWorkloads = (measure: keyof Figures): BarGroup[] =>
    workloads.map(({ title, result, phase }) => group(title, result, phase, measure));
  const latencies = results.rows
    .filter(({ row }) => row.kind === 'latency' || row.kind === 'catch up')
    .map((result) => group(latencyTitle(result), result, 'flow', 'p99Ms'));
  const chart = (name: keyof typeof TITLES, groups: BarGroup[]): Record<string, string> => ({
    [name]: barChart(
      `${TITLES[name]}. Median and range; each pair has its own scale`,
      results.sides.map((side) => SIDE_NAMES[side]),
      groups,
    ),
  });
  const shown = { throughput: ['throughput.svg', 'cpu.svg'], latency: ['latency.svg'] } as const;
  const tables = comparisonToMarkdown(results, (section) =>
    shown[section].map((name) => image(TITLES[name], name)),
  );
  return {
    heading: 'Speed and memory',
    markdown: `${tables}\n\nEvery sample is in [results.json](benchmark/results.json).`,
    files: {
      ...chart('throughput.svg', ofWorkloads('mbPerSecond')),
      ...chart('cpu.svg', ofWorkloads('cpuSecondsPerGb')),
      ...chart('latency.svg', latencies),
      'results.json': `${JSON.stringify(results)}\n`,
    },
  };
}
