import type { Environment } from './environment.ts';
import { type Kind, LATENCY } from './ledger-trials.ts';
import type { LedgerMeasures } from './ledgers.ts';
import { WORKLOAD } from './plan.ts';
import { counted, describeSetting, figure, spread } from './report.ts';

const NAMES: Record<Kind, string> = {
  ledger: 'Ledger, 3/3/2',
  syncedIsr: 'ISR, `flush.messages=1`',
  isr: 'ISR',
};

interface Report extends LedgerMeasures {
  readonly environment: Environment;
  readonly trials: number;
  readonly notComparable: readonly string[];
}

export function ledgersToMarkdown(report: Report): string {
  const { environment, moves } = report;
  return [
    ...report.notComparable.flatMap((reason) => [`**Not comparable: ${reason}.**`, '']),
    ...describeSetting(environment),
    `- Client: ${environment.client}; idempotent, \`acks=all\`, uncompressed.`,
    `- Load: ${figure(WORKLOAD.recordBytes)}-byte random records on ${WORKLOAD.partitions} partitions, three copies on three nodes, ` +
      `all read back and verified. End to end is at ${figure(LATENCY.recordsPerSecond)} records a second for ${LATENCY.seconds} s. ` +
      `A node that leads no partition freezes ${LATENCY.freezeAfterSeconds} s into that.`,
    `- Figures: median (least to most) of ${counted(report.trials, 'trial')} and ${counted(moves.ms.samples.length, 'move')}.`,
    '',
    '| Batch | Topic | Produce, MB/s | CPU seconds per GB |',
    '| ---: | --- | ---: | ---: |',
    ...report.throughput.map(
      ({ kind, batchRecords, mbPerSecond, cpuSecondsPerGb }) =>
        `| ${(batchRecords * WORKLOAD.recordBytes) / 1024} KiB | ${NAMES[kind]} | ${spread(mbPerSecond)} | ${spread(cpuSecondsPerGb)} |`,
    ),
    '',
    '| Topic | Nodes | End to end p50, ms | End to end p99, ms |',
    '| --- | --- | ---: | ---: |',
    ...report.latency.map(
      ({ kind, isFrozen, p50Ms, p99Ms }) =>
        `| ${NAMES[kind]} | ${isFrozen ? 'One frozen' : 'All running'} | ${spread(p50Ms)} | ${spread(p99Ms)} |`,
    ),
    '',
    `| A move, with ${figure(moves.ledgerBytes.median / 1e6)} MB in one open ledger | |`,
    '| --- | ---: |',
    `| From the request to the new owner's first acknowledgement, ms | ${spread(moves.ms)} |`,
    `| Bytes that all bookies took in meanwhile, with that write | ${spread(moves.addedBytes)} |`,
  ].join('\n');
}
