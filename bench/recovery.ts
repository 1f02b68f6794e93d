// How long writes wait when a node dies, freezes or is restarted.
import { setTimeout as sleep } from 'node:timers/promises';
import { activeControllerId } from '../test/support/admin.ts';
import type { ClusterNode, Product } from '../test/support/index.ts';
import { PRODUCT_NAMES } from './contender.ts';
import type { Load, Tally } from './load.ts';
import type { RecoveryPlan } from './plan.ts';
import { type Summary, summarise } from './statistics.ts';
import { StreamingCluster } from './streaming-cluster.ts';

/** A send to each partition every 10 ms, which is then the error of an outage's length. */
export const PROBE_RECORDS_PER_SECOND = 300;
export const ROLLING_RECORDS_PER_SECOND = 5000;
/** Trials start at even steps across this, so that they meet the nodes' heartbeats at every phase. */
const PHASE_SPREAD_MS = 500;
const SERVING_BETWEEN_RESTARTS_MS = 500;

interface Outage {
  readonly signal: 'SIGKILL' | 'SIGSTOP';
  hitsController(trial: number): boolean;
}

const OUTAGES = {
  killLeader: { signal: 'SIGKILL', hitsController: () => false },
  killController: { signal: 'SIGKILL', hitsController: () => true },
  freezeLeader: { signal: 'SIGSTOP', hitsController: (trial) => trial % 2 === 0 },
} satisfies Record<string, Outage>;

export type OutageName = keyof typeof OUTAGES;

export interface Recovery {
  readonly product: Product;
  readonly trials: number;
  /** A trial's sample is its slowest send, in seconds. */
  readonly outages: Partial<Record<OutageName, Summary>>;
  readonly failedSendsInOutages: number;
  readonly rollingRestart: Tally;
}

export async function measureRecovery(load: Load, plan: RecoveryPlan): Promise<Recovery[]> {
  const recoveries: Recovery[] = [];
  for (const product of plan.products.toReversed()) {
    recoveries.push(
      await StreamingCluster.use(load, product, (subject) => measure(subject, plan.trials[product])),
    );
  }
  return recoveries;
}

async function measure(subject: StreamingCluster, trials: number): Promise<Recovery> {
  const { product } = subject.cluster;
  const outages: Recovery['outages'] = {};
  let failedSendsInOutages = 0;
  for (const [name, outage] of Object.entries(OUTAGES) as [OutageName, Outage][]) {
    const samples: number[] = [];
    for (let trial = 0; trial < trials; trial++) {
      const { slowestSendMs, failedSends } = await suffer(subject, outage, trial, trials);
      samples.push(slowestSendMs / 1000);
      failedSendsInOutages += failedSends;
      console.error(
        `[${process.uptime().toFixed(0)} s] ${PRODUCT_NAMES[product]}, ${outage.signal} to ` +
          `${outage.hitsController(trial) ? 'the controller' : 'a leader'}, ` +
          `trial ${trial + 1} of ${trials}: ${slowestSendMs.toFixed(0)} ms`,
      );
    }
    outages[name] = summarise(samples);
  }
  return { product, trials, outages, failedSendsInOutages, rollingRestart: await restartInTurn(subject) };
}

/** The victim stays away until writes have resumed without it. */
async function suffer(
  subject: StreamingCluster,
  outage: Outage,
  trial: number,
  trials: number,
): Promise<Tally> {
  const { cluster } = subject;
  let victim: ClusterNode | undefined;
  const { topic, ...tally } = await subject.during(PROBE_RECORDS_PER_SECOND, async () => {
    await sleep((PHASE_SPREAD_MS * trial) / trials);
    const controllerId = await activeControllerId(cluster);
    victim = cluster.node(
      outage.hitsController(trial) ? controllerId : (controllerId % cluster.nodes.length) + 1,
    );
    if (outage.signal === 'SIGKILL') await victim.kill();
    else victim.pause();
  });
  if (outage.signal === 'SIGKILL') await victim?.start();
  else victim?.resume();
  await subject.inSync(topic);
  return tally;
}

async function restartInTurn(subject: StreamingCluster): Promise<Tally> {
  const { topic: _, ...tally } = await subject.during(ROLLING_RECORDS_PER_SECOND, async (topic) => {
    for (const node of subject.cluster.nodes) {
      await node.stop();
      await node.start();
      await subject.inSync(topic);
      await sleep(SERVING_BETWEEN_RESTARTS_MS);
    }
  });
  return tally;
}
