import {
  addFirstUser,
  type ClusterView,
  consoleHandlers,
  ControllerChannel,
  Gate,
  type Handler,
  HealthCheck,
  type PasswordClaim,
  type PasswordVerdict,
  peerHandler,
  Server,
} from '@lograft/broker';
import { Controller } from '@lograft/controller';
import { Condition, DiskError, type Endpoint, formatEndpoint, type Host, invariant } from '@lograft/host';
import {
  AnnounceRelease,
  Authorizer,
  DeclareDedicatedController,
  Image,
  InspectNode,
  principalOf,
} from '@lograft/metadata';
import { BufferPool, defineService, type ResponseInput } from '@lograft/protocol';
import { RaftNode } from '@lograft/raft';
import { DamagedFileError } from '@lograft/storage';
import { BookieRole } from './bookie-role.ts';
import { BrokerRole, type NodeParts } from './broker-role.ts';
import { DataDirectory } from './data-directory.ts';
import { Transport } from './security/transport.ts';
import type { NodeConfig, SaslConfig } from './settings/index.ts';

/** The Raft log takes this part of the reserve in advance, where no other program can. By default that is 512 KiB. */
const RESERVE_PER_RAFT_SPARE = 128;
const MAX_RAFT_SPARE_BYTES = 8 * 1024 * 1024;

/** One node, on whatever ports it is given: Raft, and the controller, broker and bookie roles that its settings name. */
export class Node {
  /** Resolves when a client's first request will succeed. Stays pending if the node stops first. */
  readonly ready: Promise<void>;
  /** Once true, its metadata is at least as new as its start. */
  hasJoined = false;
  readonly gate: Gate;
  readonly server: Server;
  private readonly controller: Controller | undefined;
  /** For what the node itself tells the controller as it starts. */
  private readonly joining: ControllerChannel;
  private announceReady: () => void = () => {};
  private hasWarnedOfFounding = false;
  private stopping: Promise<void> | undefined;

  /**
   * Resolves once the node is listening. If it rejects, the caller must drop the host, and with it the lock.
   * `wrap` replaces each handler of the broker and the bookie, once, so a node without it pays nothing.
   */
  static async start(ports: Host, config: NodeConfig, wrap?: (handler: Handler) => Handler): Promise<Node> {
    const transport = await Transport.open(ports, config);
    const host = transport.dialling(
      (address) => raft.isControllerAt(address) ?? hasControllerAt(image, address),
    );
    // Raft calls on no node but controllers, unless it has introduced itself.
    const raftHost = transport.dialling((address) => raft.isControllerAt(address) ?? true);
    const canRejoin = couldBeAdmittedAgain(config);
    const directory = await DataDirectory.open(host, config.directory, config.nodeId, canRejoin);
    const image = new Image(config.release);
    const pool = new BufferPool();
    const peerEndpoint = advertised(config, ({ name }) => name === config.peerListenerName);
    const openRaft = (): Promise<RaftNode> =>
      RaftNode.open(raftHost, {
        ...config,
        directory: directory.raftPath,
        directoryId: directory.id,
        endpoint: config.isController ? advertised(config, ({ isController }) => isController) : peerEndpoint,
        mayVote: config.isController,
        spareBytes: Math.min(
          Math.floor(config.diskReserveBytes / RESERVE_PER_RAFT_SPARE),
          MAX_RAFT_SPARE_BYTES,
        ),
        stateMachine: image,
        formats: image.formats,
        pool,
        onChange: () => node.onChange(),
      });
    const raft: RaftNode = await openRaft().catch(async (error: unknown) => {
      if (!(error instanceof DamagedFileError) || !canRejoin) throw error;
      host.logger.error({}, `${error.message} This node will fetch the cluster's metadata again.`);
      await directory.setRaftAside();
      return openRaft();
    });
    const cluster: ClusterView = { image, quorum: raft, changed: new Condition(host.clock) };
    const health = new HealthCheck(host, cluster);
    const parts = { host, config, directory, cluster, health, pool, peerEndpoint };
    const bookie = config.isBookie ? await BookieRole.open(parts) : undefined;
    const broker = config.isBroker ? await BrokerRole.open(parts) : undefined;
    const node: Node = new Node(parts, transport, raft, broker, bookie);
    await node.listen(wrap);
    return node;
  }

