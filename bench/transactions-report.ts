import { PRODUCT_NAMES } from './contender.ts';
import type { Environment } from './environment.ts';
import { WORKLOAD } from './plan.ts';
import { counted, describeSetting, describeWarmUp, heading, spread } from './report.ts';
import {
  TRANSACTIONS,
  type TransactionsComparison,
  type TransactionsMeasure,
  type TransactionsOutcome,
} from './transactions.ts';

interface TransactionsReport {
  readonly environment: Environment;
  readonly trials: number;
  readonly notComparable: readonly string[];
  readonly clusters: readonly TransactionsComparison[];
}

const ROWS: Record<TransactionsMeasure, string> = {
  alonePerSecond: 'One producer, transactions a second',
  aloneP99Ms: 'One producer, p99 from begin to commit, ms',
  aloneCpuMs: 'One producer, broker CPU-ms per transaction',
  crowdPerSecond: `${TRANSACTIONS.crowd} producers, transactions a second`,
  crowdP99Ms: `${TRANSACTIONS.crowd} producers, p99 from begin to commit, ms`,
  crowdCpuMs: `${TRANSACTIONS.crowd} producers, broker CPU-ms per transaction`,
};

export function transactionsToMarkdown({
  environment,
  trials,
  notComparable,
  clusters,
}: TransactionsReport): string {
  return [
    ...notComparable.map((reason) => `**Not comparable: ${reason}.**`),
    [
      ...describeSetting(environment),
      `- Client: ${environment.client}; \`transaction.version=2\`, uncompressed.`,
      `- Load: each transaction writes a ${TRANSACTIONS.recordBytes}-byte record to two of ${WORKLOAD.partitions} partitions. ` +
        'All are read back with `read_committed`.',
      `- Figures: median (least to most) of ${counted(trials, 'trial')}.`,
    ].join('\n'),
    ...clusters.flatMap((comparison) => [heading(comparison.brokers), table(comparison)]),
  ].join('\n\n');
}

function table({ outcomes }: TransactionsComparison): string {
  const [ours, theirs] = (['lograft', 'kafka'] as const).map((wanted) =>
    outcomes.find(({ product }) => product === wanted),
  );
  const columns = [ours, theirs].filter((outcome) => outcome !== undefined);
  const row = (label: string, cellOf: (outcome: TransactionsOutcome) => string, ratio: string): string =>
    `| ${[label, ...columns.map(cellOf), ...(columns.length > 1 ? [ratio] : [])].join(' | ')} |`;
  const ratioOf = (measure: TransactionsMeasure): string =>
    ours && theirs ? (ours.measures[measure].median / theirs.measures[measure].median).toFixed(2) : '';
  return [
    row('Measure', ({ product }) => PRODUCT_NAMES[product], 'Lograft ÷ Kafka'),
    row('---', () => '---:', '---:'),
    ...(Object.keys(ROWS) as TransactionsMeasure[]).map((measure) =>
      row(ROWS[measure], ({ measures }) => spread(measures[measure]), ratioOf(measure)),
    ),
    row('Warm-up', describeWarmUp, ''),
  ].join('\n');
}
