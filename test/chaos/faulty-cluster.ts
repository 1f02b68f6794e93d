import type { Topic } from '../../bench/load.ts';
import { type Access, Cluster, type StorageMode, waitFor } from '../support/index.ts';
import { addUser, allow, rightsToUse } from '../support/rights.ts';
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

/** So short that clients log in again and again, whatever fault is under way. */
const SECURE_SETTINGS = { ...SETTINGS, 'connections.max.reauth.ms': 5000 };

/** Three real processes behind proxies, and the means to do them harm. */
export class FaultyCluster {
  readonly #nodes: readonly ProxiedNode[];
  #access: Access | undefined;

  /** `cluster` reaches the nodes directly, past the proxies. */
  private constructor(
    readonly cluster: Cluster,
    readonly network: Network,
    private readonly secure: boolean,
  ) {
    this.#nodes = cluster.nodes.map((node) => new ProxiedNode(node, network));
  }

  static async create(modes: readonly StorageMode[], secure: boolean): Promise<FaultyCluster> {
    const network = await Network.create(secure);
    const nodes = NODE_IDS.map((id) => ({ settings: network.settingsOf(id) }));
    const storage = modes.includes('ledger') ? 'isr' : undefined;
    const options = secure
      ? { settings: SECURE_SETTINGS, security: { betweenNodes: 'scram' } as const }
      : { settings: SETTINGS };
    return new FaultyCluster(await Cluster.create({ nodes, storage, ...options }), network, secure);
  }

  /** How a client gets in, through the proxies, once the cluster has started. */
  get entrance(): Pick<Topic, 'brokers' | 'access'> {
    return { brokers: this.network.bootstrapServers, access: this.#access };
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
    if (this.secure) this.#access = await this.#admitClient();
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

  /** No super user, so that each of its requests is held against the ACLs, on nodes that have just restarted too. */
  async #admitClient(): Promise<Access> {
    const login = await addUser(this.cluster, 'client');
    await allow(this.cluster, 'User:client', [...rightsToUse('*'), ['WRITE', 'TRANSACTIONAL_ID', '*']]);
    return this.cluster.security.byPassword(login);
  }

  async #killAll(): Promise<void> {
    await Promise.all(this.#nodes.map((node) => node.kill()));
  }

  #cutBothWays(one: number, other: number): void {
    this.network.link(one, other).cut();
    this.network.link(other, one).cut();
  }
}
