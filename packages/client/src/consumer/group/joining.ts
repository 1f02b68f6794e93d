import { CONSUMER_PROTOCOL_TYPE, ErrorCode, JoinGroup, type ResponseOf, SyncGroup } from '@lograft/protocol';
import { ClientError } from '../../client-error.ts';
import type { Coordinator } from '../../cluster/coordinator.ts';
import type { TopicPartition } from '../../cluster/topic.ts';
import type { ConsumerSettings } from '../consumer-options.ts';
import type { PartitionCounts, Subscription } from '../subscription.ts';
import { ASSIGNORS } from './assignors.ts';
import type { Identity } from './identity.ts';
import { decodeAssignment, encodeAssignment, encodeSubscription, subscribersOf } from './subscriber.ts';

/** Kafka's clients cut a reason to this length. */
export const MAX_REASON_LENGTH = 255;

type Joined = ResponseOf<typeof JoinGroup>;

/** The two requests of a rebalance, and the leader's work between them. Each is one attempt. */
export class Joining {
  private joinedTopics: readonly string[] = [];
  /** What the last assignment was made from, if this member made it. */
  private assignedCounts: PartitionCounts | undefined;
  /** The generation that gave this member its partitions. */
  private assignedGenerationId = -1;

  constructor(
    private readonly coordinator: Coordinator,
    private readonly settings: ConsumerSettings & { readonly groupId: string },
    private readonly subscription: Subscription,
  ) {}

  /** Why the last rebalance no longer fits the cluster's topics, if it does not. */
  get outdatedBecause(): string | undefined {
    const { topics, counts } = this.subscription;
    if (topics.join() !== this.joinedTopics.join()) return 'the topics that match its pattern have changed';
    const before = this.assignedCounts;
    if (before === undefined) return undefined;
    const changed = [...counts.keys(), ...before.keys()].find(
      (topic) => counts.get(topic) !== before.get(topic),
    );
    return changed && `topic ${changed} has ${counts.get(changed) ?? 0} partitions now`;
  }

  join(
    { memberId, groupInstanceId }: Identity,
    owned: readonly TopicPartition[],
    reason: string,
  ): Promise<Joined> {
    const { groupId, sessionTimeoutMs, maxPollIntervalMs, assignors } = this.settings;
    const topics = (this.joinedTopics = this.subscription.topics);
    const request = {
      groupId,
      memberId,
      groupInstanceId,
      sessionTimeoutMs,
      rebalanceTimeoutMs: maxPollIntervalMs,
      protocolType: CONSUMER_PROTOCOL_TYPE,
      protocols: [...new Set(assignors)].map((name) => ({
        name,
        metadata: encodeSubscription(name, topics, owned, this.assignedGenerationId),
      })),
      reason: reason.slice(0, MAX_REASON_LENGTH),
    };
    return this.coordinator.request(JoinGroup, request, this.options);
  }

  /** Gives the refusal's code, or this member's partitions. */
  async sync(
    identity: Identity,
    joined: Joined,
  ): Promise<{ errorCode: number; partitions: TopicPartition[] }> {
    this.assignedCounts = undefined;
    const isLeader = joined.leader === joined.memberId;
    if (!isLeader) this.subscription.otherTopics = [];
    const request = {
      ...identity,
      groupId: this.settings.groupId,
      protocolType: CONSUMER_PROTOCOL_TYPE,
      protocolName: joined.protocolName,
      assignments: isLeader ? await this.assign(joined) : [],
    };
    const { errorCode, assignment } = await this.coordinator.request(SyncGroup, request, this.options);
    if (errorCode !== ErrorCode.NONE) return { errorCode, partitions: [] };
    this.assignedGenerationId = identity.generationId;
    return { errorCode, partitions: decodeAssignment(assignment, this.coordinator.label) };
  }

  /** The coordinator answers when every member has joined, and each may have a record to finish first. */
  private get options(): { timeoutMs: number } {
    return { timeoutMs: this.settings.maxPollIntervalMs + this.settings.requestTimeoutMs };
  }

  private async assign(joined: Joined): Promise<{ memberId: string; assignment: Buffer }[]> {
    const name = this.settings.assignors.find((each) => each === joined.protocolName);
    if (name === undefined) {
      throw new ClientError(
        'INVALID_RESPONSE',
        `An assignor that was not offered was chosen for ${this.coordinator.label}.`,
      );
    }
    const members = subscribersOf(joined.members);
    this.subscription.otherTopics = [...new Set(members.flatMap(({ topics }) => [...topics]))];
    await this.subscription.refresh();
    this.assignedCounts = this.subscription.counts;
    // A static leader that has restarted only takes over the watch on the topics.
    if (joined.skipAssignment) return [];
    return Array.from(ASSIGNORS[name](members, this.assignedCounts), ([{ memberId }, partitions]) => ({
      memberId,
      assignment: encodeAssignment(partitions),
    }));
  }
}
