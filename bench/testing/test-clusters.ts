// How long a test waits for a cluster: `lograft/testing` in a new process, beside Kafka's own processes.
import { fileURLToPath } from 'node:url';
import { installNodeClients } from '../../test/interop/clients/install.ts';
import { output } from '../../test/support/index.ts';
import { Contender } from '../contender.ts';
import type { Environment } from '../environment.ts';
import type { Load } from '../load.ts';
import type { TestingPlan } from '../plan.ts';
import { counted, describeSetting, spread } from '../report.ts';
import { summarise, type Summary } from '../statistics.ts';

const FURTHER_CLUSTERS = 10;

/** Milliseconds to the first acknowledged record. A product that was left out has none. */
interface StartTimes {
  readonly brokers: number;
  readonly firstMs: Summary | undefined;
  readonly furtherMs: Summary | undefined;
  readonly kafkaMs: Summary | undefined;
}

async function timeLograft(brokers: number): Promise<number[]> {
  const script = fileURLToPath(new URL('first-record.js', import.meta.url));
  const printed = await output([process.execPath, script, `${brokers}`, `${1 + FURTHER_CLUSTERS}`]);
  return JSON.parse(printed) as number[];
}

async function timeKafka(load: Load, brokers: number): Promise<number> {
  const kafka = await Contender.prepare(load, 'kafka', brokers);
  try {
    return 1000 * (await kafka.start());
  } finally {
    await kafka.destroy();
  }
}

export async function measureTestClusters(load: Load, plan: TestingPlan): Promise<StartTimes[]> {
  await installNodeClients();
  const summaryOf = (samples: number[]): Summary | undefined =>
    samples.length === 0 ? undefined : summarise(samples);
  const times: StartTimes[] = [];
  for (const brokers of plan.brokerCounts) {
    const processes: number[][] = [];
    const kafka: number[] = [];
    for (let trial = 0; trial < plan.trials; trial++) {
      if (plan.products.includes('lograft')) processes.push(await timeLograft(brokers));
      if (plan.products.includes('kafka')) kafka.push(await timeKafka(load, brokers));
    }
    times.push({
      brokers,
      firstMs: summaryOf(processes.flatMap((samples) => samples.slice(0, 1))),
      furtherMs: summaryOf(processes.flatMap((samples) => samples.slice(1))),
      kafkaMs: summaryOf(kafka),
    });
  }
  return times;
}

export function testClustersToMarkdown(report: {
  readonly environment: Environment;
  readonly trials: number;
  readonly clusters: readonly StartTimes[];
}): string {
  const { environment, trials, clusters } = report;
  const row = (title: string, cellOf: (times: StartTimes) => string): string =>
    `| ${[title, ...clusters.map(cellOf)].join(' | ')} |`;
  return [
    ...describeSetting(environment),
    `- Clients: KafkaJS, already loaded, for Lograft; ${environment.client} for Kafka, whose disks are formatted beforehand.`,
    `- Figures: median (least to most) of ${counted(trials, 'trial')}, each a new process with ${FURTHER_CLUSTERS} further clusters.`,
    '',
    row('To the first acknowledged record of a new topic, ms', ({ brokers }) => counted(brokers, 'broker')),
    row('---', () => '---:'),
    row('From the import of `lograft/testing`', ({ firstMs }) => spread(firstMs)),
    row('Each further cluster in that process', ({ furtherMs }) => spread(furtherMs)),
    row("From the launch of Kafka's processes, with no container", ({ kafkaMs }) => spread(kafkaMs)),
  ].join('\n');
}
