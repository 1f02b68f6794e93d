import { PRODUCT_NAMES } from './contender.ts';
import type { Environment } from './environment.ts';
import { WORKLOAD } from './plan.ts';
import { counted, describeSetting, describeWarmUp, heading, spread } from './report.ts';
import { TRANSACTIONS, type TransactionsComparison, type TransactionsMeasure } from './transactions.ts';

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
  const columns = outcomes.toSorted((one) => (one.product === 'lograft' ? -1 : 1));
  const [ours, theirs] = columns;
  const ratio = (cell: () => string): string[] => (theirs === undefined ? [] : [cell()]);
  const rows = [
    ['Measure', ...columns.map(({ product }) => PRODUCT_NAMES[product]), ...ratio(() => 'Lograft ÷ Kafka')],
    ['---', ...columns.map(() => '---:'), ...ratio(() => '---:')],
    ...(Object.keys(ROWS) as TransactionsMeasure[]).map((measure) => [
      ROWS[measure],
      ...columns.map(({ measures }) => spread(measures[measure])),
      ...ratio(() => (ours!.measures[measure].median / theirs!.measures[measure].median).toFixed(2)),
    ]),
    ['Warm-up', ...columns.map(describeWarmUp), ...ratio(() => '')],
  ];
  return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
