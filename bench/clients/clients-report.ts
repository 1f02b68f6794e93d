import { createRequire } from 'node:module';
import type { Environment } from '../environment.ts';
import { counted, describeSetting, figure, spread } from '../report.ts';
import { type Client, CLIENTS } from './client-process.ts';
import {
  type ClientComparison,
  type ClientFigures,
  describeWorkload,
  PARTITIONS,
} from './compare-clients.ts';

export function clientsToMarkdown(
  report: ClientComparison & { environment: Omit<Environment, 'client'> },
): string {
  const { dependencies } = createRequire(import.meta.url)('../package.json') as {
    dependencies: Record<string, string>;
  };
  const clients = Object.keys(CLIENTS) as Client[];
  const [, ...peers] = clients;
  const versions = peers.map((peer) => `${CLIENTS[peer]} ${dependencies[CLIENTS[peer]]}`);
  const table = (
    columns: Client[],
    cell: (figures: Record<Client, ClientFigures>, client: Client) => string,
  ): string =>
    [
      ['', ...columns.map((client) => CLIENTS[client])],
      ['---', ...columns.map(() => '---:')],
      ...report.rows.map(({ workload, figures }) => [
        describeWorkload(workload),
        ...columns.map((client) => cell(figures, client)),
      ]),
    ]
      .map((cells) => `| ${cells.join(' | ')} |`)
      .join('\n');
  return [
    [
      ...describeSetting(report.environment),
      `- Clients: ours, ${versions.join(', ')}; each in its own process on Node ${report.node}.`,
      `- Load: random values with short keys on ${PARTITIONS} partitions; idempotent, \`acks=all\`, uncompressed; consumers in a group. Every record is checked.`,
      `- Figures: median (least to most) of ${counted(report.trials, 'trial')} after a warm-up, the clients taking turns.`,
    ].join('\n'),
    '### Records a second',
    table(clients, (figures, client) => spread(figures[client].recordsPerSecond)),
    '### Our rate divided by theirs',
    table(peers, (figures, peer) =>
      figure(figures.lograft.recordsPerSecond.median / figures[peer].recordsPerSecond.median),
    ),
    '### Client CPU, microseconds a record',
    table(clients, (figures, client) => spread(figures[client].cpuMicrosecondsPerRecord)),
  ].join('\n\n');
}
