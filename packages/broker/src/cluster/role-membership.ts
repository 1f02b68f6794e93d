import { type Host, OperatorError } from '@lograft/host';
import { BrokerPhase } from '@lograft/metadata';
import type { Refusal } from '@lograft/protocol';
import type { ClusterView } from './cluster-view.ts';
import { ControllerChannel } from './controller-channel.ts';

const REGISTER_RETRY_MS = 100;

interface MembershipConfig {
  readonly nodeId: number;
  readonly brokerHeartbeatIntervalMs: number;
  readonly brokerSessionTimeoutMs: number;
  readonly initialRegistrationTimeoutMs: number;
}

/** One run of a broker or of a bookie, as the controller knows it: its registration, its heartbeats and its leaving. */
export abstract class RoleMembership {
  protected abstract readonly role: 'broker' | 'bookie';
  protected readonly channel: ControllerChannel;
  protected isClosed = false;
  private phase: number = BrokerPhase.STARTING;
  private epoch: number | undefined;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'logger' | 'fail'>,
    protected readonly cluster: ClusterView,
    protected readonly config: MembershipConfig,
  ) {
    this.channel = new ControllerChannel(host, cluster, config.brokerSessionTimeoutMs / 2);
  }

  /** Once another run has registered, the roles that the metadata gives this node id are no longer this run's. */
  checkStillRegistered(): void {
    if (this.epoch === undefined) return;
    const standing = this.standing();
    if (standing === undefined) throw new OperatorError(`This ${this.role} has been unregistered.`);
    if (standing.epoch !== this.epoch) throw this.replaced();
  }

  /** Asks to be unfenced. */
  serve(): void {
    this.enter(BrokerPhase.SERVING);
  }

  /** Asks the controller to give this node's work to others, and waits a while for that. */
  async leave(): Promise<void> {
    const { quorum, changed } = this.cluster;
    this.enter(BrokerPhase.LEAVING);
    await changed.until(
      () => !this.standing()?.isLive || quorum.leader === undefined,
      this.config.brokerSessionTimeoutMs,
    );
  }

  close(): void {
    this.isClosed = true;
    this.channel.close();
    this.cluster.changed.notify();
  }

  /** This node id's latest registration in the image. */
  protected abstract standing(): { readonly epoch: number; readonly isLive: boolean } | undefined;

  /** Gives this run's epoch once the image shows it, or undefined if closed first. */
  protected async registerBy(
    call: (
      previousEpoch: number,
      timeoutMs: number,
    ) => Promise<{ readonly ok: true; readonly reply: { readonly epoch: number } } | Refusal>,
  ): Promise<number | undefined> {
    const outcome = await this.persist((timeoutMs) => call(this.standing()?.epoch ?? -1, timeoutMs));
    return (this.epoch = outcome?.reply.epoch);
  }

  /** Repeats a step of joining until it succeeds or the time for joining is up. Undefined if closed first. */
  protected async persist<Success extends { readonly ok: true }>(
    call: (timeoutMs: number) => Promise<Success | Refusal>,
  ): Promise<Success | undefined> {
    const { host, config, role } = this;
    const deadlineMs = host.clock.monotonicMs() + config.initialRegistrationTimeoutMs;
    let obstacle = 'no controller answers';
    while (!this.isClosed) {
      const outcome = await call(config.brokerSessionTimeoutMs);
      if (outcome.ok) return outcome;
      if (outcome.error === 'DUPLICATE_BROKER_REGISTRATION')
        obstacle = `a live ${role} already has node.id ${config.nodeId}`;
      if (outcome.error === 'STALE_BROKER_EPOCH' || this.isClosed) continue;
      if (host.clock.monotonicMs() >= deadlineMs) {
        throw new OperatorError(
          `This ${role} could not join its cluster in ${config.initialRegistrationTimeoutMs} ms: ${obstacle}.`,
        );
      }
      if (outcome.error === 'REQUEST_TIMED_OUT')
        host.logger.warn(
          {},
          'Waiting for a controller, which takes a majority of the voters (all of them, the first time)',
        );
      await this.cluster.changed.until(() => false, REGISTER_RETRY_MS);
    }
    return undefined;
  }

  /** Sends heartbeats until closed: by the clock, on a new phase, and at once when `newsMark` moves. */
  protected async beatBy(
    ask: (phase: number, timeoutMs: number) => Promise<{ readonly ok: true } | Refusal>,
    newsMark: () => unknown,
  ): Promise<void> {
    const { brokerHeartbeatIntervalMs, brokerSessionTimeoutMs } = this.config;
    while (!this.isClosed) {
      const { phase } = this;
      const mark = newsMark();
      const outcome = await ask(phase, brokerSessionTimeoutMs);
      if (!outcome.ok && outcome.error === 'STALE_BROKER_EPOCH') throw this.replaced();
      const hasNews = (): boolean => this.isClosed || this.phase !== phase || newsMark() !== mark;
      await this.cluster.changed.until(hasNews, brokerHeartbeatIntervalMs);
    }
  }

  private replaced(): OperatorError {
    return new OperatorError(`Another process has joined the cluster with node.id ${this.config.nodeId}.`);
  }

  private enter(phase: number): void {
    this.phase = Math.max(this.phase, phase);
    this.cluster.changed.notify();
  }
}