  private constructor(
    readonly parts: NodeParts,
    readonly transport: Transport,
    readonly raft: RaftNode,
    readonly broker: BrokerRole | undefined,
    readonly bookie: BookieRole | undefined,
  ) {
    const { host, config, cluster, pool } = parts;
    this.ready = new Promise((resolve) => {
      this.announceReady = () => {
        this.hasJoined = true;
        resolve();
      };
    });
    this.server = new Server(host, config, pool, transport.securedListeners);
    this.joining = new ControllerChannel(host, cluster, config.brokerSessionTimeoutMs);
    const { image } = cluster;
    const authorizer = new Authorizer(image, config.authorization);
    const isOwnPrincipal = (principal: string): boolean =>
      transport.isOwnPrincipal(principal) ||
      config.nodeLogins.some(({ username }) => principalOf(username) === principal);
    this.gate = new Gate(host, {
      authorizer,
      image,
      config,
      isOwnPrincipal,
      hasOwnPrincipal: transport.hasOwnPrincipal,
    });
    this.controller = config.isController ? new Controller(host, raft, image, config, authorizer) : undefined;
  }

  get cluster(): ClusterView {
    return this.parts.cluster;
  }

  /** Completes "Node 1 …", or is undefined if the node can be sent work. */
  get whyNotReady(): string | undefined {
    const { config, cluster } = this.parts;
    if (this.stopping !== undefined) return 'is stopping';
    if (cluster.quorum.leader === undefined) return 'knows of no controller';
    if (!this.hasJoined) return 'is recovering its logs and joining its cluster';
    return config.isBroker && !cluster.image.isLive(config.nodeId) ? 'is fenced' : undefined;
  }

  judgePassword(config: SaslConfig, claim: PasswordClaim): Promise<PasswordVerdict> {
    return this.server.judgePassword(this.gate, config, claim);
  }

  /** It dials as other nodes require. */
  get network(): Host['network'] {
    return this.parts.host.network;
  }

  get health(): HealthCheck {
    return this.parts.health;
  }

  /** For a caller that knows that the disk's free space has just changed. */
  async measureSpace(): Promise<void> {
    await Promise.all([this.broker?.space.measure(), this.bookie?.store.measureSpace()]);
  }

  /** With `handOver`, first gives its partitions and the controller role to other nodes. */
  stop({ handOver = false } = {}): Promise<void> {
    return (this.stopping ??= this.shutDown(handOver && this.parts.config.controlledShutdown));
  }

  private async listen(wrap = (handler: Handler): Handler => handler): Promise<void> {
    const { host, config } = this.parts;
    const inspection = defineService(InspectNode, () => this.report());
    const services = [inspection, ...this.raft.services, ...(this.controller?.services ?? [])];
    const handlers = [this.broker, this.bookie].flatMap((role) => role?.handlers.map(wrap) ?? []);
    const { broker, server, gate } = this;
    const whenServing = (): Promise<boolean> | undefined => broker?.whenServing();
    const relay = broker
      ? [server.relay(() => consoleHandlers(broker.context, handlers), whenServing, gate)]
      : [];
    await server.listen([...services.map(peerHandler), ...handlers, ...relay], whenServing, gate);
    if (config.withoutEffect.length > 0) {
      host.logger.info(
        {},
        `These settings are accepted but have no effect: ${config.withoutEffect.join(', ')}`,
      );
    }
    this.transport.warnOfOpenDoors();
    this.raft.start();
    const { nodeId, release } = config;
    Promise.all([this.joining.call(AnnounceRelease, { nodeId, release }, Infinity), this.join()])
      .finally(() => this.joining.close())
      .then(([{ ok }, isReady]) => ok && isReady && this.announceReady(), host.fail);
  }

  /** The bookie goes first, so that a node that is known in another role and not as a bookie is not one. */
  private async join(): Promise<boolean> {
    const { host, config, cluster } = this.parts;
    const { bootstrapUser } = config;
    if (bootstrapUser && !(await addFirstUser(host, this.joining, cluster.image.users, bootstrapUser)))
      return false;
    if (this.bookie !== undefined && !(await this.bookie.join())) return false;
    if (this.broker !== undefined) return this.broker.join();
    if (this.controller === undefined) return true;
    return (await this.joining.call(DeclareDedicatedController, { nodeId: config.nodeId }, Infinity)).ok;
  }

