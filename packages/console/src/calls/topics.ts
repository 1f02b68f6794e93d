import { accepted, type Broker, listOffsets, partitionLabel, topicLabel } from '@lograft/client/parts';
import {
  ConfigResourceType,
  DEBUGGING_REPLICA_ID,
  DescribeConfigs,
  DescribeSegments,
  ErrorCode,
  type ResponseOf,
  SurveyPartitions,
  SurveyTopics,
} from '@lograft/protocol';
import { invariant } from '@lograft/host';
import * as z from 'zod/mini';
import { type CallTable, defineCall, ifKnown, integer, name, pageOf, paging, place, text } from '../call.ts';
import type { Client } from '../client.ts';
import type { PartitionView, TopicSummary } from '../contract.ts';
import { CallError } from '../failure.ts';

type Survey = ResponseOf<typeof SurveyPartitions>;
type OffsetOf = (partition: number) => number | undefined;

/** The source of a setting that was given to the topic itself. */
const DYNAMIC_TOPIC_CONFIG = 1;
const SEGMENTS_PATIENCE_MS = 3000;
const off = z._default(z.boolean(), false);

export const topicCalls: CallTable<'topics' | 'topic' | 'topicConfigs' | 'segments' | 'ledgers'> = {
  topics: defineCall(
    'topics',
    z.strictObject({ ...paging, nameContains: z._default(text, ''), includeInternal: off }),
    async (request, client) => {
      const { topics, total } = await client.ask(SurveyTopics, request, 'the topics');
      return { items: topics.map(summaryOf), total };
    },
  ),

  topic: defineCall(
    'topic',
    z.strictObject({ ...paging, topic: name, onlyTroubled: off }),
    async (request, client) => {
      const survey = await client.ask(SurveyPartitions, request, topicLabel(request.topic));
      invariant(survey.summary !== null, 'a topic that was found is summarized');
      return {
        ...summaryOf(survey.summary),
        brokers: survey.brokers.map(({ id, isLive }) => ({ id, isLive })),
        partitions: { items: await withPositions(client, request.topic, survey), total: survey.total },
      };
    },
  ),

  topicConfigs: defineCall('topicConfigs', z.strictObject({ topic: name }), async ({ topic }, client) => {
    const resources = [
      { resourceType: ConfigResourceType.TOPIC, resourceName: topic, configurationKeys: null },
    ];
    const request = { resources, includeSynonyms: true, includeDocumentation: true };
    const { results } = await client.ask(DescribeConfigs, request, topicLabel(topic));
    return accepted(results[0], topicLabel(topic))
      .configs.map((config) => {
        const isSet = config.configSource === DYNAMIC_TOPIC_CONFIG;
        const inherited = config.synonyms.find(({ source }) => source !== DYNAMIC_TOPIC_CONFIG);
        return {
          name: config.name,
          value: config.value,
          isSet,
          defaultValue: isSet ? (inherited?.value ?? null) : config.value,
          description: config.documentation ?? '',
        };
      })
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }),

  segments: defineCall(
    'segments',
    z.strictObject({ ...paging, ...place, brokerId: integer(0) }),
    async (request, client) => {
      const { topic, brokerId } = request;
      const outline = { topic, skip: 0, limit: 0, onlyTroubled: false };
      const { brokers } = await client.ask(SurveyPartitions, outline, topicLabel(topic));
      const holder = brokers.find(({ id }) => id === brokerId);
      if (holder === undefined)
        throw new CallError(404, 'NOT_FOUND', `The cluster has no broker ${brokerId}.`);
      const ask = (broker: Broker): Promise<ResponseOf<typeof DescribeSegments>> =>
        broker.request(DescribeSegments, request);
      const answer = await client.askPromptly(holder.peerEndpoint, ask, SEGMENTS_PATIENCE_MS);
      if (answer === undefined)
        throw new CallError(503, 'BROKER_NOT_AVAILABLE', `Broker ${brokerId} is not answering.`);
      if (answer.errorCode === ErrorCode.REPLICA_NOT_AVAILABLE)
        throw new CallError(
          404,
          'NOT_FOUND',
          `Broker ${brokerId} has no copy of ${partitionLabel(request)}.`,
        );
      const { segments, total } = accepted(answer, partitionLabel(request));
      return {
        items: segments.map((each) => ({ ...each, maxTimestamp: ifKnown(each.maxTimestamp) })),
        total,
      };
    },
  ),

  ledgers: defineCall('ledgers', z.strictObject({ ...paging, ...place }), async (request, { admin }) => {
    const chain = await admin.describeLedgers({ topic: request.topic, partition: request.partition });
    return pageOf(chain.toReversed(), request);
  }),
};

function summaryOf({
  isLedger,
  ...summary
}: ResponseOf<typeof SurveyTopics>['topics'][number]): TopicSummary {
  return { ...summary, storage: isLedger ? 'ledgers' : 'replicas' };
}

async function withPositions(client: Client, topic: string, survey: Survey): Promise<PartitionView[]> {
  const { partitions, brokers } = survey;
  const askAll = async (
    holds: (partition: Survey['partitions'][number], brokerId: number) => boolean,
    at: 'earliest' | 'latest',
    replicaId?: number,
  ): Promise<Map<number, OffsetOf>> => {
    const asking = brokers.map(async ({ id, peerEndpoint }) => {
      const places = partitions
        .filter((each) => holds(each, id))
        .map(({ index }) => ({ topic, partition: index }));
      const answers =
        places.length === 0
          ? undefined
          : await client.askPromptly(peerEndpoint, (broker) =>
              listOffsets(broker, places, at, { replicaId }),
            );
      const offsetOf: OffsetOf = (partition) => {
        const answer = answers?.for({ topic, partition });
        return answer?.errorCode === ErrorCode.NONE ? answer.offset : undefined;
      };
      return [id, offsetOf] as const;
    });
    return new Map(await Promise.all(asking));
  };
  const leads = ({ leader }: Survey['partitions'][number], id: number): boolean => leader === id;
  const [starts, highWatermarks] = await Promise.all([askAll(leads, 'earliest'), askAll(leads, 'latest')]);
  // Afterwards, so that no replica that is in sync is shown below the high watermark.
  const ends = await askAll(({ replicas }, id) => replicas.includes(id), 'latest', DEBUGGING_REPLICA_ID);
  return partitions.map(({ index, leader, leaderEpoch, replicas, isr }) => ({
    partition: index,
    leader: ifKnown(leader),
    leaderEpoch,
    startOffset: starts.get(leader)?.(index),
    highWatermark: highWatermarks.get(leader)?.(index),
    replicas: replicas.map((brokerId) => ({
      brokerId,
      isInSync: brokerId === leader || isr.includes(brokerId),
      logEndOffset: ends.get(brokerId)?.(index),
    })),
  }));
}
