import { every, type Timer } from '@lograft/host';
import { ErrorCode, errorName, Heartbeat, LeaveGroup } from '@lograft/protocol';
import { ClientError, gaveUp, ignoreClientError, isRetriable } from '../../client-error.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Coordinator } from '../../cluster/coordinator.ts';
import type { TopicPartition } from '../../cluster/topic.ts';
import { Signal } from '../../signal.ts';
import type { Assignment } from '../assignment.ts';
import { type Claim, keyOf } from '../claim.ts';
import type { ConsumerSettings } from '../consumer-options.ts';
import type { Subscription } from '../subscription.ts';
import { type Identity, MEMBERSHIP_REFUSALS, NO_IDENTITY } from './identity.ts';
import { Joining, MAX_REASON_LENGTH } from './joining.ts';
import type { Committer } from './offsets.ts';

/** Leaving only spares the others a wait for the session to end, so it is not tried for long. */
const LEAVE_TIMEOUT_MS = 3000;
/** A busy group may refuse a few joins in a row, each after a long wait. So many are not a failure yet. */
const USUAL_REFUSALS = 10;

/** What a member does to the rest of its consumer. */
export interface Handover {
  readonly assignment: Assignment;
  /** Looks up where to start, and begins to read, unless `isCurrent` has turned false by then. */
  acquire(partitions: readonly TopicPartition[], isCurrent: () => boolean): Promise<void>;
  /** Waits for what is in hand, commits, and tells the application. */
  release(claims: readonly Claim[]): Promise<void>;
  fail(error: unknown): void;
}

/**
 * A member of a group, by the classic protocol. One loop rebalances, and a timer beats, on connections of their
 * own: a JoinGroup may wait for minutes, and meanwhile a cooperative member goes on reading and committing.
 */
