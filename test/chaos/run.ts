// One fault run: harm a cluster while an outside client uses it, heal it, and judge what the client saw.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Load } from '../../bench/load.ts';
import { checkHistory, type History } from '../simulation/history.ts';
import { createTopic, waitForIsr } from '../support/admin.ts';
import {
  type Cluster,
  type Settings,
  type StorageMode,
  temporaryDirectory,
  waitFor,
} from '../support/index.ts';
import { waitForEveryCopy } from '../support/ledgers.ts';
import { storedDigest } from '../support/partition-files.ts';
import { secretsLogged } from '../support/secrets.ts';
import { FaultyCluster } from './faulty-cluster.ts';
import { describeFault, type Episode, NODE_IDS } from './schedule.ts';
import { finishTransactions, startTransactions } from './transactions.ts';

const TOPIC = { partitions: 6, replicas: 3, recordBytes: 512 };
const TOPIC_SETTINGS: Record<StorageMode, Settings> = {
  isr: { 'min.insync.replicas': 2, 'segment.bytes': 1_048_576 },
  // A roll every few seconds, so that faults meet some.
  ledger: { 'storage.mode': 'ledger', 'ledger.max.entries': 150 },
};
const STREAM = { producers: 2, consumers: 2 };
/** Of each producer, shared among the modes. */
const RECORDS_PER_SECOND = 300;

/** What a run counts in the nodes' logs, to show that its faults bit. */
const LOGGED = {
  'controller elections': 'This node is now the controller',
  fencings: 'Fencing broker',
  truncations: '"msg":"Dropping ',
};

interface RunOptions {
  readonly episodes: readonly Episode[];
  /** Each has its own topics and clients, and all suffer the same faults. */
  readonly modes: readonly StorageMode[];
  /** Every acknowledgement is held to the promise of `all`, so `1` shows that a run can fail. */
  readonly acks: 'all' | '1';
  /** Clients and nodes alike use TLS and SCRAM, under ACLs. */
  readonly secure: boolean;
  /** Gets the nodes' logs and the history, if a check fails. */
  readonly evidenceDirectory: string;
  readonly say: (line: string) => void;
}

export interface Verdict {
  readonly counts: Record<string, number>;
  /** For each check, what is wrong. Empty if it passed. */
  readonly checks: Record<string, string[]>;
}

/** The topic that a stream writes to is named after its mode. */
interface Stream {
  readonly mode: StorageMode;
  readonly load: Load;
}

export async function runChaos(options: RunOptions): Promise<Verdict> {
  const streams: Stream[] = [];
  for (const mode of options.modes) streams.push({ mode, load: await Load.start() });
  const subject = await FaultyCluster.create(options.modes, options.secure);
  try {
    await subject.start();
    return await harmAndJudge(subject, streams, options);
  } finally {
    await Promise.all([...streams.map(({ load }) => load.stop()), subject.destroy()]);
  }
}

async function harmAndJudge(
  subject: FaultyCluster,
  streams: readonly Stream[],
  options: RunOptions,
): Promise<Verdict> {
  const { cluster, network } = subject;
  for (const { mode, load } of streams) {
    const shape = { partitions: TOPIC.partitions, replicationFactor: TOPIC.replicas };
    await createTopic(cluster, mode, { ...shape, configs: TOPIC_SETTINGS[mode] });
    await load.stream(
      { ...TOPIC, name: mode, ...subject.entrance },
      { ...STREAM, recordsPerSecond: RECORDS_PER_SECOND / streams.length, acks: options.acks },
    );
  }
  const transactor = streams[0]!.load;
  await startTransactions(
    subject,
    transactor,
    options.modes.map((mode) => TOPIC_SETTINGS[mode]),
  );
  const progress = (): Promise<unknown> =>
    Promise.all([...streams.map(({ load }) => load.progress()), transactor.pipelineProgress()]);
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

  const hasIsr = options.modes.includes('isr');
  const laggards = hasIsr ? await problemsOf(() => waitForIsr(cluster, 'isr', NODE_IDS)) : [];
  if (stalls.length === 0) stalls.push(...(await problemsOf(progress)));
  const endings = await Promise.all(streams.map(finishStream));
  const transactions = await finishTransactions(transactor);
  const histories = endings.map(({ historyText }) => JSON.parse(historyText) as History);
  const ledgers = options.modes.includes('ledger') ? await judgeLedgers(cluster) : undefined;

  const checks = {
    'nothing acknowledged is lost, duplicated or reordered': histories
      .flatMap((history) => checkHistory(history))
      .map(({ kind, detail }) => `${kind}: ${detail}`),
    ...transactions.checks,
    'writes resume after every healing': stalls,
    'no client gets an error that it cannot retry': endings.flatMap(({ clientErrors }) => clientErrors),
    ...(hasIsr && {
      'every replica returns to the ISR': laggards,
      'the replicas hold the same bytes': await problemsOf(() => waitForEqualReplicas(cluster, 'isr')),
    }),
    ...ledgers?.checks,
    'a node exits only when told to, and then cleanly': subject.badExits,
    ...(options.secure && { 'no log holds a secret': secretsLogged(cluster) }),
    'the proxies can tell every caller': [...network.strangers],
  };
  if (Object.values(checks).flat().length > 0)
    await keepEvidence(options.evidenceDirectory, cluster, {
      ...Object.fromEntries(endings.map(({ mode, historyText }) => [mode, historyText])),
      transactions: transactions.historyText,
    });
  return {
    checks,
    counts: { faults, ...countsOf(cluster, histories), ...ledgers?.counts, ...transactions.counts },
  };
}

async function finishStream({
  mode,
  load,
}: Stream): Promise<{ mode: StorageMode; clientErrors: string[]; historyText: string }> {
  const historyPath = join(temporaryDirectory(), 'history.json');
  const clientErrors = await load.finish(historyPath);
  return { mode, clientErrors, historyText: await readFile(historyPath, 'utf8') };
}

async function judgeLedgers(cluster: Cluster): Promise<Verdict> {
  let ledgers = 0;
  const shortfalls = await problemsOf(async () => (ledgers = (await waitForEveryCopy(cluster)).length));
  return {
    checks: { 'every entry of every ledger regains its three copies': shortfalls },
    counts: { ledgers },
  };
}

async function problemsOf(step: () => Promise<unknown>): Promise<string[]> {
  try {
    await step();
    return [];
  } catch (error) {
    return [error instanceof Error ? error.message : String(error)];
  }
}

async function waitForEqualReplicas(cluster: Cluster, topic: string): Promise<void> {
  for (let partition = 0; partition < TOPIC.partitions; partition++) {
    await waitFor(
      `the replicas of ${topic}-${partition} to agree`,
      () => cluster.nodes.map((node) => storedDigest(node, topic, partition)),
      { until: (digests) => new Set(digests).size === 1 },
    );
  }
}

function countsOf(cluster: Cluster, histories: readonly History[]): Verdict['counts'] {
  const sends = histories.flatMap((history) => history.sends);
  const lines = cluster.nodes.flatMap(({ log }) => log);
  const logged = Object.entries(LOGGED).map(
    ([name, text]) => [name, lines.filter((line) => line.includes(text)).length] as const,
  );
  return {
    sends: sends.length,
    acknowledged: sends.filter(({ outcome }) => outcome === 'ok').length,
    reads: histories.reduce((sum, { reads }) => sum + reads.length, 0),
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
