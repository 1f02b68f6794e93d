import { PRODUCT_NAMES } from './contender.ts';
import type { Environment } from './environment.ts';
import { WORKLOAD } from './plan.ts';
import {
  type OutageName,
  PROBE_RECORDS_PER_SECOND,
  type Recovery,
  ROLLING_RECORDS_PER_SECOND,
} from './recovery.ts';
import { counted, describeSetting, figure } from './report.ts';
import type { Summary } from './statistics.ts';
import { type Steadiness, STEADY_RECORDS_PER_SECOND } from './steady.ts';

const OUTAGE_ROWS: Record<OutageName, string> = {
  killLeader: '`kill -9` of a leader',
  killController: '`kill -9` of a leader that is also the controller',
  freezeLeader: 'SIGSTOP of a leader, the controller in every other trial',
};

export function recoveryToMarkdown(report: { environment: Environment; recoveries: Recovery[] }): string {
  const row = (label: string, cell: (recovery: Recovery) => string): string =>
    `| ${[label, ...report.recoveries.map(cell)].join(' | ')} |`;
  const worst = (summary: Summary | undefined): string =>
    summary === undefined ? '' : `${figure(summary.max)} (${figure(summary.median)})`;
  return [
    ...describeRun(report.environment),
    `- Load: ${counted(PROBE_RECORDS_PER_SECOND, 'record')} a second in an outage, and ` +
      `${figure(ROLLING_RECORDS_PER_SECOND)} in the one rolling restart (SIGTERM to each node in turn).`,
    '- Figures: seconds until writes resume, taken as the slowest send of a trial; worst (median).',
    '',
    row('Measure', ({ product, trials }) => `${PRODUCT_NAMES[product]}, ${counted(trials, 'trial')}`),
    row('---', () => '---:'),
    ...(Object.keys(OUTAGE_ROWS) as OutageName[]).map((name) =>
      row(OUTAGE_ROWS[name], ({ outages }) => worst(outages[name])),
    ),
    row('Failed sends in those trials', ({ failedSendsInOutages }) => String(failedSendsInOutages)),
    row('Rolling restart, slowest send', ({ rollingRestart }) => figure(rollingRestart.slowestSendMs / 1000)),
    row(
      'Rolling restart, failed sends',
      ({ rollingRestart }) => `${rollingRestart.failedSends} of ${counted(rollingRestart.sends, 'send')}`,
    ),
  ].join('\n');
}

export function steadinessToMarkdown(report: Steadiness & { environment: Environment }): string {
  const stress =
    report.stress === 'cpu'
      ? 'a busy loop on every core'
      : `a full-speed producer (${figure(report.floodBytes / 1e6 / report.seconds)} MB/s, three copies) ` +
        'and two writers that overwrite and sync files on the same disk';
  return [
    ...describeRun(report.environment),
    `- Load: ${counted(STEADY_RECORDS_PER_SECOND, 'record')} a second for ${report.seconds.toFixed(0)} s, beside ${stress}.`,
    '',
    '| Measure | Lograft |',
    '| --- | ---: |',
    `| New Raft terms | ${report.raftTerms} |`,
    `| Brokers fenced | ${report.fencings} |`,
    `| Changes of a partition's leader | ${report.leaderChanges} |`,
    `| Failed sends | ${report.failedSends} of ${counted(report.sends, 'send')} |`,
    `| Slowest send, s | ${figure(report.slowestSendMs / 1000)} |`,
  ].join('\n');
}

function describeRun(environment: Environment): string[] {
  return [
    ...describeSetting(environment),
    `- Cluster: three nodes with default settings. Each leads one partition of ${figure(WORKLOAD.recordBytes)}-byte ` +
      'records, with three copies and `min.insync.replicas=2`.',
    `- Client: ${environment.client}; idempotent, \`acks=all\`. It times out after 1 s, retries without end, ` +
      'and waits 100 ms before a retry, another request for metadata, or (by a dialer of ours) a redial of a silent broker.',
  ];
}
