// Classic members name topics, in bytes of their own, where a consumer group uses ids.
import { ConsumerAssignment, ConsumerSubscription, ProtocolError } from '@lograft/protocol';
import type { GroupContext } from '../group.ts';
import type { TopicPartitions } from './holding.ts';

export type Subscription = ReturnType<typeof ConsumerSubscription.decode>;

/** Undefined if the bytes are malformed. */
export function decoded<Value>(format: { decode(bytes: Buffer): Value }, bytes: Buffer): Value | undefined {
  try {
    return format.decode(bytes);
  } catch (error) {
    if (error instanceof ProtocolError) return undefined;
    throw error;
  }
}

/** Leaves out topics that do not exist. */
export function byTopicId(topics: Subscription['ownedPartitions'], { image }: GroupContext): TopicPartitions {
  return topics.flatMap(({ topic, partitions }) => {
    const topicId = image.topicNamed(topic)?.id;
    return topicId === undefined ? [] : [{ topicId, partitions }];
  });
}

/** Leaves out topics that do not exist. */
export function withNames(
  topics: TopicPartitions,
  { image }: GroupContext,
): { topicId: string; topicName: string; partitions: readonly number[] }[] {
  return topics.flatMap(({ topicId, partitions }) => {
    const topicName = image.topics.get(topicId)?.name;
    return topicName === undefined ? [] : [{ topicId, topicName, partitions }];
  });
}

/** In the version of the member's subscription, which it is sure to understand. */
export function encodeAssignment(
  topics: TopicPartitions,
  subscription: Buffer,
  context: GroupContext,
): Buffer {
  const assignedPartitions = withNames(topics, context).map(({ topicName, partitions }) => ({
    topic: topicName,
    partitions,
  }));
  return ConsumerAssignment.encode(
    { assignedPartitions },
    decoded(ConsumerSubscription, subscription)?.version ?? 0,
  );
}
