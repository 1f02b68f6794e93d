import { Cluster, type StorageMode, waitFor } from '../support/index.ts';
import { Network } from './network.ts';
import { ProxiedNode } from './proxied-node.ts';
import { type Fault, NODE_IDS } from './schedule.ts';

/** Short timers and small thresholds, so that a fault of a second or two reaches the paths that long ones do. */
const SETTINGS = {
  'broker.session.timeout.ms': 1200,
  'broker.heartbeat.interval.ms': 200,
  'controller.quorum.election.timeout.ms': 400,
  'replica.lag.time.max.ms': 1200,
  'leader.imbalance.check.interval.seconds': 2,
  'metadata.log.max.record.bytes.between.snapshots': 4096,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1000,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 500,
  'offsets.topic.num.partitions': 3,
  'transaction.state.log.num.partitions': 3,
};

/** Three real processes behind proxies, and the means to do them harm. */
export class FaultyCluster {
  readonly #nodes: readonly ProxiedNode[];

  /** `cluster` reaches the nodes directly, past the proxies. */
  private constructor(
    readonly cluster: Cluster,
    readonly network: Network,
  ) {
    this.#nodes = cluster.nodes.map((node) => new ProxiedNode(node, network));
  }

  static async create(modes: readonly StorageMode[]): Promise<FaultyCluster> {
    const network = await Network.create();
    const nodes = NODE_IDS.map((id) => ({ settings: network.settingsOf(id) }));
    const storage = modes.includes('ledger') ? 'isr' : undefined;
    return new FaultyCluster(await Cluster.create({ nodes, storage, settings: SETTINGS }), network);
  }

  get badExits(): string[] {
    return this.#nodes.flatMap(({ badExits }) => badExits);
  }

  async start(): Promise<void> {
    await this.heal('deliver');
    await waitFor(
      'every node to be ready',
      () => this.badExits.length > 0 || this.#nodes.every(({ isReady }) => isReady),
    );
    if (this.badExits.length > 0) throw new Error(this.badExits.join('\n'));
  }

  async inflict(fault: Fault): Promise<void> {
    if (fault.kind === 'kill all') return this.#killAll();
    const node = this.#nodes[fault.node - 1]!;
    switch (fault.kind) {
      case 'kill':
        return node.kill();
      case 'restart':
        await node.kill();
        return node.revive();
      case 'terminate':
        return node.terminate();
      case 'pause':
        return node.pause();
      case 'isolate':
        // Clients still reach it, so a deposed leader goes on being asked to write.
        for (const peer of NODE_IDS) if (peer !== fault.node) this.#cutBothWays(fault.node, peer);
        return;
      case 'hold replies':
        // Its producers then send again what it has already stored.
        return this.network.link(fault.node, 'clients').cut();
      case 'cut both ways':
        return this.#cutBothWays(fault.node, fault.peer);
      case 'cut one way':
        return this.network.link(fault.node, fault.peer).cut();
    }
  }

  async heal(fate: 'deliver' | 'reset'): Promise<void> {
    this.network.heal(fate);
    await Promise.all(this.#nodes.map((node) => node.revive()));
  }

  async destroy(): Promise<void> {
    this.network.heal('reset');
    await this.#killAll();
    await this.cluster.destroy();
  }

  async #killAll(): Promise<void> {
    await Promise.all(this.#nodes.map((node) => node.kill()));
  }

  #cutBothWays(one: number, other: number): void {
    this.network.link(one, other).cut();
    this.network.link(other, one).cut();
  }
}
