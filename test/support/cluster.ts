import { randomBytes } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathSetting, propertiesText, SECURE_PROTOCOLS, type SecureProtocol } from './access.ts';
import { ClusterNode, type NodeOptions, type Settings } from './cluster-node.ts';
import { temporaryDirectory } from './leftovers.ts';
import { freePort } from './ports.ts';
import { LAUNCHERS, type Product } from './products.ts';
import { FIRST_USER, Security, type SecurityOptions } from './security.ts';

export const STORAGE_MODES = ['isr', 'ledger'] as const;
export type StorageMode = (typeof STORAGE_MODES)[number];

export interface ClusterOptions {
  /** Lograft, by default. */
  product?: Product;
  /** A count of nodes that have the default roles, or each node's options. Ids start at 1. */
  nodes: number | readonly NodeOptions[];
  /** Makes every node a bookie by default, and this the mode of a topic that names none. Lograft only. */
  storage?: StorageMode;
  /**
   * Secures every listener. A broker then has SSL, which asks for a certificate and is the one that `address` and
   * `bootstrapServers` give, SASL_SSL and SASL_PLAINTEXT. The helpers that take a cluster or a node act as a super user.
   */
  security?: SecurityOptions;
  /**
   * How many of the first controllers found the cluster. The others join it as observers, through bootstrap servers.
   * By default all do. Kafka takes only 1, which makes its quorum one that can change.
   */
  founders?: number;
  /** For every node's `server.properties`. */
  settings?: Settings;
}

/** Real Lograft or Apache Kafka processes on loopback, each with its own settings file and data. */
export class Cluster {
  readonly product: Product;
  readonly nodes: readonly ClusterNode[];
  readonly #directory: string;
  readonly #security: Security | undefined;

  private constructor(
    product: Product,
    nodes: readonly ClusterNode[],
    directory: string,
    security?: Security,
  ) {
    this.#security = security;
    this.product = product;
    this.nodes = nodes;
    this.#directory = directory;
  }

  /** Creates a cluster and waits until every node is ready. */
  static async start(options: ClusterOptions): Promise<Cluster> {
    const cluster = await Cluster.create(options);
    try {
      await cluster.startAll();
    } catch (error) {
      await cluster.destroy();
      throw error;
    }
    return cluster;
  }

  /** Writes the settings files and prepares the data directories, but starts nothing. */
  static async create(options: ClusterOptions): Promise<Cluster> {
    const { product = 'lograft', nodes: wanted, storage } = options;
    const defaultRoles = ['broker', 'controller', ...(storage ? ['bookie' as const] : [])] as const;
    const nodeOptions =
      typeof wanted === 'number' ? Array.from({ length: wanted }, (): NodeOptions => ({})) : wanted;
    const root = temporaryDirectory();
    const security = options.security && new Security(product, root, options.security);

    const nodes: ClusterNode[] = [];
    for (const { roles = defaultRoles } of nodeOptions) {
      const id = nodes.length + 1;
      const directory = join(root, String(id));
      await mkdir(directory);
      const ports = { port: await freePort(), controllerPort: await freePort() };
      const saslPorts = security && { SASL_SSL: await freePort(), SASL_PLAINTEXT: await freePort() };
      nodes.push(new ClusterNode(product, { id, roles, directory, ...ports, saslPorts, security }));
    }

    const cluster = new Cluster(product, nodes, root, security);
    const launcher = LAUNCHERS[product];
    const clusterId = randomBytes(16).toString('base64url');
    await Promise.all(
      nodes.map(async (node, index) => {
        const settings = {
          ...cluster.#wiring(node),
          ...cluster.#quorumWiring(node, options.founders),
          ...security?.settings,
          ...launcher.requiredSettings(cluster.brokers.length),
          ...(storage && { 'log.storage.mode': storage }),
          ...options.settings,
          ...nodeOptions[index]?.settings,
        };
        await writeFile(node.settingsFile, propertiesText(settings));
        const place = options.founders === undefined ? undefined : index === 0 ? 'founder' : 'joiner';
        await launcher.format(node.settingsFile, clusterId, security && FIRST_USER, place);
      }),
    );
    return cluster;
  }

  get brokers(): ClusterNode[] {
    return this.nodes.filter(({ roles }) => roles.includes('broker'));
  }

  /** Every broker's address, separated by commas. */
  get bootstrapServers(): string {
    return this.brokers.map(({ address }) => address).join(',');
  }

  get security(): Security {
    if (this.#security === undefined) throw new Error('The cluster is not secured.');
    return this.#security;
  }

  /** The same for one listener of a secured cluster. */
  serversOf({ protocol }: { protocol: SecureProtocol }): string {
    return this.brokers.map((node) => `${node.host}:${node.portOf(protocol)}`).join(',');
  }

  node(id: number): ClusterNode {
    const node = this.nodes[id - 1];
    if (node === undefined) throw new Error(`The cluster has no node ${id}.`);
    return node;
  }

  /** Starts every node that is not running, and waits until each is ready. */
  async startAll(): Promise<void> {
    await Promise.all(this.nodes.filter(({ running }) => !running).map((node) => node.start()));
  }

  /** `kill -9` to every node in the same instant. */
  async killAll(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.kill()));
  }

  /** Kills every node and removes all data. */
  async destroy(): Promise<void> {
    await this.killAll();
    await rm(this.#directory, { recursive: true, force: true, maxRetries: 5 });
  }

  /** The end of every node's log, for the report of a failure. */
  logTails(lineCount = 30): string {
    return this.nodes
      .map(({ id, log }) => [`--- node ${id} ---`, ...log.slice(-lineCount)].join('\n'))
      .join('\n');
  }

  #wiring(node: ClusterNode): Settings {
    const isController = node.roles.includes('controller');
    const forClients = this.#security
      ? SECURE_PROTOCOLS.map((protocol) => `${protocol}://${node.host}:${node.portOf(protocol)}`)
      : [`PLAINTEXT://${node.address}`];
    const listeners = [
      ...(node.roles.includes('broker') || !isController ? forClients : []),
      ...(isController ? [`CONTROLLER://${node.controllerAddress}`] : []),
    ];
    return {
      'node.id': node.id,
      'process.roles': node.roles.join(','),
      listeners: listeners.join(','),
      'controller.listener.names': 'CONTROLLER',
      'log.dirs': pathSetting(node.dataDirectory),
    };
  }

  #quorumWiring(node: ClusterNode, founderCount: number | undefined): Settings {
    const founders = this.nodes.filter(({ roles }) => roles.includes('controller')).slice(0, founderCount);
    if (founderCount === undefined || (founderCount > 1 && founders.includes(node)))
      return {
        'controller.quorum.voters': founders.map((each) => `${each.id}@${each.controllerAddress}`).join(),
      };
    return { 'controller.quorum.bootstrap.servers': founders.map((each) => each.controllerAddress).join() };
  }
}
