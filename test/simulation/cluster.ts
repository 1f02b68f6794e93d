// Production nodes on a simulated world, with the verbs that a short story about a failure needs.
// Time moves only inside the methods that return a promise, and only one of those may be pending at a time.
// To leave a request in flight, make it through `client`, and pass its promise to `run` later.
import { Admin } from '@lograft/client';
import { World } from '@lograft/faults';
import { NO_LEADER, type PartitionState } from '@lograft/metadata';
import { parseNodeConfig } from '@lograft/node';
import { ClusterNode } from './cluster-node.ts';
import { CLIENT_PORT, type FetchOptions, type ProduceOptions, RawClient } from './raw-client.ts';

const CONTROLLER_PORT = 9093;
const FIRST_CONTROLLER_ID = 101;
const PATIENCE_MS = 120_000;

export type Settings = Readonly<Record<string, string | number | boolean>>;

export interface ClusterShape {
  /** Their ids count from 1. */
  readonly brokers: number;
  /** Dedicated ones, whose ids count from 101. */
  readonly controllers?: number;
  /** How many of the first brokers vote too. By default up to three, or none beside dedicated controllers. */
  readonly votingBrokers?: number;
  readonly settings?: Settings;
  readonly seed?: number;
}

export interface TopicShape {
  readonly partitions?: number;
  /** A count, or every partition's broker ids with its first leader in front. By default, three or all. */
  readonly replicas?: number | readonly number[];
  readonly settings?: Settings;
}

export class Cluster {
  readonly world: World;
  readonly nodes: readonly ClusterNode[];
  readonly brokers: readonly ClusterNode[];
  readonly voters: readonly ClusterNode[];
  readonly bootstrapServers: readonly string[];
  readonly client: RawClient;
  readonly admin: Admin;

  /** No node is started. */
  constructor(shape: ClusterShape) {
    const { brokers, controllers = 0, votingBrokers = controllers > 0 ? 0 : Math.min(3, brokers) } = shape;
    const idsFrom = (first: number, length: number) => Array.from({ length }, (_, index) => first + index);
    const [brokerIds, controllerIds] = [idsFrom(1, brokers), idsFrom(FIRST_CONTROLLER_ID, controllers)];
    const voterIds = [...idsFrom(1, votingBrokers), ...controllerIds];
    this.world = new World(shape.seed ?? 1);
    this.nodes = [...brokerIds, ...controllerIds].map(
      (id) => new ClusterNode(this.world, configOf(id, brokerIds, voterIds, shape.settings)),
    );
    this.brokers = this.nodes.filter(({ config }) => config.isBroker);
    this.voters = this.nodes.filter(({ config }) => config.isController);
    this.bootstrapServers = this.brokers.map(({ machine }) => `${machine.name}:${CLIENT_PORT}`);
    this.client = new RawClient(this.world.machine('client').start());
    this.admin = new Admin(this.client.host, {
      bootstrapServers: this.bootstrapServers,
      requestTimeoutMs: 5000,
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
      return state !== undefined && state.leaderEpoch > leaderEpoch && this.isLed(state);
    });
    return this.leader(topic, partition);
  }

  /** Waits until the running nodes agree, and every running replica is in sync and knows that all is committed. */
  settle(): Promise<void> {
    return this.until(() => this.unsettled() === undefined).catch((error: Error) => {
      error.message = `${this.unsettled() ?? 'while settling'}: ${error.message}`;
      throw error;
    });
  }

  /** What `settle` is waiting for. */
  unsettled(): string | undefined {
    const { controller } = this;
    if (controller === undefined) return 'there is no controller';
    const { lastIndex } = controller.raft!.log;
    const image = controller.image!;
    for (const node of this.nodes) {
      if (node.run === undefined) continue;
      if (!node.isReady) return `node ${node.id} is not ready`;
      if (node.raft?.log.appliedIndex !== lastIndex) return `node ${node.id} lacks the newest metadata`;
    }
    for (const { id, run } of this.brokers) {
      if (image.isLive(id) !== (run !== undefined)) return `broker ${id} is ${run ? 'fenced' : 'not fenced'}`;
    }
    for (const { name, partitions } of image.topics.values()) {
      for (const state of partitions) {
        const fault = this.unsettledIn(state);
        if (fault !== undefined) return `${name}-${state.index} ${fault}`;
      }
    }
    return undefined;
  }

  private unsettledIn(state: PartitionState): string | undefined {
    if (!this.isLed(state)) return 'has no leader';
    const { endOffset } = this.node(state.leader).replica(state)!.leader!;
    for (const node of state.replicas.map((id) => this.node(id))) {
      if (node.run === undefined) continue;
      const copy = node.replica(state)?.copy;
      if (!state.isr.includes(node.id)) return `lacks broker ${node.id} in its ISR`;
      if (copy?.log.endOffset !== endOffset || copy.highWatermark !== endOffset)
        return `is not committed up to ${endOffset} on broker ${node.id}`;
    }
    return undefined;
  }

  private isLed(state: PartitionState): boolean {
    if (state.leader === NO_LEADER) return false;
    return this.node(state.leader).replica(state)?.leader?.leaderEpoch === state.leaderEpoch;
  }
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

export function asText(settings: Settings): Record<string, string> {
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, String(value)]));
}

function configOf(id: number, brokerIds: number[], voterIds: number[], settings: Settings = {}) {
  const roles = [
    ...(brokerIds.includes(id) ? [['broker', `PLAINTEXT://node${id}:${CLIENT_PORT}`]] : []),
    ...(voterIds.includes(id) ? [['controller', `CONTROLLER://node${id}:${CONTROLLER_PORT}`]] : []),
  ];
  const all = asText({
    'node.id': id,
    'process.roles': roles.map(([role]) => role).join(),
    listeners: roles.map(([, listener]) => listener).join(),
    'controller.quorum.voters': voterIds.map((voter) => `${voter}@node${voter}:${CONTROLLER_PORT}`).join(),
    'log.dirs': '/data',
    // The default depends on the memory of the real machine.
    'log.max.unsynced.bytes': 64 * 1024 * 1024,
    ...settings,
  });
  return parseNodeConfig(Object.entries(all).map(([key, value]) => ({ key, value, origin: `node ${id}` })));
}
