import { every, type Timer } from '@lograft/host';
import {
  ClientError,
  closedError,
  invalidArgument,
  isRetriable,
  withUnknownOutcome,
} from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { TopicPartition } from '../cluster/topic.ts';
import { Assignment, type Grant, notAssigned } from './assignment.ts';
import type { Position } from './backlog.ts';
import { type Claim, keyOf, placeOf } from './claim.ts';
import { type ConsumerSettings, startOf } from './consumer-options.ts';
import type { Start } from './cursor.ts';
import { type Handover, Member } from './group/member.ts';
import { Offsets } from './group/offsets.ts';
import { HeldInput, type Input } from './input.ts';
import { Subscription } from './subscription.ts';

/** A process that is told to stop is often killed 30 s later. */
const LAST_COMMIT_TIMEOUT_MS = 15_000;

/** A consumer's life, from its first partitions to its last commit: all that goes on behind the loop. */
export class Session implements Handover {
  readonly assignment: Assignment;
  /** The first error that ended the session, for the loop to throw. */
  private failure: { readonly error: unknown } | undefined;
  private readonly subscription: Subscription | undefined;
  private readonly member: Member | undefined;
  private readonly offsets: Offsets | undefined;
  /** For the `partitions` of the options, until they are assigned. */
  private readonly starts = new Map<string, Start | undefined>();
  private commitTimer: Timer | undefined;
  private topicTimer: Timer | undefined;
  private isCommitting = false;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: ConsumerSettings,
  ) {
    const { topics, partitions = [], groupId } = settings;
    this.assignment = new Assignment(cluster, settings);
    for (const position of partitions) this.starts.set(keyOf(position), startOf('A partition', position));
    this.subscription = topics && new Subscription(cluster, topics);
    if (groupId !== undefined) {
      const coordinator = cluster.coordinator(groupId);
      this.member =
        this.subscription &&
        new Member(cluster, coordinator, { ...settings, groupId }, this.subscription, this);
      this.offsets = new Offsets(cluster, coordinator, groupId, this.member);
    }
    void cluster.closed.then((reason) => this.fail(reason));
  }

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  start(): void {
    if (this.assignment.inbox.isStopped) return;
    if (this.offsets !== undefined && this.settings.autoCommit) {
      this.commitTimer = every(this.cluster.host.clock, this.settings.autoCommitIntervalMs, () =>
        this.commitInPassing(),
      );
    }
    this.run().catch((error: unknown) => this.fail(error));
  }

  seek(place: TopicPartition, start: Start): void {
    if (this.isClosed) throw closedError();
    if (this.starts.has(keyOf(place))) this.starts.set(keyOf(place), start);
    else this.assignment.seek(place, start);
  }

  /** Without positions, all that is finished. */
  async commit(positions: readonly (TopicPartition & Position)[] | undefined): Promise<void> {
    const { offsets } = this;
    if (offsets === undefined) throw invalidArgument('A consumer without a groupId cannot commit.');
    // The last `onRevoked` may still commit.
    if (this.isClosed && this.assignment.claims.length === 0) throw closedError();
    const claims = positions?.map((place) => this.assignment.claimOn(place)) ?? this.assignment.claims;
    if (positions === undefined) for (const claim of claims) claim.wantFinished();
    positions?.forEach(({ offset, leaderEpoch }, index) =>
      claims[index]?.wantThrough({ offset, leaderEpoch }),
    );
    const distinct = [...new Set(claims)];
    const before = distinct.map(({ wanted }) => wanted);
    await offsets.commit(distinct, this.settings.timeoutMs).catch((error: unknown) => {
      const hasTimedOut = error instanceof ClientError && error.isRetriable && !isForDeletedTopic(error);
      throw hasTimedOut ? withUnknownOutcome(error) : error;
    });
    const lost = distinct.find((claim, index) => !claim.hasCommitted(before[index]));
    if (lost !== undefined) throw notAssigned(lost);
  }

  takeInput(consumed: object): Input {
    // An automatic commit could pass records whose transaction is yet to be aborted.
    if (this.offsets === undefined || this.settings.autoCommit)
      throw invalidArgument("A transaction's consumer needs a groupId, and autoCommit: false.");
    return new HeldInput(consumed, this.assignment, this.offsets, (error) => this.fail(error));
  }

  async acquire(partitions: readonly TopicPartition[], isCurrent = (): boolean => true): Promise<void> {
    // A member is told of every rebalance, so that getting nothing can be told from not having joined yet.
    if (partitions.length === 0 && this.member === undefined) return;
    const committed = partitions.length === 0 ? undefined : await this.offsets?.fetch(partitions);
    if (!isCurrent()) return;
    const grants = partitions.map((place) => this.grant(place, committed?.for(place)));
    this.starts.clear();
    await this.assignment.add(grants);
  }

  async release(claims: readonly Claim[]): Promise<void> {
    await this.assignment.drain(claims);
    await this.commitFinished(claims, this.settings.timeoutMs);
    await this.assignment.revoke(claims);
  }

  /** Hands out nothing more. The loop, which sees that, is what closes. */
  fail(error: unknown): void {
    // Closing cuts short whatever is going on behind the loop, and that is no failure.
    if (!this.isClosed) this.failInHand(error);
  }

  /** For a handler's error, which is thrown even if the consumer is closed by then. */
  failInHand(error: unknown): void {
    this.failure ??= { error };
    this.assignment.stop();
  }

  /** For the loop, which holds nothing any more. Closes, and throws what ended the session, if anything did. */
  async end(): Promise<void> {
    this.assignment.stop();
    if (!this.isClosed) await this.assignment.idle();
    await this.closed().catch((error: unknown) => (this.failure ??= { error }));
    if (this.failure !== undefined) throw this.failure.error;
  }

  /** It does not wait for what is in hand, since that may be its caller. */
  close(): Promise<void> {
    // A hook of the closing itself would wait for its own end.
    if (this.isClosed && this.assignment.isInHook) return Promise.resolve();
    return this.closed();
  }

  private closed(): Promise<void> {
    this.assignment.stop();
    return (this.closing ??= Promise.resolve().then(() => this.shutDown()));
  }

  private async run(): Promise<void> {
    const { subscription, member } = this;
    if (subscription === undefined) return this.acquire((this.settings.partitions ?? []).map(placeOf));
    await subscription.refresh();
    if (member === undefined) await this.follow(subscription);
    this.watchTopics(subscription);
    await member?.run();
  }

  private watchTopics(subscription: Subscription): void {
    if (this.assignment.inbox.isStopped) return;
    const check = async (): Promise<void> => {
      await subscription.refresh();
      if (this.member === undefined) await this.follow(subscription);
      else this.member.onTopicsChecked();
      this.watchTopics(subscription);
    };
    this.topicTimer = this.cluster.host.clock.after(subscription.checkIntervalMs, () => {
      check().catch((error: unknown) => this.fail(error));
    });
  }

  /** Without a group, every partition of the topics is ours. */
  private async follow({ partitions, counts }: Subscription): Promise<void> {
    await this.release(
      this.assignment.claims.filter(({ topic, partition }) => partition >= (counts.get(topic) ?? 0)),
    );
    await this.acquire(partitions.filter((place) => !this.assignment.has(place)));
  }

  private grant(place: TopicPartition, committed: Position | undefined): Grant {
    const { autoOffsetReset } = this.settings;
    const known = this.starts.get(keyOf(place)) ?? committed;
    if (known !== undefined) return { ...place, start: known, committed };
    if (autoOffsetReset === 'none') return { ...place, start: undefined, committed };
    // All the records of a partition that has just appeared came after `latest` did.
    return { ...place, start: this.subscription?.isNew(place) ? 'earliest' : autoOffsetReset, committed };
  }

  private commitInPassing(): void {
    if (this.isCommitting) return;
    this.isCommitting = true;
    const { claims } = this.assignment;
    for (const claim of claims) claim.wantFinished();
    void this.offsets
      ?.attempt(claims)
      .catch((error: unknown) => {
        if (!isRetriable(error) && !isForDeletedTopic(error)) return this.fail(error);
        this.cluster.publish({ type: 'retry', action: 'commit offsets', error: error as ClientError });
      })
      .finally(() => (this.isCommitting = false));
  }

  private async commitFinished(claims: readonly Claim[], timeoutMs: number): Promise<void> {
    // What `commit` has asked for is seen through even without automatic commits.
    if (this.settings.autoCommit) for (const claim of claims) claim.wantFinished();
    await this.offsets?.commit(claims, timeoutMs).catch((error: unknown) => {
      if (!isForDeletedTopic(error)) throw error;
    });
  }

  private async shutDown(): Promise<void> {
    const { assignment } = this;
    this.commitTimer?.cancel();
    this.topicTimer?.cancel();
    try {
      const { claims } = assignment;
      await this.commitFinished(claims, Math.min(this.settings.timeoutMs, LAST_COMMIT_TIMEOUT_MS)).catch(
        async (error: unknown) => {
          await assignment.loseAll();
          throw error;
        },
      );
      await assignment.revoke(claims);
    } finally {
      await this.member?.close();
      this.cluster.close();
    }
  }
}

function isForDeletedTopic(error: unknown): boolean {
  return error instanceof ClientError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION';
}
