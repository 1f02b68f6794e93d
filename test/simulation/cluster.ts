// Production nodes on a simulated world, with the verbs that a short story about a failure needs.
// Time moves only inside the methods that return a promise, and only one of those may be pending at a time.
// To leave a request in flight, make it through `client`, and pass its promise to `run` later.
import { Admin } from '@lograft/client';
import { World } from '@lograft/faults';
import type { Chain, LedgerState, PartitionState } from '@lograft/metadata';
import { ReadEntries, Status } from '../../packages/ledger/src/internals.fixture.ts';
import { ClusterNode } from './cluster-node.ts';
import { asText, type ClusterShape, configsOf, type Settings } from './cluster-shape.ts';
import { CLIENT_PORT, type FetchOptions, type ProduceOptions, RawClient } from './raw-client.ts';
import { isLed, unsettledIn } from './settling.ts';

const PATIENCE_MS = 120_000;

export { asText, type ClusterShape, type Settings } from './cluster-shape.ts';

export interface TopicShape {
  readonly partitions?: number;
  /** A count, or every partition's broker ids with its first leader in front. By default, three or all. */
  readonly replicas?: number | readonly number[];
  readonly settings?: Settings;
}

export interface LedgerTopicShape {
  readonly partitions?: number;
  /** The ensemble size, the write quorum and the ack quorum. By default, what the cluster chooses. */
  readonly quorums?: readonly [number, number, number];
  /** Of every partition. */
  readonly owner?: number;
  readonly settings?: Settings;
}

export class Cluster {
  readonly world: World;
  readonly nodes: readonly ClusterNode[];
  readonly brokers: readonly ClusterNode[];
  readonly voters: readonly ClusterNode[];
  readonly bookies: readonly ClusterNode[];
  readonly bootstrapServers: readonly string[];
  readonly client: RawClient;
  readonly admin: Admin;

  /** No node is started. */
  constructor(shape: ClusterShape) {
    this.world = new World(shape.seed ?? 1);
    this.nodes = configsOf(shape).map((config) => new ClusterNode(this.world, config));
    this.bookies = this.nodes.filter(({ isBookie }) => isBookie);
    this.brokers = this.nodes.filter(({ config }) => config.isBroker);
    this.voters = this.nodes.filter(({ config }) => config.isController);
    this.bootstrapServers = this.brokers.map(({ machine }) => `${machine.name}:${CLIENT_PORT}`);
    this.client = new RawClient(this.world.machine('client').start(), shape.sasl);
    this.admin = new Admin(this.client.host, {
      bootstrapServers: this.bootstrapServers,
      requestTimeoutMs: 5000,
      sasl: shape.sasl,
    });
  }

  node(id: number): ClusterNode {
    const node = this.nodes.find((each) => each.id === id);
    if (node === undefined) throw new Error(`there is no node ${id}`);
    return node;
  }

  /** The Raft leader of the newest term. */
  get controller(): ClusterNode | undefined {
    const leaders = this.voters.filter(({ raft }) => raft?.leadership !== undefined);
    return leaders.sort((a, b) => b.raft!.term - a.raft!.term)[0];
  }

  /** The newest metadata that any running node has. */
  get image() {
    const appliedBy = ({ raft }: ClusterNode) => raft?.log.appliedIndex ?? -1;
    return this.nodes.reduce((best, node) => (appliedBy(node) > appliedBy(best) ? node : best)).image;
  }

  /** The leader, the ISR, the eligible replicas and the epochs. */
  state(topic: string, partition = 0): PartitionState {
    const state = this.image?.topicNamed(topic)?.partitions[partition];
    if (state === undefined) throw new Error(`no running node knows ${topic}-${partition}`);
    return state;
  }

  /** The ids, sorted. */
  isr(topic: string, partition = 0): number[] {
    return this.state(topic, partition).isr.toSorted((a, b) => a - b);
  }

  leader(topic: string, partition = 0): ClusterNode {
    return this.node(this.state(topic, partition).leader);
  }

  chain(topic: string, partition = 0): Chain {
    return this.image!.ledgers.chain(this.state(topic, partition).topicId, partition);
  }

  /** The newest ledger. */
  tail(topic: string, partition = 0): LedgerState {
    const ledger = this.chain(topic, partition).ledgers.at(-1);
    if (ledger === undefined) throw new Error(`${topic}-${partition} has no ledger`);
    return ledger;
  }

  /** That of its last fragment, by position. */
  ensemble({ fragments }: LedgerState): ClusterNode[] {
    return fragments.at(-1)!.ensemble.map(({ bookieId }) => this.node(bookieId));
  }

  /** Of the ledger's first thousand entries, the ids of those that a running bookie gives when it is asked. */
  async entriesOn(bookie: ClusterNode, ledger: Pick<LedgerState, 'id'>): Promise<number[]> {
    const entryIds = Array.from({ length: 1000 }, (_, entryId) => entryId);
    const request = { ledgerId: ledger.id, fence: false, entryIds, maxBytes: 1e8 };
    const state = this.image!.ledgers.bookies.get(bookie.id)!;
    const answer = await this.run(this.client.askBookie(state, ReadEntries, request));
    if (answer?.status !== Status.OK) throw new Error(`bookie ${bookie.id} does not answer`);
    return entryIds.filter((entryId) => answer.entries[entryId]?.status === Status.OK);
  }

