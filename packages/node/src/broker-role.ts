import {
  backlogService,
  type BrokerContext,
  clientHandlers,
  type ClusterView,
  ControllerChannel,
  defaultReplicationFactor,
  type Handler,
  type HealthCheck,
  Membership,
  peerHandler,
  ProducerIds,
  Traffic,
  TransactionPeers,
} from '@lograft/broker';
import { GroupCoordinator } from '@lograft/coordinator';
import { Condition, type Endpoint, type Host, randomUuid } from '@lograft/host';
import { Bookies, LedgerPartitions } from '@lograft/ledger';
import {
  AlterChains,
  AlterIsr,
  defaultMinInsync,
  maxChangeBytes,
  type Registration,
} from '@lograft/metadata';
import type { Partitions } from '@lograft/partition';
import type { BufferPool } from '@lograft/protocol';
import { Replicas } from '@lograft/replication';
import { isDiskFull, LogStore, type SpaceReserve } from '@lograft/storage';
import type { DataDirectory } from './data-directory.ts';
import { type NodeConfig, nodeSettings } from './settings/index.ts';

/** How long a client that comes too early is kept waiting, before it is sent to try another broker. */
const EARLY_CLIENT_WAIT_MS = 2000;
/** Decisions wait for the controller's disk, so they get longer than heartbeats do. */
const DECISION_TIMEOUT_MS = 10_000;

export interface NodeParts {
  readonly host: Host;
  readonly config: NodeConfig;
  readonly directory: DataDirectory;
  readonly cluster: ClusterView;
  readonly health: HealthCheck;
  readonly pool: BufferPool;
  readonly peerEndpoint: Endpoint;
}

/** The broker's part of a node: its replicas, its client APIs, and the order in which they start and stop. */
export class BrokerRole {
  readonly handlers: readonly Handler[];
  readonly context: BrokerContext;
  readonly replicas: Replicas;
  private readonly bookies: Bookies;
  private readonly ledgerPartitions: LedgerPartitions;
  private readonly groups: GroupCoordinator;
  private readonly transactionPeers: TransactionPeers;
  private readonly membership: Membership;
  private readonly channels: readonly ControllerChannel[];
  private readonly readiness: Condition;
  private brokerEpoch: number | undefined;
  private openingLogs: Promise<void> | undefined;
  private isReady = false;
  private isClosed = false;

  static async open(parts: NodeParts): Promise<BrokerRole> {
    return new BrokerRole(parts, await LogStore.open(parts.host, { ...parts.config, pool: parts.pool }));
  }

  private constructor(
    private readonly parts: NodeParts,
    private readonly store: LogStore,
  ) {
    const { host, config, cluster, pool } = parts;
    const admin = new ControllerChannel(host, cluster, DECISION_TIMEOUT_MS, maxChangeBytes(config));
    const isr = new ControllerChannel(host, cluster, DECISION_TIMEOUT_MS);
    const chains = new ControllerChannel(host, cluster, DECISION_TIMEOUT_MS);
    this.channels = [admin, isr, chains];
    this.readiness = new Condition(host.clock);
    this.membership = new Membership(host, cluster, config);
    store.space.onChange = () => cluster.changed.notify();
    this.replicas = new Replicas(host, config, {
      image: cluster.image,
      store,
      pool,
      sendProposals: async (proposals) => {
        await isr.call(AlterIsr, { brokerId: config.nodeId, proposals }, DECISION_TIMEOUT_MS);
      },
    });
    this.bookies = new Bookies(host, cluster.image.ledgers, config);
    this.ledgerPartitions = new LedgerPartitions(host, config, {
      image: cluster.image,
      bookies: this.bookies,
      hasController: () => cluster.quorum.leader !== undefined,
      sendProposals: async (proposals) => {
        await chains.call(AlterChains, { brokerId: config.nodeId, proposals }, DECISION_TIMEOUT_MS);
      },
    });
    const around = { nodeId: config.nodeId, image: cluster.image, partitions: this.replicas };
    this.groups = new GroupCoordinator(host, around, config.groups);
    const context = {
      host,
      config,
      cluster,
      controller: admin,
      health: parts.health,
      partitions: this.allPartitions(),
      traffic: new Traffic(),
      nodeSettings,
      groups: this.groups,
      producerIds: new ProducerIds(admin),
    };
    const transactionPeers = (this.transactionPeers = new TransactionPeers(context, config.transactions));
    this.context = { ...context, transactionPeers, transactions: transactionPeers.coordinator };
    this.handlers = [
      ...clientHandlers(this.context),
      ...transactionPeers.services.map(peerHandler),
      peerHandler(this.replicas.service),
      peerHandler(backlogService(this.context)),
    ];
  }

