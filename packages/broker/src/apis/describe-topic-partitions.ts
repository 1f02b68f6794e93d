import {
  checkTopicName,
  type Image,
  isReservedTopic,
  NO_LEADER,
  type PartitionState,
} from '@lograft/metadata';
import { DescribeTopicPartitions, ErrorCode, type ResponseInput, ZERO_UUID } from '@lograft/protocol';
import { screenDescribeTopicPartitions } from '../access/screens/topics.ts';
import { ALL_TOPIC_OPERATIONS } from '../cluster-description.ts';
import type { BrokerContext } from '../context.ts';
import { addressOf, limitPartitions, UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type TopicResponse = ResponseInput<typeof DescribeTopicPartitions>['topics'][number];

/** DescribeTopicPartitions pages through topics in the order of their names, and shows the eligible replicas too. */
export function describeTopicPartitions(context: Pick<BrokerContext, 'config' | 'cluster'>): Handler {
  return defineHandler(
    DescribeTopicPartitions,
    screenDescribeTopicPartitions,
    (request, { caller }, isVisible) => {
      limitPartitions(context, [request.topics]);
      const { image } = context.cluster;
      const { cursor } = request;
      const named = request.topics.map(({ name }) => name);
      if (
        cursor !== null &&
        (cursor.partitionIndex < 0 || (named.length > 0 && !named.includes(cursor.topicName)))
      )
        return { topics: named.map((name) => missing(name, ErrorCode.INVALID_REQUEST)) };

      const names =
        named.length > 0 ? [...new Set(named)] : [...image.topics.values()].map(({ name }) => name);
      const topics: TopicResponse[] = [];
      let room = Math.max(1, Math.min(request.responsePartitionLimit, context.config.maxPartitionsPerPage));
      for (const name of names
        .filter((each) => each >= (cursor?.topicName ?? '') && isVisible(each))
        .sort()) {
        if (room === 0) return { topics, nextCursor: { topicName: name, partitionIndex: 0 } };
        const topic = image.topicNamed(name);
        const common = { isInternal: isReservedTopic(name), topicAuthorizedOperations: ALL_TOPIC_OPERATIONS };
        if (topic === undefined) {
          topics.push({
            ...missing(name, ErrorCode[(checkTopicName(name) ?? UNKNOWN_TOPIC).error]),
            ...common,
          });
          continue;
        }
        const first = name === cursor?.topicName ? cursor.partitionIndex : 0;
        const end = first + room;
        const partitions = topic.partitions
          .slice(first, end)
          .map((state) => describe(image, state, caller.listenerName));
        topics.push({ errorCode: ErrorCode.NONE, name, topicId: topic.id, partitions, ...common });
        if (end < topic.partitions.length)
          return { topics, nextCursor: { topicName: name, partitionIndex: end } };
        room -= partitions.length;
      }
      return { topics };
    },
  );
}

function missing(name: string, errorCode: number): TopicResponse {
  return { errorCode, name, topicId: ZERO_UUID, partitions: [] };
}

function describe(
  image: Image,
  state: PartitionState,
  listenerName: string,
): TopicResponse['partitions'][number] {
  const isReachable = (id: number): boolean =>
    image.isLive(id) && addressOf(image, id, listenerName) !== undefined;
  return {
    errorCode: ErrorCode.NONE,
    partitionIndex: state.index,
    leaderId: isReachable(state.leader) ? state.leader : NO_LEADER,
    leaderEpoch: state.leaderEpoch,
    replicaNodes: state.replicas,
    isrNodes: state.isr,
    eligibleLeaderReplicas: state.eligible,
    lastKnownElr: state.lastKnownEligible,
    offlineReplicas: state.replicas.filter((id) => !isReachable(id)),
  };
}