  /** The messages logged so far that match. */
  logged(pattern: RegExp): string[] {
    return this.world.trace.lines.map(({ message }) => message).filter((message) => pattern.test(message));
  }

  /** Cuts a node off from the other nodes. Clients still reach it. */
  isolate(node: ClusterNode): void {
    for (const other of this.nodes) if (other !== node) this.separate(node, other);
  }

  separate(one: ClusterNode, other: ClusterNode): void {
    this.world.network.partition([one.machine.name], [other.machine.name]);
  }

  /** Mends the network and the disks, and resumes whatever is paused. It starts nothing. */
  heal(): void {
    this.world.network.heal();
    for (const { machine } of this.nodes) {
      machine.disk.heal();
      machine.resume();
    }
  }

  run<Value>(promise: Promise<Value>): Promise<Value> {
    return this.world.run(promise, PATIENCE_MS);
  }

  until(holds: () => boolean, withinMs = PATIENCE_MS): Promise<void> {
    return this.world.runUntil(holds, withinMs);
  }

  advance(durationMs: number): Promise<void> {
    return this.world.advance(durationMs);
  }

  /** Starts these nodes, or all that are down, and waits until they are ready. */
  async start(...chosen: ClusterNode[]): Promise<void> {
    const nodes = chosen.length > 0 ? chosen : this.nodes.filter(({ run }) => run === undefined);
    for (const node of nodes) node.start();
    await this.until(() => nodes.every(({ isReady }) => isReady));
  }

  async stop(node: ClusterNode, options?: { handOver?: boolean }): Promise<void> {
    node.beginStop(options);
    await this.until(() => node.run === undefined);
  }

  async restart(node: ClusterNode, options?: { handOver?: boolean }): Promise<void> {
    await this.stop(node, options);
    await this.start(node);
  }

  /** Creates a topic and settles. The leader and the followers are those of partition 0. */
  async topic(name: string, { partitions = 1, replicas, settings = {} }: TopicShape = {}) {
    const placement =
      typeof replicas === 'object'
        ? { assignment: Array.from({ length: partitions }, () => replicas) }
        : { partitions, replicationFactor: replicas ?? Math.min(3, this.brokers.length) };
    await this.run(this.admin.createTopic({ name, ...placement, configs: asText(settings) }));
    await this.settle();
    const leader = this.leader(name);
    const followers = this.state(name).replicas.flatMap((id) => (id === leader.id ? [] : this.node(id)));
    return { name, leader, followers };
  }

  /** Creates a topic that is stored in ledgers, and settles. The owner is that of partition 0. */
  async ledgerTopic(name: string, { partitions = 1, quorums, owner, settings = {} }: LedgerTopicShape = {}) {
    const placement =
      owner === undefined
        ? { partitions }
        : { assignment: Array.from({ length: partitions }, () => [owner]) };
    const configs = asText({ ...ledgerSettings(quorums), ...settings });
    await this.run(this.admin.createTopic({ name, ...placement, configs }));
    await this.settle();
    return { name, owner: this.leader(name) };
  }

  /** One batch, in one request, to the leader unless `to` names another broker. */
  produce(topic: string, values: string | string[], options: ProduceOptions & { to?: ClusterNode } = {}) {
    const broker = options.to ?? this.leader(topic, options.partition);
    return this.run(this.client.produce(broker, topic, [values].flat(), options));
  }

  fetch(topic: string, options: FetchOptions & { from?: ClusterNode } = {}) {
    return this.run(this.client.fetch(options.from ?? this.leader(topic, options.partition), topic, options));
  }

  /** Waits until a leader of a later epoch than the present one has taken up its role, and gives it. */
  async leaderChange(topic: string, partition = 0): Promise<ClusterNode> {
    const { leaderEpoch } = this.state(topic, partition);
    await this.until(() => {
      const state = this.image?.topicNamed(topic)?.partitions[partition];
      return state !== undefined && state.leaderEpoch > leaderEpoch && isLed(this, state);
    });
    return this.leader(topic, partition);
  }

  /** Waits until the running nodes agree, every owner serves, and every running replica knows that all is committed. */
  settle(): Promise<void> {
    return this.until(() => this.unsettled() === undefined).catch((error: Error) => {
      error.message = `${this.unsettled() ?? 'while settling'}: ${error.message}`;
      throw error;
    });
  }

  /** What `settle` is waiting for. */
  unsettled(): string | undefined {
    return unsettledIn(this);
  }
}

export function ledgerSettings(quorums: LedgerTopicShape['quorums']): Settings {
  return {
    'storage.mode': 'ledger',
    ...(quorums && {
      'ledger.ensemble.size': quorums[0],
      'ledger.write.quorum': quorums[1],
      'ledger.ack.quorum': quorums[2],
    }),
  };
}

/** The body of a test that tells a story on a cluster that has just started. */
export function scenario(shape: ClusterShape, story: (cluster: Cluster) => Promise<void>) {
  return async () => {
    const cluster = new Cluster(shape);
    await cluster.start();
    await cluster.settle();
    await story(cluster);
  };
}
