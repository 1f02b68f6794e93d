import { randomBytes } from 'node:crypto';
import { Admin, ClientError, type CreatedTopic } from '@lograft/client/node';
import { messageOf, OperatorError } from '@lograft/host';
import { clientOptions, commandConfigOf, type Delivery, deliveryOf } from '../client-options.ts';
import { type Interrupts, unless } from '../interrupts.ts';
import { tell } from '../output.ts';
import { counted, withProgress } from '../progress.ts';
import { report, table } from '../report.ts';
import type { BenchFlags } from './flags.ts';
import type { Figures } from './measure.ts';
import { Trial, type TrialResult } from './trial.ts';

const ADMIN_TIMEOUT_MS = 15_000;

/** Writes to, and deletes, no topic but the one that it has just created. */
export async function bench(flags: BenchFlags, interrupts: Interrupts): Promise<void> {
  const config = await unless(interrupts.first, commandConfigOf(flags));
  const options = clientOptions(flags, config);
  const delivery = deliveryOf(flags, config);
  const admin = new Admin({ ...options, timeoutMs: ADMIN_TIMEOUT_MS });
  const topic = await unless(interrupts.second, createTopic(admin, flags));
  const trial = new Trial(topic.name, flags, options, delivery);
  try {
    const running = withProgress(() => trial.status(), trial.run(interrupts.first));
    const result = await unless(interrupts.second, running);
    await report(flags, { ...setupOf(topic, flags, delivery), ...result }, describe);
  } finally {
    await trial.close();
    await admin
      .deleteTopic(topic.name)
      .catch((error: unknown) =>
        tell(`The topic ${topic.name} is left for you to delete. ${messageOf(error)}`),
      );
    await admin.close();
  }
  interrupts.first.throwIfAborted();
}

async function createTopic(admin: Admin, flags: BenchFlags): Promise<CreatedTopic> {
  const name = flags.topic ?? `lograft-bench-${randomBytes(6).toString('hex')}`;
  const { partitions, 'replication-factor': replicationFactor } = flags;
  const configs = Object.fromEntries(flags.config ?? []);
  const refusal = new OperatorError(
    `The topic ${JSON.stringify(name)} exists, and lograft bench uses only one that it creates and then deletes.`,
  );
  // Asked first, since a creation that has to be retried cannot tell its own topic from an older one.
  if ((await admin.listTopics()).includes(name)) throw refusal;
  return admin.createTopic({ name, partitions, replicationFactor, configs }).catch((error: unknown) => {
    throw error instanceof ClientError && error.code === 'TOPIC_ALREADY_EXISTS' ? refusal : error;
  });
}

interface Setup {
  readonly partitions: number;
  readonly replicationFactor: number;
  readonly recordSize: number;
  readonly acks: string;
  readonly compression: string;
  readonly throughput: number | null;
}

function setupOf(
  { partitions, replicationFactor }: CreatedTopic,
  flags: BenchFlags,
  delivery: Delivery,
): Setup {
  return {
    partitions,
    replicationFactor,
    recordSize: flags['record-size'],
    acks: String(delivery.acks),
    compression: delivery.compression,
    throughput: flags.throughput === Infinity ? null : flags.throughput,
  };
}

function* describe(run: Setup & TrialResult): Iterable<string> {
  const rate =
    run.throughput === null ? 'no limit on the rate' : `${counted(run.throughput, 'record')} a second`;
  yield `${counted(run.produce.records, 'record')} of ${run.recordSize} bytes in ${run.produce.seconds.toFixed(1)} s, at ${rate}`;
  yield `${counted(run.partitions, 'partition')}, replication factor ${run.replicationFactor}, acks=${run.acks}, compression ${run.compression}`;
  yield '';
  const row = (name: string, figures: Figures): string[] => [
    name,
    Math.round(figures.recordsPerSecond).toLocaleString('en-US'),
    figures.megabytesPerSecond.toFixed(1),
    ...Object.values(figures.latencyMs).map((latencyMs) => latencyMs.toFixed(2)),
  ];
  yield* table([
    ['UNTIL', 'RECORDS/S', 'MB/S', 'P50 MS', 'P90 MS', 'P99 MS', 'P99.9 MS', 'MAX MS'],
    row('acknowledged', run.produce),
    ...(run.endToEnd === null ? [] : [row('consumed', run.endToEnd)]),
  ]);
  if (run.unsentRecords === 0) return;
  yield '';
  yield `The rate was not kept. ${counted(run.unsentRecords, 'record')} fell due unsent, so the latencies are too kind.`;
}
