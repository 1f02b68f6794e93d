// Metadata, counted and paged here, so that a page that polls never moves every partition of the cluster.
import {
  type Image,
  isReservedTopic,
  NO_LEADER,
  type PartitionState,
  type TopicState,
} from '@lograft/metadata';
import {
  ErrorCode,
  errorFields,
  type ResponseInput,
  SurveyCluster,
  SurveyPartitions,
  SurveyTopics,
} from '@lograft/protocol';
import {
  screenSurveyCluster,
  screenSurveyPartitions,
  screenSurveyTopics,
} from '../access/screens/console.ts';
import type { BrokerContext } from '../context.ts';
import { UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'cluster'>;
type Summary = ResponseInput<typeof SurveyTopics>['topics'][number];

export function surveyCluster({ cluster: { image, quorum } }: Context): Handler {
  return defineHandler(SurveyCluster, screenSurveyCluster, (_request, _call, isVisible) => {
    const brokers = new Map(
      brokersOf(image).map((broker) => [broker.id, { ...broker, leaderCount: 0, replicaCount: 0 }]),
    );
    const topics = [...image.topics.values()].filter(({ name }) => isVisible(name));
    for (const topic of topics) {
      for (const state of topic.partitions) {
        for (const id of holdersOf(topic, state)) {
          const broker = brokers.get(id);
          if (broker === undefined) continue;
          broker.replicaCount++;
          if (id === state.leader) broker.leaderCount++;
        }
      }
    }
    const own = topics.filter(({ name }) => !isReservedTopic(name));
    return {
      clusterId: quorum.clusterId ?? '',
      term: quorum.term,
      topicCount: own.length,
      partitionCount: own.reduce((sum, { partitions }) => sum + partitions.length, 0),
      brokers: [...brokers.values()],
    };
  });
}

export function surveyTopics({ cluster: { image } }: Context): Handler {
  return defineHandler(SurveyTopics, screenSurveyTopics, (request, _call, isVisible) => {
    const { skip, limit, includeInternal } = request;
    const part = request.nameContains.toLowerCase();
    const isWanted = ({ name }: TopicState): boolean =>
      name.toLowerCase().includes(part) && (includeInternal || !isReservedTopic(name)) && isVisible(name);
    const topics = [...image.topics.values()].filter(isWanted).sort((a, b) => (a.name < b.name ? -1 : 1));
    return { total: topics.length, topics: topics.slice(skip, skip + limit).map(summarize) };
  });
}

export function surveyPartitions({ cluster: { image } }: Context): Handler {
  return defineHandler(SurveyPartitions, screenSurveyPartitions, (request) => {
    const { skip, limit, onlyTroubled } = request;
    const topic = image.topicNamed(request.topic);
    if (topic === undefined) return errorFields(UNKNOWN_TOPIC);
    const chosen = onlyTroubled
      ? topic.partitions.filter((state) => isOffline(state) || isUnderReplicated(topic, state))
      : topic.partitions;
    return {
      errorCode: ErrorCode.NONE,
      summary: summarize(topic),
      brokers: brokersOf(image),
      total: chosen.length,
      partitions: chosen
        .slice(skip, skip + limit)
        .map((state) => ({ ...state, replicas: holdersOf(topic, state) })),
    };
  });
}

function brokersOf(
  image: Image,
): Omit<ResponseInput<typeof SurveyCluster>['brokers'][number], 'leaderCount' | 'replicaCount'>[] {
  return Array.from(image.brokers.values(), ({ id, isFenced, peerEndpoint, listeners, rack }) => ({
    id,
    isLive: !isFenced,
    peerEndpoint,
    clientEndpoint: listeners[0] ?? peerEndpoint,
    rack,
  })).sort((a, b) => a.id - b.id);
}

function summarize(topic: TopicState): Summary {
  const { name, isLedger, partitions } = topic;
  return {
    name,
    isInternal: isReservedTopic(name),
    isLedger,
    partitionCount: partitions.length,
    replicationFactor: partitions[0]?.replicas.length ?? 0,
    underReplicatedCount: partitions.filter((state) => isUnderReplicated(topic, state)).length,
    offlineCount: partitions.filter(isOffline).length,
  };
}

/** No broker but its owner has anything to do with a partition in ledgers. */
function holdersOf({ isLedger }: TopicState, state: PartitionState): readonly number[] {
  if (!isLedger) return state.replicas;
  return isOffline(state) ? [] : [state.leader];
}

function isOffline({ leader }: PartitionState): boolean {
  return leader === NO_LEADER;
}

function isUnderReplicated({ isLedger }: TopicState, state: PartitionState): boolean {
  return !isLedger && !isOffline(state) && state.isr.length < state.replicas.length;
}
