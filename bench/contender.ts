import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import {
  Cluster,
  type ClusterNode,
  type Command,
  output,
  type Product,
  type Settings,
  waitFor,
} from '../test/support/index.ts';
import type { Load, Topic, Usage } from './load.ts';
import { WORKLOAD } from './plan.ts';
import { planTlsListener, type TlsListener } from './tls-listener.ts';
import { stopwatch } from './turns.ts';

/** Kafka needs minutes to settle or remove thousands of partitions on a small machine. */
export const PATIENCE_SECONDS = 300;
export const MIB = 1024 * 1024;
export const PRODUCT_NAMES: Record<Product, string> = { lograft: 'Lograft', kafka: 'Kafka' };

/** Kafka would keep a deleted topic's files for a minute, through the other product's trial. */
const PROMPT_DELETION: Record<Product, Settings> = {
  kafka: { 'log.segment.delete.delay.ms': 500, 'log.initial.task.delay.ms': 500 },
  lograft: {},
};

export interface ContenderOptions {
  readonly hasTls?: boolean;
  readonly maxOpenFiles?: number;
  readonly settings?: Settings;
  // The rest are for Lograft, and mean nothing to Kafka.
  readonly hasBookies?: boolean;
  /** A built checkout to run in place of this one. */
  readonly checkout?: string;
  /** How the path of each node's CPU profile begins. */
  readonly profilePrefix?: string;
}

/** One product's cluster, in which every node is a broker and a controller. */
export class Contender {
  private readonly expectedExits = new Set<number>();
  private readonly crashWatchers = new Set<(error: Error) => void>();
  private topicCount = 0;

  private constructor(
    readonly cluster: Cluster,
    readonly load: Load,
    private readonly options: ContenderOptions,
    readonly tls: TlsListener | undefined,
  ) {}

  /** Writes the settings and formats the disks, neither of which counts as starting. */
  static async prepare(
    load: Load,
    product: Product,
    brokers: number,
    options: ContenderOptions = {},
  ): Promise<Contender> {
    const settings = {
      'min.insync.replicas': Math.min(brokers, 2),
      'group.initial.rebalance.delay.ms': 0,
      ...PROMPT_DELETION[product],
      ...options.settings,
    };
    const storage = product === 'lograft' && options.hasBookies ? 'isr' : undefined;
    const cluster = await Cluster.create({ product, nodes: brokers, storage, settings });
    return new Contender(
      cluster,
      load,
      options,
      options.hasTls ? await planTlsListener(cluster.nodes) : undefined,
    );
  }

  get product(): Product {
    return this.cluster.product;
  }

  get pids(): number[] {
    return this.cluster.nodes.filter(({ running }) => running).map(({ pid }) => pid);
  }

  /** Gives the seconds from launching the processes to the first acknowledged record of a new topic. */
  async start(): Promise<number> {
    const topic = this.newTopic(1);
    const seconds = await this.launch(() => this.load.create(topic));
    await this.load.delete(topic);
    return seconds;
  }

  /** Starts the nodes that are down, and gives the seconds until each partition has acknowledged a record. */
  restart(topic: Topic): Promise<number> {
    return this.launch(() => this.load.probe(topic));
  }

  /** By default with `kill -9` from here. */
  async kill<Result>(
    node: ClusterNode,
    killer?: (pid: number) => Promise<Result>,
  ): Promise<Result | undefined> {
    this.expectedExits.add(node.pid);
    const result = await killer?.(node.pid);
    await node.kill();
    return result;
  }

  newTopic(partitions: number = WORKLOAD.partitions): Topic {
    const brokers = this.cluster.nodes.map(({ address }) => address);
    const name = `bench-${++this.topicCount}`;
    return { brokers, name, partitions, replicas: brokers.length, recordBytes: WORKLOAD.recordBytes };
  }

  usage(): Promise<Usage> {
    return this.load.usage(this.pids);
  }

