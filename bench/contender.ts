import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, output, type Product, type Settings, Subprocess, waitFor } from '../test/support/index.ts';
import { LAUNCHERS } from '../test/support/products.ts';
import type { Load, Topic, Usage } from './load.ts';
import { WORKLOAD } from './plan.ts';

const QUIET_WINDOW_MS = 200;
const QUIET_CORES = 0.2;
const MAX_QUIET_WINDOWS = 15;
/** More than a node's metadata, and less than its share of any trial. */
const EMPTY_NODE_BYTES = 32 * 1024 * 1024;

export const PRODUCT_NAMES: Record<Product, string> = { lograft: 'Lograft', kafka: 'Kafka' };

/** Kafka would keep a deleted topic's files for a minute, through the other product's trial. */
const PROMPT_DELETION: Record<Product, Settings> = {
  kafka: { 'log.segment.delete.delay.ms': 500, 'log.initial.task.delay.ms': 500 },
  lograft: {},
};

/** One product's cluster, in which every node is a broker and a controller. */
export class Contender {
  private readonly processes: Subprocess[] = [];
  private topicCount = 0;

  private constructor(
    private readonly cluster: Cluster,
    private readonly load: Load,
    private readonly profileDirectory: string | undefined,
  ) {}

  /** Writes the settings and formats the disks, neither of which counts as starting. */
  static async prepare(
    load: Load,
    product: Product,
    brokers: number,
    profileDirectory?: string,
  ): Promise<Contender> {
    const settings = { 'min.insync.replicas': Math.min(brokers, 2), ...PROMPT_DELETION[product] };
    const cluster = await Cluster.create({ product, nodes: brokers, settings });
    return new Contender(cluster, load, product === 'lograft' ? profileDirectory : undefined);
  }

  get product(): Product {
    return this.cluster.product;
  }

  /** Gives the seconds from launching the processes to the first acknowledged record of a new topic. */
  async start(): Promise<number> {
    const launcher = LAUNCHERS[this.product];
    const { nodes } = this.cluster;
    const commands = await Promise.all(nodes.map(({ settingsFile }) => launcher.serverCommand(settingsFile)));
    const topic = this.newTopic(1);
    const startMs = performance.now();
    for (const [index, [program, ...args]] of commands.entries()) {
      this.processes.push(new Subprocess([program, ...this.profileFlags(index + 1), ...args]));
    }
    const [acknowledgedMs] = await Promise.all([
      this.load.create(topic).then(() => performance.now()),
      ...this.processes.map((node) => node.line((line) => launcher.saysReady(line))),
    ]);
    await this.load.delete(topic);
    return (acknowledgedMs - startMs) / 1000;
  }

  newTopic(partitions: number = WORKLOAD.partitions): Topic {
    const brokers = this.cluster.nodes.map(({ address }) => address);
    const name = `bench-${++this.topicCount}`;
    return { brokers, name, partitions, replicas: brokers.length, recordBytes: WORKLOAD.recordBytes };
  }

  usage(): Promise<Usage> {
    return this.load.usage(this.processes.map(({ pid }) => pid));
  }

  quiet(): Promise<Usage> {
    return untilQuiet(() => this.usage());
  }

  /** Leaves the next trial a disk and a page cache that owe nothing to this one. */
  async discard(topic: Topic): Promise<void> {
    await this.load.delete(topic);
    for (const { dataDirectory } of this.cluster.nodes) {
      await waitFor(`the files of ${topic.name} to be deleted`, () => storedBytes(dataDirectory), {
        until: (sizeBytes) => sizeBytes < EMPTY_NODE_BYTES,
      });
    }
    await this.quiet();
    if (process.platform !== 'win32') await output(['sync']);
  }

  /** Stops profiled nodes in good order, since Node writes a profile only as it exits. */
  async destroy(): Promise<void> {
    for (const node of this.processes)
      node.signal(this.profileDirectory === undefined ? 'SIGKILL' : 'SIGTERM');
    await Promise.allSettled(this.processes.map((node) => node.end(60_000)));
    await this.cluster.destroy();
  }

  /** Fails as soon as a node exits, and adds the end of each node's log to any failure. */
  async explaining<Result>(work: Promise<Result>): Promise<Result> {
    const exits = this.processes.map(({ ended }) =>
      ended.then(() => Promise.reject(new Error('A node exited.'))),
    );
    try {
      return await Promise.race([work, ...exits]);
    } catch (cause) {
      const tails = this.processes.flatMap(({ lines, running }, index) => [
        `--- node ${index + 1}${running ? '' : ', which has exited'} ---`,
        ...lines.slice(-15),
      ]);
      throw new Error([`${PRODUCT_NAMES[this.product]} failed.`, ...tails].join('\n'), { cause });
    }
  }

  private profileFlags(nodeId: number): string[] {
    if (this.profileDirectory === undefined) return [];
    const name = `node-${nodeId}-of-${this.cluster.nodes.length}.cpuprofile`;
    return ['--cpu-prof', `--cpu-prof-dir=${this.profileDirectory}`, `--cpu-prof-name=${name}`];
  }
}

/** Waits, within reason, for the work that the nodes put off until after their replies. */
export async function untilQuiet(measure: () => Promise<Usage>): Promise<Usage> {
  let usage = await measure();
  for (let window = 0; window < MAX_QUIET_WINDOWS; window++) {
    const before = usage;
    await sleep(QUIET_WINDOW_MS);
    usage = await measure();
    if (usage.cpuSeconds - before.cpuSeconds <= (QUIET_CORES * QUIET_WINDOW_MS) / 1000) break;
  }
  return usage;
}

/** Counts no index, since Kafka's are sparse files of full size. */
async function storedBytes(directory: string): Promise<number> {
  const paths = (await readdir(directory, { recursive: true })).filter((path) => !path.endsWith('index'));
  const stats = await Promise.all(paths.map((path) => stat(join(directory, path))));
  return stats.reduce((sum, { size }) => sum + size, 0);
}