export class Member implements Committer {
  identity: Identity;
  readonly joinCoordinator: Coordinator;
  private readonly joining: Joining;
  private readonly changed = new Signal();
  private rejoinReason: string | undefined = 'the consumer has started';
  /** From a JoinGroup to its SyncGroup's answer, what others hear of our generation says nothing new. */
  private isJoining = false;
  private isBeating = false;
  private hasStopped = false;
  private timer: Timer | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly coordinator: Coordinator,
    private readonly settings: ConsumerSettings & { readonly groupId: string },
    subscription: Subscription,
    private readonly handover: Handover,
  ) {
    this.identity = { ...NO_IDENTITY, groupInstanceId: settings.groupInstanceId ?? null };
    this.joinCoordinator = cluster.coordinator(settings.groupId, 'rebalances');
    this.joining = new Joining(this.joinCoordinator, settings, subscription);
  }

  /** Resolves when the member has stopped, and rejects if it cannot go on. */
  async run(): Promise<void> {
    if (this.hasStopped) return;
    this.timer = every(this.cluster.host.clock, this.settings.heartbeatIntervalMs, () => this.tick());
    while (!this.isDone) {
      await this.rebalance();
      this.onTopicsChecked();
      await this.changed.until(() => this.rejoinReason !== undefined || this.hasStopped);
    }
  }

  onTopicsChecked(): void {
    const reason = this.isJoining ? undefined : this.joining.outdatedBecause;
    if (reason !== undefined) this.rejoin(reason);
  }

  onRefused(errorCode: number, identity: Identity): void {
    if (identity !== this.identity || this.isJoining) return;
    this.heed(errorCode);
  }

  /** A static member stays in its group, so that its partitions wait for it. */
  async close(): Promise<void> {
    this.stop();
    if (this.identity.groupInstanceId === null) await this.leave(this.identity, 'the consumer is closing');
  }

  stop(): void {
    this.hasStopped = true;
    this.timer?.cancel();
    this.changed.notify();
  }

  /** A closing consumer keeps its place in the group only for as long as it has something to commit. */
  private get isDone(): boolean {
    const { inbox, claims } = this.handover.assignment;
    return this.hasStopped || (inbox.isStopped && claims.length === 0);
  }

  private async rebalance(): Promise<void> {
    const { assignment } = this.handover;
    const isCooperative = this.settings.assignors.every((name) => name === 'cooperative-sticky');
    if (!isCooperative) await this.handover.release(assignment.claims);
    const partitions = await this.joinUntilAssigned();
    if (partitions === undefined) return;
    const { identity } = this;
    const kept = new Map(partitions.map((place) => [keyOf(place), place]));
    const taken = assignment.claims.filter((claim) => !kept.has(keyOf(claim)));
    if (taken.length > 0) {
      await this.handover.release(taken);
      this.rejoin('it has given up the partitions that are to move');
    }
    const added = [...kept.values()].filter((place) => !assignment.has(place));
    await this.handover.acquire(added, () => identity === this.identity);
  }

  private async joinUntilAssigned(): Promise<TopicPartition[] | undefined> {
    const { host, retries } = this.cluster;
    const { assignment } = this.handover;
    const action = `join ${this.coordinator.label}`;
    let failingSinceMs: number | undefined;
    for (let failures = 0; ; failures++) {
      // A lost partition may come back, and must not be in two hands at once.
      if (assignment.claims.length === 0) await assignment.idle();
      if (this.isDone) return undefined;
      try {
        return await this.joinOnce();
      } catch (error) {
        if (!isRetriable(error)) throw error;
        const failingMs = host.clock.monotonicMs() - (failingSinceMs ??= host.clock.monotonicMs());
        const isUsual = error.code === 'REBALANCE_IN_PROGRESS' && failures < USUAL_REFUSALS;
        if (failingMs >= this.settings.timeoutMs && !isUsual)
          throw gaveUp(action, this.settings.timeoutMs, error);
        this.cluster.publish({ type: 'retry', action, error });
        await retries.backOff(failures);
      }
    }
  }

  private async joinOnce(): Promise<TopicPartition[]> {
    const { assignment } = this.handover;
    const reason = this.rejoinReason ?? '';
    this.isJoining = true;
    let { identity } = this;
    const check = (answer: { errorCode: number }): void => {
      const isRefused = MEMBERSHIP_REFUSALS.includes(answer.errorCode);
      if (identity === this.identity && !isRefused) return void this.joinCoordinator.accepted(answer);
      if (identity === this.identity) this.heed(answer.errorCode);
      throw new ClientError(
        'REBALANCE_IN_PROGRESS',
        `The rebalance of ${this.coordinator.label} has to start again.`,
      );
    };

    let joined = await this.joining.join(identity, assignment.claims, reason);
    if (joined.errorCode === ErrorCode.MEMBER_ID_REQUIRED && identity === this.identity) {
      identity = this.identity = { ...identity, memberId: joined.memberId };
      if (this.hasStopped) return [];
      joined = await this.joining.join(identity, assignment.claims, reason);
    }
    check(joined);
    identity = this.identity = { ...identity, memberId: joined.memberId, generationId: joined.generationId };
    const sentMs = this.cluster.host.clock.monotonicMs();
    const synced = await this.joining.sync(identity, joined);
    check(synced);
    this.isJoining = false;
    this.rejoinReason = undefined;
    this.renewSession(sentMs);
    const { memberId, generationId } = identity;
    this.cluster.publish({ type: 'joined', groupId: this.settings.groupId, memberId, generationId });
    return synced.partitions;
  }

  private heed(errorCode: number): void {
    if (errorCode === ErrorCode.REBALANCE_IN_PROGRESS) return this.rejoin('the group is rebalancing');
    const memberId = errorCode === ErrorCode.ILLEGAL_GENERATION ? this.identity.memberId : '';
    this.lose(memberId, `the coordinator answered ${errorName(errorCode)}`);
  }

  private rejoin(reason: string): void {
    this.rejoinReason ??= reason;
    this.changed.notify();
  }

  private lose(memberId: string, reason: string): void {
    this.identity = { ...this.identity, memberId, generationId: -1 };
    this.rejoinReason = undefined;
    this.rejoin(reason);
    this.handover.assignment.loseAll().catch((error: unknown) => this.handover.fail(error));
  }

  private tick(): void {
    const { identity } = this;
    const { maxPollIntervalMs } = this.settings;
    const busyMs = this.cluster.host.clock.monotonicMs() - this.handover.assignment.busySinceMs;
    if (busyMs > maxPollIntervalMs && identity.memberId !== '') {
      const reason = `a handler has taken longer than maxPollIntervalMs (max.poll.interval.ms), ${maxPollIntervalMs} ms`;
      this.lose('', reason);
      this.leave(identity, reason).catch(this.cluster.host.fail);
    } else if (!this.isBeating && (identity.generationId >= 0 || this.isJoining)) {
      this.isBeating = true;
      this.cluster.retries
        .run(`reach the coordinator of ${this.coordinator.label}`, this.settings.timeoutMs, () => this.beat())
        .then(
          () => (this.isBeating = false),
          (error: unknown) => this.hasStopped || this.handover.fail(error),
        );
    }
  }

  /** Without a generation it only asks whether the coordinator, which owes us an answer, is still there. */
  private async beat(): Promise<void> {
    const { identity, isJoining, coordinator } = this;
    if (this.hasStopped) return;
    const { groupId, sessionTimeoutMs, requestTimeoutMs } = this.settings;
    const sentMs = this.cluster.host.clock.monotonicMs();
    try {
      const answer = await coordinator.request(
        Heartbeat,
        { groupId, ...(identity.generationId < 0 ? NO_IDENTITY : identity) },
        { timeoutMs: Math.min(requestTimeoutMs, Math.ceil(sessionTimeoutMs / 2)) },
      );
      const isRefused = MEMBERSHIP_REFUSALS.includes(answer.errorCode);
      if (!isRefused) coordinator.accepted(answer);
      if (identity.generationId < 0 || identity !== this.identity) return;
      if (!isRefused || answer.errorCode === ErrorCode.REBALANCE_IN_PROGRESS) this.renewSession(sentMs);
      if (isRefused && !isJoining) this.onRefused(answer.errorCode, identity);
    } catch (error) {
      if (isJoining && this.isJoining) this.joinCoordinator.disconnect();
      throw error;
    }
  }

  private renewSession(sentMs: number): void {
    const { inbox } = this.handover.assignment;
    inbox.sessionEndsMs = sentMs + this.settings.sessionTimeoutMs;
    inbox.changed.notify();
  }

  private async leave({ memberId, groupInstanceId }: Identity, reason: string): Promise<void> {
    if (memberId === '') return;
    const { groupId, timeoutMs } = this.settings;
    const members = [{ memberId, groupInstanceId, reason: reason.slice(0, MAX_REASON_LENGTH) }];
    this.cluster.publish({ type: 'left', groupId, memberId, reason });
    await this.cluster.retries
      .run(`leave ${this.coordinator.label}`, Math.min(timeoutMs, LEAVE_TIMEOUT_MS), async () =>
        this.coordinator.accepted(await this.coordinator.request(LeaveGroup, { groupId, memberId, members })),
      )
      .catch(ignoreClientError);
  }
}