  quiet(): Promise<Usage> {
    return this.load.quiet(this.pids);
  }

  inSync(topic: Topic): Promise<void> {
    return this.until(`the replicas of ${topic.name}`, () =>
      this.load.check(topic, { anyLeader: true }).then(() => true),
    );
  }

  /** Leaves the next trial a disk and a page cache that owe nothing to this one. */
  async discard(topic: Topic): Promise<void> {
    await this.load.delete(topic);
    for (const { dataDirectory } of this.cluster.nodes) {
      const isGone = async (): Promise<boolean> =>
        !(await readdir(dataDirectory)).some((name) => name.startsWith(`${topic.name}-`));
      await this.until(`the files of ${topic.name} to be deleted`, isGone);
    }
    await syncDisks();
  }

  /** Stops profiled nodes in good order, since Node writes a profile only as it exits. */
  async destroy(): Promise<void> {
    for (const pid of this.pids) this.expectedExits.add(pid);
    if (this.product === 'lograft' && this.options.profilePrefix !== undefined)
      await Promise.allSettled(this.cluster.nodes.map((node) => node.stop()));
    await this.cluster.destroy();
  }

  /** Fails as soon as a node exits by itself, and adds the end of each node's log to any failure. */
  async explaining<Result>(work: Promise<Result>): Promise<Result> {
    let watcher: (error: Error) => void = () => {};
    const crash = new Promise<never>((_, reject) => this.crashWatchers.add((watcher = reject)));
    try {
      return await Promise.race([work, crash]);
    } catch (cause) {
      throw new Error(`${PRODUCT_NAMES[this.product]} failed.\n${this.cluster.logTails(15)}`, { cause });
    } finally {
      this.crashWatchers.delete(watcher);
    }
  }

  /** A trial that was given up must not go on waiting for a cluster that has gone. */
  private async until(what: string, isSo: () => Promise<boolean>): Promise<void> {
    await waitFor(what, () => this.pids.length === 0 || isSo(), { timeoutMs: 1000 * PATIENCE_SECONDS });
    if (this.pids.length === 0) throw new Error('No node is running.');
  }

  private async launch(firstWrite: () => Promise<void>): Promise<number> {
    const down = this.cluster.nodes.filter(({ running }) => !running);
    const elapsed = stopwatch();
    const [seconds] = await Promise.all([
      firstWrite().then(elapsed),
      ...down.map((node) => this.startNode(node)),
    ]);
    return seconds;
  }

  private async startNode(node: ClusterNode): Promise<void> {
    await node.start((command) => this.adapt(node, command));
    const { pid } = node;
    void node.exited.then((code) => {
      if (this.expectedExits.delete(pid)) return;
      for (const watcher of this.crashWatchers)
        watcher(new Error(`Node ${node.id} exited with code ${code}.`));
    });
  }

  private adapt(node: ClusterNode, [program, ...args]: Command): Command {
    const { checkout, profilePrefix, maxOpenFiles } = this.options;
    if (this.product === 'lograft' && checkout !== undefined) args[0] = join(checkout, 'bin', 'lograft.js');
    if (this.product === 'lograft' && profilePrefix !== undefined) {
      const name = `${basename(profilePrefix)}-node-${node.id}.cpuprofile`;
      args.unshift('--cpu-prof', `--cpu-prof-dir=${dirname(profilePrefix)}`, `--cpu-prof-name=${name}`);
    }
    for (const [key, value] of Object.entries(this.tls?.settingsOf(node) ?? {}))
      args.push('--override', `${key}=${value}`);
    if (maxOpenFiles === undefined) return [program, ...args];
    // This lowers the hard limit too, to which Node would otherwise raise itself.
    return ['sh', '-c', `ulimit -n ${maxOpenFiles} && exec "$@"`, 'sh', program, ...args];
  }
}

export async function syncDisks(): Promise<void> {
  if (process.platform !== 'win32') await output(['sync']);
}
