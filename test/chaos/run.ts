// One fault run: harm a cluster while an outside client uses it, heal it, and judge what the client saw.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Load } from '../../bench/load.ts';
import { checkHistory, type History } from '../simulation/history.ts';
import { createTopic, waitForIsr } from '../support/admin.ts';
import { type Cluster, temporaryDirectory, waitFor } from '../support/index.ts';
import { storedDigest } from '../support/partition-files.ts';
import { FaultyCluster } from './faulty-cluster.ts';
import { describeFault, type Episode, NODE_IDS } from './schedule.ts';
import { finishTransactions, startTransactions } from './transactions.ts';

const TOPIC = { name: 'chaos', partitions: 6, replicas: 3, recordBytes: 512 };
const TOPIC_SETTINGS = { 'min.insync.replicas': 2, 'segment.bytes': 1_048_576 };
const STREAM = { producers: 2, consumers: 2, recordsPerSecond: 300 };

/** What a run counts in the nodes' logs, to show that its faults bit. */
const LOGGED = {
  'controller elections': 'This node is now the controller',
  fencings: 'Fencing broker',
  truncations: '"msg":"Dropping ',
};

interface RunOptions {
  readonly episodes: readonly Episode[];
  /** Every acknowledgement is held to the promise of `all`, so `1` shows that a run can fail. */
  readonly acks: 'all' | '1';
  /** Gets the nodes' logs and the history, if a check fails. */
  readonly evidenceDirectory: string;
  readonly say: (line: string) => void;
}

export interface Verdict {
  readonly counts: Record<string, number>;
  /** For each check, what is wrong. Empty if it passed. */
  readonly checks: Record<string, string[]>;
}

export async function runChaos(options: RunOptions): Promise<Verdict> {
  const load = await Load.start();
  const subject = await FaultyCluster.create();
  try {
    await subject.start();
    return await harmAndJudge(subject, load, options);
  } finally {
    await Promise.all([load.stop(), subject.destroy()]);
  }
}

async function harmAndJudge(subject: FaultyCluster, load: Load, options: RunOptions): Promise<Verdict> {
  const { cluster, network } = subject;
  const shape = { partitions: TOPIC.partitions, replicationFactor: TOPIC.replicas, configs: TOPIC_SETTINGS };
  await createTopic(cluster, TOPIC.name, shape);
  await load.stream({ ...TOPIC, brokers: network.bootstrapServers }, { ...STREAM, acks: options.acks });
  await startTransactions(subject, load, [TOPIC_SETTINGS]);
  const progress = (): Promise<unknown> => Promise.all([load.progress(), load.pipelineProgress()]);
  await progress();

  let faults = 0;
  const stalls = await problemsOf(async () => {
    for (const { steps, resetsConnections } of options.episodes) {
      for (const { fault, waitMs } of steps) {
        options.say(`fault ${++faults}: ${describeFault(fault)}`);
        await subject.inflict(fault);
        await sleep(waitMs);
      }
      options.say(resetsConnections ? 'heal, with resets' : 'heal');
      await subject.heal(resetsConnections ? 'reset' : 'deliver');
      // Not for full ISRs: the next faults should meet replicas that are still catching up.
      await progress();
    }
  });

  const laggards = await problemsOf(() => waitForIsr(cluster, TOPIC.name, NODE_IDS));
  if (stalls.length === 0) stalls.push(...(await problemsOf(progress)));
  const historyPath = join(temporaryDirectory(), 'history.json');
  const clientErrors = await load.finish(historyPath);
  const transactions = await finishTransactions(load);
  const differences = await problemsOf(() => waitForEqualReplicas(cluster));
  const historyText = await readFile(historyPath, 'utf8');
  const history = JSON.parse(historyText) as History;

  const checks = {
    'nothing acknowledged is lost, duplicated or reordered': checkHistory(history).map(
      ({ kind, detail }) => `${kind}: ${detail}`,
    ),
    ...transactions.checks,
    'writes resume after every healing': stalls,
    'no client gets an error that it cannot retry': clientErrors,
    'every replica returns to the ISR': laggards,
    'the replicas hold the same bytes': differences,
    'a node exits only when told to, and then cleanly': subject.badExits,
    'the proxies can tell every caller': [...network.strangers].map(
      (id) => `The client id ${id} names no node.`,
    ),
  };
  if (Object.values(checks).flat().length > 0)
    await keepEvidence(options.evidenceDirectory, cluster, {
      history: historyText,
      transactions: transactions.historyText,
    });
  return { checks, counts: { faults, ...countsOf(cluster, history), ...transactions.counts } };
}

async function problemsOf(step: () => Promise<unknown>): Promise<string[]> {
  try {
    await step();
    return [];
  } catch (error) {
    return [error instanceof Error ? error.message : String(error)];
  }
}

async function waitForEqualReplicas(cluster: Cluster): Promise<void> {
  for (let partition = 0; partition < TOPIC.partitions; partition++) {
    await waitFor(
      `the replicas of ${TOPIC.name}-${partition} to agree`,
      () => cluster.nodes.map((node) => storedDigest(node, TOPIC.name, partition)),
      { until: (digests) => new Set(digests).size === 1 },
    );
  }
}

function countsOf(cluster: Cluster, { sends, reads }: History): Verdict['counts'] {
  const lines = cluster.nodes.flatMap(({ log }) => log);
  const logged = Object.entries(LOGGED).map(
    ([name, text]) => [name, lines.filter((line) => line.includes(text)).length] as const,
  );
  return {
    sends: sends.length,
    acknowledged: sends.filter(({ outcome }) => outcome === 'ok').length,
    reads: reads.length,
    ...Object.fromEntries(logged),
  };
}

async function keepEvidence(
  directory: string,
  cluster: Cluster,
  histories: Record<string, string>,
): Promise<void> {
  await mkdir(directory, { recursive: true });
  for (const [name, text] of Object.entries(histories))
    await writeFile(join(directory, `${name}.json`), text);
  for (const { id, log } of cluster.nodes) await writeFile(join(directory, `node-${id}.log`), log.join('\n'));
}