  private async report(): Promise<ResponseInput<typeof InspectNode>> {
    const { config, directory } = this.parts;
    const disk = await this.describeDisk().catch((error: unknown) => {
      if (!(error instanceof DiskError)) throw error;
      return null;
    });
    const isReady = this.hasJoined && this.stopping === undefined;
    return { directoryId: directory.id, isController: config.isController, isReady, disk };
  }

  async describeDisk(): Promise<{ capacityBytes: number; freeBytes: number; isFull: boolean }> {
    const { host, config, cluster } = this.parts;
    const capacityBytes = await host.disk.capacityBytes(config.directory);
    const freeBytes = await host.disk.freeBytes(config.directory);
    const isBookieFull = cluster.image.ledgers.bookies.get(config.nodeId)?.isReadOnly === true;
    const isLow = this.broker?.space.isFull === true || freeBytes < config.diskReserveBytes;
    return { capacityBytes, freeBytes, isFull: isBookieFull || isLow };
  }

  private onChange(): void {
    const { host, directory, cluster } = this.parts;
    const { image, changed } = cluster;
    if (this.raft.clusterId !== undefined) directory.joinCluster(this.raft.clusterId).catch(host.fail);
    if (this.parts.config.isController) this.reviewVote();
    this.server.onMetadataChange();
    this.controller?.onChange();
    this.bookie?.onMetadataChange();
    const changedTopicIds = image.takeChangedTopicIds();
    this.broker?.onMetadataChange(changedTopicIds);
    changed.notify();
  }

  private reviewVote(): void {
    const { host, config, directory } = this.parts;
    const { voters, leader } = this.raft;
    if (leader === undefined) return;
    if (!voters.some(({ directoryId }) => directoryId === directory.id))
      directory.publishId().catch(host.fail);
    const isAlone = config.voters.length === 1 && config.bootstrapServers.length === 0;
    if (!isAlone || this.hasWarnedOfFounding || voters.every(({ nodeId }) => nodeId === config.nodeId))
      return;
    this.hasWarnedOfFounding = true;
    host.logger.warn(
      {},
      "This node's settings name no other controller, so on an empty disk it would found a second cluster. " +
        'List the other voters in controller.quorum.bootstrap.servers.',
    );
  }

  private async shutDown(handOver: boolean): Promise<void> {
    if (handOver) {
      // New owners recover this node's ledgers soonest while its bookie still answers.
      await this.broker?.handOver();
      await this.bookie?.handOver();
      await this.raft.handOver();
    }
    this.server.close();
    this.transport.close();
    this.controller?.close();
    this.joining.close();
    this.parts.health.close();
    const closing = Promise.all([this.broker?.close(), this.bookie?.close(), this.raft.close()]);
    this.parts.cluster.changed.close();
    await closing;
    await this.parts.directory.close();
  }
}

/** With fewer than three voters, the others could not. A founder lists later ones as bootstrap servers. */
function couldBeAdmittedAgain({ isController, voters, bootstrapServers }: NodeConfig): boolean {
  if (!isController || voters.length === 0) return true;
  const addresses = [...voters.map(({ endpoint }) => endpoint), ...bootstrapServers].map(formatEndpoint);
  return new Set(addresses).size >= 3;
}

/** A broker that other nodes reach at none of its clients' listeners is reached at its controller listener. */
function hasControllerAt({ brokers }: Image, address: string): boolean {
  return [...brokers.values()].some(
    ({ peerEndpoint, listeners }) =>
      formatEndpoint(peerEndpoint) === address && !listeners.some((each) => formatEndpoint(each) === address),
  );
}

function advertised(
  config: NodeConfig,
  matches: (listener: NodeConfig['listeners'][number]) => boolean,
): Endpoint {
  const listener = config.listeners.find(matches);
  invariant(listener !== undefined, 'the settings name a listener for other nodes');
  return listener.advertised;
}
