import type { Comparison, Measure, Outcome } from './compare.ts';
import { PRODUCT_NAMES } from './contender.ts';
import type { Environment } from './environment.ts';
import type { WORKLOAD } from './plan.ts';
import type { Summary } from './statistics.ts';

/** What `--json` prints. */
export interface Report {
  readonly environment: Environment;
  readonly workload: typeof WORKLOAD;
  readonly trials: number;
  readonly starts: number;
  /** Reasons why the figures must not be quoted. */
  readonly notComparable: readonly string[];
  readonly clusters: readonly Comparison[];
  readonly devReadySeconds: Summary | undefined;
}

const ROWS: Record<Measure, string> = {
  produceMbPerSecond: 'Produce, MB/s',
  produceCpuSecondsPerGb: 'Produce, broker CPU-s per GB',
  produceClientCpuSecondsPerGb: 'Produce, client CPU-s per GB',
  consumeMbPerSecond: 'Consume, MB/s',
  consumeCpuSecondsPerGb: 'Consume, broker CPU-s per GB',
  consumeClientCpuSecondsPerGb: 'Consume, client CPU-s per GB',
  latencyP50Ms: 'End to end, p50, ms',
  latencyP99Ms: 'End to end, p99, ms',
  latencyCpuSecondsPerGb: 'End to end, broker CPU-s per GB',
  startSeconds: 'Start to first acknowledged record, s',
  idleMib: 'Resident memory of a node, idle, MiB',
  loadedMib: 'Resident memory of a node, peak under load, MiB',
  idleCpuPercent: "Idle CPU during the other's trials, % of a core",
};

export function toMarkdown(report: Report): string {
  const { environment, workload, devReadySeconds } = report;
  const paragraphs = [
    ...report.notComparable.map((reason) => `**Not comparable: ${reason}.**`),
    [
      ...describeSetting(environment),
      `- Client: ${environment.client}; idempotent, \`acks=all\`, uncompressed batches of up to 1 MB.`,
      `- Load: ${figure(workload.recordBytes)}-byte random records on ${workload.partitions} partitions, all read back and verified. ` +
        `End to end is at ${figure(workload.latencyRecordsPerSecond)} records a second, from when each send was due.`,
      `- Figures: median (least to most) of ${counted(report.trials, 'trial')} and ${counted(report.starts, 'start')}.`,
    ].join('\n'),
    ...report.clusters.flatMap((comparison) => [heading(comparison.brokers), table(comparison)]),
    ...(devReadySeconds === undefined
      ? []
      : [`Seconds until \`lograft dev\` is ready: ${spread(devReadySeconds)}.`]),
  ];
  return paragraphs.join('\n\n');
}

export function describeSetting({ machine, lograft, kafka }: Omit<Environment, 'client'>): string[] {
  const programs = [lograft, kafka].filter((program) => program !== undefined);
  return [
    `- Machine: ${machine}. The client shares it with the brokers.`,
    `- Brokers: ${programs.join('; ')}.`,
  ];
}

export function heading(brokers: number): string {
  return brokers === 1
    ? '### One broker'
    : `### ${brokers} brokers, ${brokers} copies, \`min.insync.replicas=2\``;
}

function table(comparison: Comparison): string {
  const columns = (['lograft', 'kafka'] as const).flatMap((product) => {
    const outcome = comparison[product];
    return outcome === undefined ? [] : [{ name: PRODUCT_NAMES[product], ...outcome }];
  });
  const row = (label: string, cells: string[], ratio = ''): string =>
    `| ${[label, ...cells, ...(columns.length > 1 ? [ratio] : [])].join(' | ')} |`;
  const measures = (Object.keys(ROWS) as Measure[]).filter((measure) =>
    columns.some((column) => measure in column.measures),
  );
  return [
    row(
      'Measure',
      columns.map(({ name }) => name),
      'Lograft ÷ Kafka',
    ),
    row(
      '---',
      columns.map(() => '---:'),
      '---:',
    ),
    ...measures.map((measure) =>
      row(
        ROWS[measure],
        columns.map((column) => spread(column.measures[measure])),
        comparison.ratios[measure]?.toFixed(2),
      ),
    ),
    row('Warm-up', columns.map(describeWarmUp)),
  ].join('\n');
}

export function describeWarmUp({ warmUp }: Pick<Outcome, 'warmUp'>): string {
  if (warmUp === undefined) return '';
  const ending = warmUp.hasLevelledOff ? 'levelled off' : '**did not level off**';
  return `${counted(warmUp.rounds.length, 'round')}, ${warmUp.seconds.toFixed(0)} s, ${ending}`;
}

export function spread(summary: Summary | undefined): string {
  if (summary === undefined) return '';
  const { median, min, max, samples } = summary;
  return samples.length === 1 ? figure(median) : `${figure(median)} (${figure(min)} to ${figure(max)})`;
}

export function figure(value: number): string {
  const digits = value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}
