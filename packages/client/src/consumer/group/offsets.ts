import {
  ErrorCode,
  errorName,
  OffsetCommit,
  OffsetFetch,
  TxnOffsetCommit,
  type VersionRange,
} from '@lograft/protocol';
import { ClientError, deniedOne, FinalError } from '../../client-error.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Coordinator } from '../../cluster/coordinator.ts';
import {
  Answers,
  byTopic,
  partitionLabel,
  topicLabel,
  type TopicPartition,
  transactionalIdLabel,
} from '../../cluster/topic.ts';
import type { Position } from '../backlog.ts';
import type { Claim } from '../claim.ts';
import { type Identity, MEMBERSHIP_REFUSALS, NO_IDENTITY } from './identity.ts';

/** Later versions only add asking for several groups at once. */
const LAST_SINGLE_GROUP_VERSION = 7;
/** An offset is unstable until its transaction ends, and a cluster's default lets that take 15 minutes and a sweep. */
const MAX_UNSTABLE_MS = 16 * 60_000;

export interface TransactionalProducer {
  readonly transactionalId: string;
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

export interface Committer {
  readonly identity: Identity;
  /** The one that made the assignment, and so has every commit of the partitions' last owners. */
  readonly joinCoordinator: Coordinator;
  /** The coordinator has refused this identity with one of `MEMBERSHIP_REFUSALS`. */
  onRefused(errorCode: number, identity: Identity): void;
}

/** A group's committed offsets. One commit is in flight at a time, so none overtakes another. */
export class Offsets {
  private lastAttempt: Promise<unknown> = Promise.resolve();

  /** Without a member, commits are made from outside the group. */
  constructor(
    private readonly cluster: Cluster,
    private readonly coordinator: Coordinator,
    readonly groupId: string,
    private readonly member: Committer | undefined,
  ) {}

  /** It waits for offsets that a transaction may yet commit, or their records would be processed twice. */
  async fetch(partitions: readonly TopicPartition[]): Promise<Answers<Position>> {
    const { clock } = this.cluster.host;
    for (const startedMs = clock.monotonicMs(); ;) {
      try {
        return await this.fetchWithinTimeout(partitions);
      } catch (error) {
        const isUnstable = error instanceof ClientError && error.code === 'UNSTABLE_OFFSET_COMMIT';
        if (!isUnstable || clock.monotonicMs() - startedMs > MAX_UNSTABLE_MS) throw error;
      }
    }
  }

  private fetchWithinTimeout(partitions: readonly TopicPartition[]): Promise<Answers<Position>> {
    const { groupId } = this;
    // Ours may be a deposed one, which answers reads until it hears of that.
    const coordinator = this.member?.joinCoordinator ?? this.coordinator;
    const topics = byTopic(partitions).map(([name, group]) => ({
      name,
      partitionIndexes: group.map(({ partition }) => partition),
    }));
    const action = `read the offsets of ${coordinator.label}`;
    return this.cluster.retries.run(action, this.cluster.settings.timeoutMs, async () => {
      const response = await coordinator.request(
        OffsetFetch,
        { groupId, topics, groups: [], requireStable: true },
        { versions: { min: 2, max: LAST_SINGLE_GROUP_VERSION } },
      );
      const answers = new Answers<(typeof response)['topics'][number]['partitions'][number]>();
      for (const { name, partitions: parts } of coordinator.accepted(response).topics) {
        for (const part of parts) answers.add(name, part.partitionIndex, part);
      }
      const positions = new Answers<Position>();
      for (const place of partitions) {
        const answer = coordinator.accepted(answers.for(place), `the offset of ${partitionLabel(place)}`);
        const { committedOffset: offset, committedLeaderEpoch: leaderEpoch } = answer;
        if (offset >= 0) positions.add(place.topic, place.partition, { offset, leaderEpoch });
      }
      return positions;
    });
  }

  /** Resolves when each claim has what it wants committed, or is gone. */
  commit(claims: readonly Claim[], timeoutMs: number): Promise<void> {
    const action = `commit the offsets of ${this.coordinator.label}`;
    return this.cluster.retries.run(action, timeoutMs, () => this.attempt(claims));
  }

  attempt(claims: readonly Claim[]): Promise<void> {
    const attempt = this.lastAttempt.then(() => this.send(claims));
    this.lastAttempt = attempt.catch(() => {});
    return attempt;
  }

