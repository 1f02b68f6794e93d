// Our client beside Node's others: one broker, one Node, the same work, taking turns.
import { Admin } from '@lograft/client/node';
import { createTopic } from '../../test/support/admin.ts';
import { Cluster, output } from '../../test/support/index.ts';
import type { ClientsPlan } from '../plan.ts';
import { summarise, type Summary } from '../statistics.ts';
import { type Client, ClientProcess, CLIENTS, type Timing } from './client-process.ts';
import { installPeers } from './install.ts';

export const PARTITIONS = 10;
/** For work that must be finished, not timed. */
const AMPLE_SECONDS = 100;

export interface Workload {
  readonly kind: 'produce' | 'consume';
  readonly valueBytes: number;
  /** What a consumer's topic holds, and the most that a producer may write in a trial. */
  readonly maxCount: number;
  /** So many loops each await the send of so many records. For a consumer, this is how its topic is filled. */
  readonly callers: number;
  readonly listLength: number;
}

const SMALL = { valueBytes: 100, maxCount: 3_000_000, callers: 4, listLength: 2000 };
const LARGE = { valueBytes: 1024, maxCount: 700_000, callers: 4, listLength: 1000 };

const WORKLOADS: readonly Workload[] = [
  { kind: 'produce', ...SMALL },
  { kind: 'produce', ...LARGE },
  { kind: 'produce', ...SMALL, callers: 500, listLength: 1 },
  { kind: 'consume', ...SMALL },
  { kind: 'consume', ...LARGE },
];

export interface ClientFigures {
  readonly recordsPerSecond: Summary;
  readonly cpuMicrosecondsPerRecord: Summary;
}

export interface ClientComparison {
  readonly node: string;
  readonly trials: number;
  readonly rows: readonly { readonly workload: Workload; readonly figures: Record<Client, ClientFigures> }[];
}

const NAMES = Object.keys(CLIENTS) as Client[];

function forEachClient<Value>(make: (client: Client) => Value): Record<Client, Value> {
  return Object.fromEntries(NAMES.map((client) => [client, make(client)])) as Record<Client, Value>;
}

export async function compareClients(plan: ClientsPlan): Promise<ClientComparison> {
  const node = await installPeers();
  const settings = { 'group.initial.rebalance.delay.ms': 0 };
  const arena = new Arena(await Cluster.start({ nodes: 1, settings }), node, plan);
  try {
    const rows = [];
    for (const workload of WORKLOADS) rows.push({ workload, figures: await arena.measure(workload) });
    return { node: (await output([node, '--version'])).trim(), trials: plan.trials, rows };
  } finally {
    await arena.destroy();
  }
}

class Arena {
  private readonly processes: Record<Client, ClientProcess>;
  /** Fills and checks topics. It is apart, so that this work neither warms nor burdens a contender. */
  private readonly referee: ClientProcess;
  private readonly admin: Admin;
  private readonly broker: string;
  private nameCount = 0;

  constructor(
    private readonly cluster: Cluster,
    node: string,
    private readonly plan: ClientsPlan,
  ) {
    this.processes = forEachClient((client) => new ClientProcess(node, client));
    this.referee = new ClientProcess(node, 'lograft');
    this.broker = cluster.bootstrapServers;
    this.admin = new Admin({ bootstrapServers: this.broker });
  }

  /** The first round is a warm-up, and each round begins with another client. */
  async measure(workload: Workload): Promise<Record<Client, ClientFigures>> {
    console.error(`Measuring: ${describeWorkload(workload)}.`);
    const filled =
      workload.kind === 'consume' ? await this.fill(this.referee, workload, AMPLE_SECONDS) : undefined;
    // The system would write the topic out during the first trials.
    if (filled && process.platform !== 'win32') await output(['sync']);
    const timings = forEachClient((): Timing[] => []);
    for (let round = 0; round <= this.plan.trials; round++) {
      for (const client of NAMES.map((_name, index) => NAMES[(index + round) % NAMES.length] as Client)) {
        const contender = this.processes[client];
        const timing = await (filled
          ? this.read(contender, workload, filled)
          : this.write(contender, workload));
        if (round > 0) timings[client].push(timing);
      }
    }
    if (filled) await this.admin.deleteTopic(filled.topic);
    return forEachClient((client) => ({
      recordsPerSecond: summarise(timings[client].map(({ count, seconds }) => count / seconds)),
      cpuMicrosecondsPerRecord: summarise(
        timings[client].map(({ count, cpuSeconds }) => (1e6 * cpuSeconds) / count),
      ),
    }));
  }

  async destroy(): Promise<void> {
    await Promise.all([this.referee, ...Object.values(this.processes)].map((process) => process.stop()));
    await this.admin.close();
    await this.cluster.destroy();
  }

  /** A trial counts only if the topic then holds each record exactly once. */
  private async write(process: ClientProcess, workload: Workload): Promise<Timing> {
    const filled = await this.fill(process, workload, this.plan.trialSeconds);
    await this.read(this.referee, workload, filled);
    const ends = await this.admin.listOffsets(filled.topic, 'latest');
    const storedCount = ends.reduce((sum, { offset }) => sum + offset, 0);
    if (storedCount !== filled.storedCount)
      throw new Error(`Of ${filled.storedCount} records, ${storedCount} were stored.`);
    await this.admin.deleteTopic(filled.topic);
    return filled.timing;
  }

  private async fill(process: ClientProcess, workload: Workload, seconds: number): Promise<Filled> {
    const topic = `bench-${++this.nameCount}`;
    await createTopic(this.cluster, topic, { partitions: PARTITIONS });
    const timing = await process.produce({ ...workload, broker: this.broker, topic, seconds });
    // One record went before the clock started.
    return { topic, storedCount: timing.count + 1, timing };
  }

  private read(
    process: ClientProcess,
    { valueBytes }: Workload,
    { topic, storedCount }: Filled,
  ): Promise<Timing> {
    const groupId = `bench-${++this.nameCount}`;
    const checksAll = process === this.referee;
    const { broker } = this;
    const seconds = this.plan.trialSeconds;
    return process.consume({ broker, topic, groupId, valueBytes, seconds, storedCount, checksAll });
  }
}

interface Filled {
  readonly topic: string;
  readonly storedCount: number;
  readonly timing: Timing;
}

export function describeWorkload({ kind, valueBytes, callers, listLength }: Workload): string {
  const size = valueBytes === 1024 ? '1 KiB' : `${valueBytes} B`;
  if (kind === 'consume') return `Consume, ${size}`;
  return `Produce, ${size}, ${listLength === 1 ? `singly from ${callers} callers` : `in lists of ${listLength}`}`;
}