  /** Registers, opens the logs and gets unfenced. Says whether the broker became ready before it was closed. */
  async join(): Promise<boolean> {
    const { host, config, directory, cluster } = this.parts;
    const epoch = await this.membership.register(this.registration(), await directory.readCleanShutdown());
    if (epoch === undefined || this.isClosed) return false;
    this.membership.beat(epoch, this.space, () => this.replicas.reports()).catch(host.fail);
    await (this.openingLogs = this.openLogs(epoch));
    this.membership.serve();
    if (!(await cluster.changed.until(() => cluster.image.isLive(config.nodeId), Infinity))) return false;
    // The other brokers are waited for only as long as they could be in starting.
    await cluster.changed.until(
      () => this.canServeNewTopic() && !this.isElectionImminent(),
      config.brokerSessionTimeoutMs,
    );
    this.isReady = true;
    this.readiness.notify();
    return !this.isClosed;
  }

  whenServing(): Promise<boolean> | undefined {
    return this.isReady ? undefined : this.readiness.until(() => this.isReady, EARLY_CLIENT_WAIT_MS);
  }

  onMetadataChange(changedTopicIds: ReadonlySet<string>): void {
    this.membership.checkStillRegistered();
    this.replicas.onMetadataChange(changedTopicIds);
    this.ledgerPartitions.onMetadataChange(changedTopicIds);
    this.groups.onMetadataChange(changedTopicIds);
    this.transactionPeers.onMetadataChange();
  }

  /** Runs all the retention and compaction that is due by the wall clock, without waiting for their timers. */
  async cleanUp(): Promise<void> {
    await Promise.all([this.replicas.cleanUp(), this.ledgerPartitions.cleanUp()]);
  }

  get space(): SpaceReserve {
    return this.store.space;
  }

  handOver(): Promise<void> {
    return this.membership.leave();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.readiness.close();
    this.membership.close();
    this.groups.close();
    this.transactionPeers.close();
    this.ledgerPartitions.close();
    this.bookies.close();
    for (const channel of this.channels) channel.close();
    await this.openingLogs;
    await this.replicas.close();
    await this.store.close();
    // Last of all, and only by a run that has opened, and so now synced, every log.
    if (this.brokerEpoch === undefined) return;
    // A log that was cut while it was still trusted makes this stop no better than a crash.
    if (this.replicas.reports().damagedLogs.some(({ isCut }) => isCut)) return;
    await this.parts.directory.writeCleanShutdown(this.brokerEpoch).catch((error: unknown) => {
      if (!isDiskFull(error)) throw error;
      this.parts.host.logger.warn(
        {},
        'The disk has no room to record a clean shutdown, so this stop counts as a crash',
      );
    });
  }

  private async openLogs(brokerEpoch: number): Promise<void> {
    const { directory, cluster } = this.parts;
    await directory.joinCluster(cluster.quorum.clusterId ?? '');
    this.membership.checkStillRegistered();
    await this.replicas.start(brokerEpoch);
    this.brokerEpoch = brokerEpoch;
    if (this.isClosed) return;
    this.ledgerPartitions.start();
    this.groups.start();
    this.transactionPeers.coordinator.start();
  }

  private allPartitions(): Partitions {
    const { topics } = this.parts.cluster.image;
    const holderOf = (topicId: string): Replicas | LedgerPartitions =>
      topics.get(topicId)?.isLedger ? this.ledgerPartitions : this.replicas;
    return {
      led: (topicId, index) => holderOf(topicId).led(topicId, index),
      localEndOffset: (topicId, index) => holderOf(topicId).localEndOffset(topicId, index),
      localSegments: (topicId, index) => this.replicas.localSegments(topicId, index),
      localLogs: () => this.replicas.localLogs(),
    };
  }

  private canServeNewTopic(): boolean {
    const { image } = this.parts.cluster;
    const replicationFactor = defaultReplicationFactor(image, this.parts.config);
    const minInsyncReplicas = Math.min(
      replicationFactor,
      defaultMinInsync(image.defaultMinInsyncReplicas, replicationFactor),
    );
    return image.brokers.size >= replicationFactor && image.liveBrokers().length >= minInsyncReplicas;
  }

  /** After a crash, a partition whose last-known members are all back is one heartbeat from having a leader. */
  private isElectionImminent(): boolean {
    const { image } = this.parts.cluster;
    return this.replicas
      .reports()
      .orphanedLogs.some(({ topicId, index }) =>
        image.partition(topicId, index)?.lastKnownEligible.every((id) => image.isLive(id)),
      );
  }

  private registration(): Registration {
    const { host, config, directory, peerEndpoint } = this.parts;
    return {
      id: config.nodeId,
      incarnationId: randomUuid(host.random),
      directoryId: directory.id,
      rack: config.rack,
      listeners: config.listeners.flatMap(({ name, advertised, isController }) =>
        isController ? [] : { name, ...advertised },
      ),
      peerEndpoint,
      diskIgnoresCase: directory.ignoresCase,
    };
  }
}