  /** One attempt to make an offset part of a transaction. The group refuses it unless we are its member (KIP-447). */
  async attemptWithin(
    producer: TransactionalProducer,
    versions: Partial<VersionRange>,
    place: TopicPartition,
    { offset, leaderEpoch }: Position,
  ): Promise<void> {
    const identity = this.member?.identity ?? NO_IDENTITY;
    const { memberId, groupInstanceId, generationId } = identity;
    const partition = {
      partitionIndex: place.partition,
      committedOffset: offset,
      committedLeaderEpoch: leaderEpoch,
      committedMetadata: '',
    };
    const request = {
      ...producer,
      groupId: this.groupId,
      memberId,
      groupInstanceId,
      generationIdOrMemberEpoch: generationId,
      topics: [{ name: place.topic, partitions: [partition] }],
    };
    const { topics } = await this.coordinator.request(TxnOffsetCommit, request, { versions });
    this.explain(topics[0]?.partitions[0], place, identity, transactionalIdLabel(producer.transactionalId));
  }

  /** A later commit of our own must not take the offset back. */
  onCommittedWithin(claim: Claim, position: Position): void {
    claim.wantThrough(position);
    claim.committed = claim.wanted;
    const offsets = [{ topic: claim.topic, partition: claim.partition, offset: position.offset }];
    this.cluster.publish({ type: 'committed', groupId: this.groupId, offsets });
  }

  /** It reads what is wanted only when its turn comes, so commits that have queued up become one. */
  private async send(claims: readonly Claim[]): Promise<void> {
    const due = claims.flatMap((claim) => {
      const { topic, partition, wanted, committed, state } = claim;
      return wanted === undefined || wanted === committed || state === 'gone'
        ? []
        : { topic, partition, wanted, claim };
    });
    if (due.length === 0) return;
    const identity = this.member?.identity ?? NO_IDENTITY;
    const { memberId, groupInstanceId, generationId } = identity;
    const response = await this.coordinator.request(OffsetCommit, {
      groupId: this.groupId,
      memberId,
      groupInstanceId,
      generationIdOrMemberEpoch: generationId,
      topics: byTopic(due).map(([name, group]) => ({
        name,
        partitions: group.map(({ partition, wanted }) => ({
          partitionIndex: partition,
          committedOffset: wanted.offset,
          committedLeaderEpoch: wanted.leaderEpoch,
          committedMetadata: '',
        })),
      })),
    });
    const answers = new Answers<{ errorCode: number }>();
    for (const { name, partitions } of response.topics) {
      for (const answer of partitions) answers.add(name, answer.partitionIndex, answer);
    }
    const refused = due.filter((each) => answers.for(each)?.errorCode !== ErrorCode.NONE);
    const done = due.filter((each) => answers.for(each)?.errorCode === ErrorCode.NONE);
    for (const { claim, wanted } of done) claim.committed = wanted;
    const offsets = done.map(({ topic, partition, wanted }) => ({ topic, partition, offset: wanted.offset }));
    if (offsets.length > 0) this.cluster.publish({ type: 'committed', groupId: this.groupId, offsets });
    // A deleted topic must not hide a refusal that another attempt can overcome.
    const worst = refused.find(
      (each) => answers.for(each)?.errorCode !== ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
    );
    const place = worst ?? refused[0];
    if (place !== undefined) this.explain(answers.for(place), place, identity);
  }

  private explain(
    answer: { errorCode: number } | undefined,
    place: TopicPartition,
    identity: Identity,
    producerLabel?: string,
  ): void {
    const { coordinator, member } = this;
    if (answer?.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) {
      throw new FinalError(
        'UNKNOWN_TOPIC_OR_PARTITION',
        `The coordinator knows no ${partitionLabel(place)}.`,
      );
    }
    if (answer === undefined || !MEMBERSHIP_REFUSALS.includes(answer.errorCode)) {
      const denied = deniedOne(answer, { TOPIC: topicLabel(place.topic), TRANSACTIONAL_ID: producerLabel });
      return void coordinator.accepted(answer, denied ?? `a commit to ${coordinator.label}`);
    }
    const name = errorName(answer.errorCode);
    if (member === undefined) {
      throw new FinalError(
        'UNKNOWN_MEMBER_ID',
        `Only its members can commit to ${coordinator.label} while it has any.`,
      );
    }
    // The next attempt either has a newer generation, or finds that the claims are gone.
    member.onRefused(answer.errorCode, identity);
    throw new ClientError(
      'REBALANCE_IN_PROGRESS',
      `A commit to ${coordinator.label} met a rebalance (${name}).`,
    );
  }
}
