import { counted, describeSetting, figure, spread, table, verdict, warnings } from '../report.ts';
import { median } from '../statistics.ts';
import { ratioOf, summaryOf, targetsOf, type Workload, workloadsOf } from './judge.ts';
import {
  type Figures,
  type Outcome,
  type Phase,
  type Results,
  type RowResult,
  type Side,
  SIDE_NAMES,
} from './results.ts';

/** Markdown to put above the tables of a section. */
export type Figure = (section: 'throughput' | 'latency') => string[];

export function comparisonToMarkdown(results: Results, figuresOf: Figure = () => []): string {
  const workloads = workloadsOf(results);
  const section = (title: string, hasRows: boolean, ...paragraphs: string[]): string[] =>
    hasRows ? [`### ${title}`, ...paragraphs] : [];
  const [latency, waits] = [latencyLines(results), waitLines(results)];
  const isAgainstKafka = results.sides[1] === 'kafka';
  return [
    ...warnings(faultsOf(results)),
    describeRun(results),
    ...section('Targets', isAgainstKafka, targetsTable(results), ...describeLosses(workloads)),
    ...section(
      'Throughput',
      workloads.length > 0,
      ...figuresOf('throughput'),
      throughputTable(results, workloads),
    ),
    ...section('CPU and memory', workloads.length > 0, costTable(results, workloads)),
    ...section('Latency', latency.length > 0, ...figuresOf('latency'), linesTable(results, latency)),
    ...section('Start, restart and failover', waits.length > 0, linesTable(results, waits)),
    ...section('Conditions', results.rows.length > 0, conditionsTable(results)),
  ].join('\n\n');
}

/** All the reasons why the figures must not be quoted. */
export function faultsOf({ notComparable, plannedRows, rows }: Results): string[] {
  const missing = plannedRows.length - rows.length;
  return [...notComparable, ...(missing > 0 ? [`the run ended ${counted(missing, 'row')} early`] : [])];
}

export function failuresOf({ rows }: Results): string[] {
  return rows.flatMap((result) =>
    outcomesOf(result).flatMap(([side, { failure }]) =>
      failure === undefined
        ? []
        : `${SIDE_NAMES[side]} failed the row \`${result.row.name}\`: ${failure.split('\n')[0]}`,
    ),
  );
}

function outcomesOf({ outcomes }: RowResult): [Side, Outcome][] {
  return Object.entries(outcomes) as [Side, Outcome][];
}

function describeRun(results: Results): string {
  const { environment, rows, resumptions } = results;
  const minutes = rows.reduce((sum, { seconds }) => sum + seconds, 0) / 60;
  return [
    ...describeSetting(environment),
    ...(environment.other === undefined ? [] : [`- Other build: ${environment.other}.`]),
    `- Client: ${environment.client}.`,
    `- Figures: median (least to most), from one run of ${counted(Math.ceil(minutes), 'minute')}` +
      `${resumptions === 0 ? '' : `, which was resumed ${counted(resumptions, 'time')}`}.`,
    ...failuresOf(results).map((failure) => `- ${failure}`),
  ].join('\n');
}

function targetsTable(results: Results): string {
  const rows = targetsOf(results).map(({ measure, bound, limit, ratio, isMet }) => [
    measure,
    `${bound} ${limit}`,
    ratioCell(ratio),
    isMet === undefined ? 'not measured' : verdict(isMet),
  ]);
  return table(['Measure', 'Target', 'Lograft ÷ Kafka', ''], rows, 2);
}

function describeLosses(workloads: readonly Workload[]): string[] {
  const losses = workloads.filter(({ speedRatio = 1 }) => speedRatio < 1);
  if (losses.length === 0) return [];
  return [
    'Kafka is ahead in:',
    losses.map(({ title, speedRatio }) => `- ${title} (${ratioCell(speedRatio)})`).join('\n'),
  ];
}

function throughputTable(results: Results, workloads: readonly Workload[]): string {
  const hasRival = results.sides.length > 1;
  const rows = workloads.map(({ title, result, phase, isClientBound, speedRatio, counts }) => {
    const notes = [...(isClientBound ? ['by CPU'] : []), ...(counts ? [] : ['not counted'])];
    const judged = [ratioCell(speedRatio), ...(notes.length > 0 ? [`(${notes.join(', ')})`] : [])];
    return [
      title,
      ...compared(results, result, phase, 'mbPerSecond'),
      ...(hasRival ? [judged.join(' ').trim()] : []),
    ];
  });
  return table(['MB/s', ...comparedHeader(results), ...(hasRival ? ['As judged'] : [])], rows);
}

