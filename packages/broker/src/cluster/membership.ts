import { type Host, OperatorError } from '@lograft/host';
import {
  BrokerHeartbeat,
  BrokerPhase,
  type LogReports,
  RegisterBroker,
  type Registration,
} from '@lograft/metadata';

import type { ClusterView } from './cluster-view.ts';
import { ControllerChannel } from './controller-channel.ts';

const REGISTER_RETRY_MS = 100;

interface MembershipConfig {
  readonly nodeId: number;
  readonly brokerHeartbeatIntervalMs: number;
  readonly brokerSessionTimeoutMs: number;
  readonly initialRegistrationTimeoutMs: number;
}

/** One run of a broker, as the controller knows it: its registration, its heartbeats and its leaving. */
export class Membership {
  private readonly channel: ControllerChannel;
  private phase: number = BrokerPhase.STARTING;
  private brokerEpoch: number | undefined;
  private isClosed = false;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'logger' | 'fail'>,
    private readonly cluster: ClusterView,
    private readonly config: MembershipConfig,
  ) {
    this.channel = new ControllerChannel(host, cluster, config.brokerSessionTimeoutMs / 2);
  }

  /** Gives this run's broker epoch once the image shows it, or undefined if closed first. */
  async register(registration: Registration, cleanShutdownEpoch: number): Promise<number | undefined> {
    const { host, config } = this;
    const { image, changed } = this.cluster;
    const deadlineMs = host.clock.monotonicMs() + config.initialRegistrationTimeoutMs;
    let obstacle = 'no controller answers';
    while (!this.isClosed) {
      const previousEpoch = image.brokers.get(config.nodeId)?.epoch ?? -1;
      const request = { registration, previousEpoch, cleanShutdownEpoch };
      const outcome = await this.channel.call(RegisterBroker, request, config.brokerSessionTimeoutMs);
      if (outcome.ok) return (this.brokerEpoch = outcome.reply.brokerEpoch);
      if (outcome.error === 'DUPLICATE_BROKER_REGISTRATION')
        obstacle = `a live broker already has node.id ${config.nodeId}`;
      if (outcome.error === 'STALE_BROKER_EPOCH' || this.isClosed) continue;
      if (host.clock.monotonicMs() >= deadlineMs) {
        throw new OperatorError(
          `This broker could not join its cluster in ${config.initialRegistrationTimeoutMs} ms: ${obstacle}.`,
        );
      }
      if (outcome.error === 'REQUEST_TIMED_OUT')
        host.logger.warn(
          {},
          'Waiting for a controller, which takes a majority of the voters (all of them, the first time)',
        );
      await changed.until(() => false, REGISTER_RETRY_MS);
    }
    return undefined;
  }

  /** Sends heartbeats until closed: by the clock, and at once when there may be news for the controller. */
  async beat(brokerEpoch: number, reports: () => LogReports): Promise<void> {
    const { nodeId: brokerId, brokerHeartbeatIntervalMs, brokerSessionTimeoutMs } = this.config;
    const { quorum, changed } = this.cluster;
    while (!this.isClosed) {
      const { phase } = this;
      const { appliedIndex } = quorum;
      const heartbeat = { brokerId, brokerEpoch, phase, ...reports() };
      const outcome = await this.channel.ask(BrokerHeartbeat, heartbeat, brokerSessionTimeoutMs);
      if (!outcome.ok && outcome.error === 'STALE_BROKER_EPOCH') throw this.replaced();
      const hasNews = (): boolean =>
        this.isClosed || this.phase !== phase || quorum.appliedIndex !== appliedIndex;
      await changed.until(hasNews, brokerHeartbeatIntervalMs);
    }
  }

  /** Once another run has registered, the roles that the metadata gives this node id are no longer this run's. */
  checkStillRegistered(): void {
    const registered = this.cluster.image.brokers.get(this.config.nodeId);
    if (this.brokerEpoch !== undefined && registered?.epoch !== this.brokerEpoch) throw this.replaced();
  }

  /** Asks to be unfenced. */
  serve(): void {
    this.enter(BrokerPhase.SERVING);
  }

  /** Asks the controller to move this broker's partitions to others, and waits a while for that. */
  async leave(): Promise<void> {
    const { image, quorum, changed } = this.cluster;
    const { nodeId, brokerSessionTimeoutMs } = this.config;
    this.enter(BrokerPhase.LEAVING);
    await changed.until(() => !image.isLive(nodeId) || quorum.leader === undefined, brokerSessionTimeoutMs);
  }

  close(): void {
    this.isClosed = true;
    this.channel.close();
    this.cluster.changed.notify();
  }

  private replaced(): OperatorError {
    return new OperatorError(`Another process has joined the cluster with node.id ${this.config.nodeId}.`);
  }

  private enter(phase: number): void {
    this.phase = Math.max(this.phase, phase);
    this.cluster.changed.notify();
  }
}
