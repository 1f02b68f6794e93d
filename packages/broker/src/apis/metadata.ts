import {
  checkTopicName,
  type Image,
  isReservedTopic,
  NO_LEADER,
  type PartitionState,
  type TopicState,
} from '@lograft/metadata';
import {
  type Call,
  ErrorCode,
  Metadata,
  type Refusal,
  type RequestOf,
  type ResponseInput,
  ZERO_UUID,
} from '@lograft/protocol';
import { screenMetadata } from '../access/screens/topics.ts';
import {
  ALL_CLUSTER_OPERATIONS,
  ALL_TOPIC_OPERATIONS,
  controllerIdForClients,
} from '../cluster-description.ts';
import { addressOf, UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { createTopics, type Creating } from '../topic-creation.ts';

type Request = RequestOf<typeof Metadata>;
type TopicResponse = ResponseInput<typeof Metadata>['topics'][number];

/** Long enough for a healthy controller. After it the client gets a retriable error, as it would from Kafka. */
const AUTO_CREATE_WAIT_MS = 2000;
const FINAL_CREATION_ERRORS = new Set([
  'INVALID_TOPIC_EXCEPTION',
  'INVALID_REPLICATION_FACTOR',
  'POLICY_VIOLATION',
]);

/** Metadata tells a client where brokers and leaders are, and creates the topics that it asks for if it may. */
export function metadata(context: Creating): Handler {
  return defineHandler(Metadata, screenMetadata(context.config.autoCreateTopics), async (request, call) => {
    const { cluster, config } = context;
    const { image } = cluster;
    const wanted = call.version === 0 && request.topics?.length === 0 ? null : request.topics;
    const ids = new Set(wanted?.flatMap(({ topicId }) => (topicId === ZERO_UUID ? [] : topicId)));
    // As in Kafka, a request that has any id is read as ids alone.
    const names = new Set(ids.size > 0 ? [] : wanted?.map(({ name }) => name ?? ''));
    const refusals = await autoCreate(context, request, names, call);

    const describe = (topic: TopicState): TopicResponse => ({
      errorCode: ErrorCode.NONE,
      name: topic.name,
      topicId: topic.id,
      isInternal: isReservedTopic(topic.name),
      partitions: topic.partitions.map((state) => describePartition(image, state, call)),
      topicAuthorizedOperations: request.includeTopicAuthorizedOperations ? ALL_TOPIC_OPERATIONS : undefined,
    });
    const byId = (topicId: string): TopicResponse => {
      const topic = image.topics.get(topicId);
      return topic
        ? describe(topic)
        : { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, name: null, topicId, partitions: [] };
    };
    const byName = (name: string): TopicResponse => {
      const topic = image.topicNamed(name);
      if (topic !== undefined) return describe(topic);
      const { error } = checkTopicName(name) ?? refusals.get(name) ?? UNKNOWN_TOPIC;
      return { errorCode: ErrorCode[error], name, partitions: [] };
    };

    return {
      brokers: image.liveBrokers().flatMap(({ id }) => addressOf(image, id, call.caller.listenerName) ?? []),
      clusterId: cluster.quorum.clusterId,
      controllerId: controllerIdForClients(cluster, config.nodeId),
      topics:
        wanted === null
          ? [...image.topics.values()].map(describe)
          : [...[...ids].map(byId), ...[...names].map(byName)],
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations
        ? ALL_CLUSTER_OPERATIONS
        : undefined,
    };
  });
}

/** Gives the refusals that asking again would not change. */
async function autoCreate(
  context: Creating,
  request: Request,
  names: Set<string>,
  { caller }: Call,
): Promise<Map<string, Refusal>> {
  const refusals = new Map<string, Refusal>();
  if (!context.config.autoCreateTopics || !request.allowAutoTopicCreation) return refusals;
  const missing = [...names].filter(
    (name) => !context.cluster.image.topicNamed(name) && !checkTopicName(name) && !isReservedTopic(name),
  );
  if (missing.length === 0) return refusals;

  const wanted = missing.map((name) => ({
    name,
    numPartitions: -1,
    replicationFactor: -1,
    assignments: [],
    configs: [],
  }));
  const outcomes = await createTopics(context, wanted, {
    caller,
    timeoutMs: AUTO_CREATE_WAIT_MS,
    validateOnly: false,
  });
  for (const [position, name] of missing.entries()) {
    const outcome = outcomes[position];
    if (outcome?.ok === false && FINAL_CREATION_ERRORS.has(outcome.error)) refusals.set(name, outcome);
  }
  return refusals;
}

function describePartition(
  image: Image,
  state: PartitionState,
  { version, caller }: Call,
): TopicResponse['partitions'][number] {
  const { index: partitionIndex, leader, leaderEpoch, replicas, isr } = state;
  const isReachable = (id: number): boolean =>
    image.isLive(id) && addressOf(image, id, caller.listenerName) !== undefined;
  const offlineReplicas = replicas.filter((id) => !isReachable(id));
  const described = {
    partitionIndex,
    leaderId: leader,
    leaderEpoch,
    replicaNodes: replicas,
    isrNodes: isr,
    offlineReplicas,
  };
  if (!isReachable(leader)) {
    const lacksListener = leader !== NO_LEADER && version >= 6;
    return {
      ...described,
      leaderId: NO_LEADER,
      errorCode: lacksListener ? ErrorCode.LISTENER_NOT_FOUND : ErrorCode.LEADER_NOT_AVAILABLE,
    };
  }
  // A client of version 0 looks every replica up in the list of live brokers.
  if (version === 0 && offlineReplicas.length > 0) {
    return {
      ...described,
      replicaNodes: replicas.filter(isReachable),
      errorCode: ErrorCode.REPLICA_NOT_AVAILABLE,
    };
  }
  return { ...described, errorCode: ErrorCode.NONE };
}
