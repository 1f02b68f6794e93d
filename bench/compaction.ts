// What compacting a large log costs one broker, in memory and in the latency of producers to another topic.
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigOperation, ConfigResourceType, errorName, IncrementalAlterConfigs } from '@lograft/protocol';
import { createTopic, only } from '../test/support/admin.ts';
import { Cluster, type ClusterNode } from '../test/support/index.ts';
import { ask } from '../test/support/raw-connection.ts';
import { residentMebibytes } from '../test/support/resident-memory.ts';
import { fill, KEYED, type Latency, PROBE, probe, verify } from './compaction-load.ts';
import type { Environment } from './environment.ts';
import { counted, describeSetting, figure } from './report.ts';

const WARM_UP_MS = 5000;
/** As long as from one checkpoint of the other topic to the next, so that it meets one too. */
const BASELINE_MS = 30_000;
const MEMORY_SAMPLE_MS = 50;
const MAX_CLEANING_MS = 600_000;

export interface Compaction {
  readonly storedBytes: number;
  readonly seconds: number;
  readonly residentMebibytes: { readonly before: number; readonly peak: number };
  readonly idle: Latency;
  readonly cleaning: Latency;
}

export async function measureCompaction(): Promise<Compaction> {
  const cluster = await Cluster.start({ nodes: 1, settings: { 'log.cleaner.backoff.ms': 100 } });
  try {
    const node = only(cluster.nodes);
    for (const name of [KEYED.topic, PROBE.topic]) await createTopic(cluster, name, { partitions: 1 });
    console.error('Filling the log.');
    const { newestOffsets, storedBytes } = await fill(node);
    console.error('Producing, without cleaning.');
    await probe(node, sleep(WARM_UP_MS));
    const idle = await probe(node, sleep(BASELINE_MS));

    console.error('Producing, while the log is compacted.');
    const before = await residentMebibytes(node.pid);
    await turnOnCompaction(node);
    const startMs = performance.now();
    const peak = peakMemoryUntilCleaned(node);
    const cleaning = await probe(node, peak);
    const seconds = (performance.now() - startMs) / 1000;

    console.error('Reading what is left.');
    await verify(node, newestOffsets);
    return { storedBytes, seconds, residentMebibytes: { before, peak: await peak }, idle, cleaning };
  } finally {
    await cluster.destroy();
  }
}

/** The lag rolls the active segment, so that every record is cleaned. */
async function turnOnCompaction(node: ClusterNode): Promise<void> {
  const configs = Object.entries({ 'cleanup.policy': 'compact', 'max.compaction.lag.ms': '1' }).map(
    ([name, value]) => ({ name, value, configOperation: ConfigOperation.SET }),
  );
  const resources = [{ resourceType: ConfigResourceType.TOPIC, resourceName: KEYED.topic, configs }];
  const { errorCode, errorMessage } = only(
    (await ask(node, IncrementalAlterConfigs, 1, { resources })).responses,
  );
  if (errorCode !== 0) throw new Error(`${errorName(errorCode)}: ${errorMessage}`);
}

async function peakMemoryUntilCleaned(node: ClusterNode): Promise<number> {
  const report = `Compacted ${KEYED.topic}-0 below offset ${KEYED.records},`;
  const deadlineMs = performance.now() + MAX_CLEANING_MS;
  let peak = 0;
  while (!node.log.some((line) => line.includes(report))) {
    if (performance.now() > deadlineMs)
      throw new Error(`The cleaning did not end.\n${node.log.slice(-5).join('\n')}`);
    peak = Math.max(peak, await residentMebibytes(node.pid));
    await sleep(MEMORY_SAMPLE_MS);
  }
  return peak;
}

export function compactionToMarkdown(report: Compaction & { environment: Environment }): string {
  const { idle, cleaning, residentMebibytes: resident } = report;
  const row = (
    label: string,
    without: number,
    meanwhile: number,
    change = `× ${figure(meanwhile / without)}`,
  ): string => `| ${label} | ${figure(without)} | ${figure(meanwhile)} | ${change} |`;
  return [
    ...describeSetting(report.environment),
    `- Log: ${counted(KEYED.records, 'record')} over ${counted(KEYED.keys, 'key')}, uncompressed, ` +
      `${figure(report.storedBytes / 1e6)} MB. Compacted in ${figure(report.seconds)} s, leaving exactly the newest values.`,
    `- Load: ${counted(PROBE.requestsPerSecond, 'request')} a second to another topic, \`acks=all\`, each of ` +
      `${counted(PROBE.recordsPerRequest, 'record')} of ${PROBE.recordBytes} bytes, timed from send to reply.`,
    '',
    '| Measure | Without cleaning | While cleaning | Change |',
    '| --- | ---: | ---: | ---: |',
    row('Produce p50, ms', idle.p50Ms, cleaning.p50Ms),
    row('Produce p99, ms', idle.p99Ms, cleaning.p99Ms),
    row('Slowest produce, ms', idle.maxMs, cleaning.maxMs),
    row(
      'Resident memory, MiB',
      resident.before,
      resident.peak,
      `+ ${figure(resident.peak - resident.before)}`,
    ),
  ].join('\n');
}