function costTable(results: Results, workloads: readonly Workload[]): string {
  const names = results.sides.map((side) => SIDE_NAMES[side]).join(' / ');
  const rows = workloads.map(({ title, result, phase }) => [
    title,
    ...compared(results, result, phase, 'cpuSecondsPerGb'),
    ...(['clientCpuSecondsPerGb', 'residentMib'] as const).map((measure) =>
      outcomesOf(result)
        .map(([, outcome]) => figure(summaryOf(outcome, phase, measure)?.median ?? NaN))
        .join(' / '),
    ),
  ]);
  const header = ['Broker CPU-s per GB', ...comparedHeader(results)];
  return table([...header, `Client CPU-s per GB, ${names}`, `Peak MiB of a node, ${names}`], rows);
}

type Line = readonly [title: string, result: RowResult, phase: Phase, measure: keyof Figures];

function latencyLines({ rows }: Results): Line[] {
  return rows.flatMap((result): Line[] => {
    const { kind } = result.row;
    if (kind !== 'latency' && kind !== 'catch up') return [];
    const title = latencyTitle(result);
    return [
      [`${title}: p50, ms`, result, 'flow', 'p50Ms'],
      [`${title}: p99, ms`, result, 'flow', 'p99Ms'],
      ...(kind === 'latency'
        ? ([
            [`${title}: MB/s delivered`, result, 'flow', 'mbPerSecond'],
            [`${title}: broker CPU-s per GB`, result, 'flow', 'cpuSecondsPerGb'],
          ] as const)
        : []),
    ];
  });
}

export function latencyTitle({ row: { kind, name, title, recordsPerSecond } }: RowResult): string {
  if (kind === 'catch up') return 'Beside the consumer that catches up';
  if (name !== 'latency-half' || typeof recordsPerSecond === 'string') return title;
  return `Half of the top rate, ${recordsPerSecond.toLocaleString('en-US')} a second`;
}

function waitLines({ rows }: Results): Line[] {
  return rows.flatMap((result): Line[] => {
    const { kind, title } = result.row;
    const wait: Line = [`${title}, s`, result, 'ready', 'seconds'];
    if (kind !== 'start') return kind === 'restart' || kind === 'failover' ? [wait] : [];
    return [
      wait,
      ['Resident memory of an idle node, MiB', result, 'ready', 'residentMib'],
      ['`lograft dev` is ready, s', result, 'ready', 'devSeconds'],
    ];
  });
}

function linesTable(results: Results, lines: readonly Line[]): string {
  const rows = lines.map(([title, ...figures]) => [title, ...compared(results, ...figures)]);
  return table(['Measure', ...comparedHeader(results)], rows);
}

function conditionsTable({ rows, sides }: Results): string {
  const describe = (outcome: Outcome | undefined): string => {
    if (outcome === undefined) return '';
    const { warmUp, trials, bystanderCores } = outcome;
    const ending = warmUp?.hasLevelledOff ? '' : ' (**still falling or too few to tell**)';
    return [
      ...(warmUp === undefined ? [] : [counted(warmUp.rounds.length, 'round') + ending]),
      counted(trials.length, 'trial'),
      ...(bystanderCores.length === 0 ? [] : [`${(100 * median(bystanderCores)).toFixed(0)}%`]),
    ].join(', ');
  };
  const lines = rows.map(({ row, outcomes, seconds }) => [
    `\`${row.name}\``,
    ...sides.map((side, index) => describe(outcomes[side] ?? (index === 0 ? outcomes.bare : undefined))),
    seconds.toFixed(0),
  ]);
  return [
    "The rounds of warm-up, the trials, and how much of a core the other side's idle cluster took during them.",
    table(['Row', ...sides.map((side) => SIDE_NAMES[side]), 'Seconds'], lines, 1 + sides.length),
  ].join('\n\n');
}

function comparedHeader({ sides }: Results): string[] {
  return [...sides.map((side) => SIDE_NAMES[side]), ...(sides.length > 1 ? ['Ratio'] : [])];
}

/** The bare loop has no column of its own, and goes in the first. */
function compared(results: Results, result: RowResult, phase: Phase, measure: keyof Figures): string[] {
  const cells = results.sides.map((side, index) => {
    const outcome = result.outcomes[side] ?? (index === 0 ? result.outcomes.bare : undefined);
    return outcome?.failure === undefined ? spread(summaryOf(outcome, phase, measure)) : '**failed**';
  });
  return cells.length > 1 ? [...cells, ratioCell(ratioOf(results, result, phase, measure))] : cells;
}

function ratioCell(ratio: number | undefined): string {
  return ratio?.toFixed(2) ?? '';
}
