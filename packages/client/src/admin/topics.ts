import {
  CreatePartitions,
  CreateTopics,
  DeleteTopics,
  DescribeTopicPartitions,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';
import * as z from 'zod/mini';
import { accepted, ClientError, invalidArgument } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { describeTopic, groupBy, type TopicDescription, topicLabel } from '../cluster/topic.ts';
import { checkOptions, listOf, required, rule, text, wholeNumber } from '../option-rules.ts';
import { assignmentRule, checkName } from './arguments.ts';
import type { Calls } from './calls.ts';
import type { CreatedTopic, NewPartitions, NewTopic } from './types.ts';

const BROKERS_DEFAULT = -1;
/** Far more than any cluster has. It stops a broker that would hand out pages for ever. */
const MAX_PAGED_ENTRIES = 5_000_000;

type Page = ResponseOf<typeof DescribeTopicPartitions>;

export async function createTopic(calls: Calls, topic: NewTopic): Promise<CreatedTopic> {
  const request = { topics: [creatable(topic)], timeoutMs: calls.brokerTimeoutMs };
  const subject = topicLabel(topic.name);
  const { topicId, numPartitions, replicationFactor } = await calls.change(
    `create ${subject}`,
    async (controller) => accepted((await controller.request(CreateTopics, request)).topics[0], subject),
  );
  await untilItHas(calls, topic.name, numPartitions);
  return { name: topic.name, id: topicId, partitions: numPartitions, replicationFactor };
}

function creatable(topic: NewTopic): RequestInput<typeof CreateTopics>['topics'][number] {
  checkOptions('createTopic', topic, {
    name: required(text),
    partitions: wholeNumber(1),
    replicationFactor: wholeNumber(1, 2 ** 15 - 1),
    assignment: assignmentRule,
    configs: rule(
      'an object of strings, numbers and booleans',
      z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
    ),
  });
  const { name, partitions, replicationFactor, assignment, configs = {} } = topic;
  if (assignment !== undefined && (partitions !== undefined || replicationFactor !== undefined)) {
    throw invalidArgument('A topic takes an assignment, or partitions and replicationFactor, but not both.');
  }
  return {
    name,
    numPartitions: partitions ?? BROKERS_DEFAULT,
    replicationFactor: replicationFactor ?? BROKERS_DEFAULT,
    assignments: (assignment ?? []).map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds })),
    configs: Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) })),
  };
}

export async function createPartitions(calls: Calls, name: string, wanted: NewPartitions): Promise<void> {
  checkName('topic', name);
  checkOptions('createPartitions', wanted, {
    partitions: required(wholeNumber(1)),
    assignment: assignmentRule,
  });
  const assignments = wanted.assignment?.map((brokerIds) => ({ brokerIds })) ?? null;
  const request = {
    topics: [{ name, count: wanted.partitions, assignments }],
    timeoutMs: calls.brokerTimeoutMs,
  };
  await calls.change(`add partitions to ${topicLabel(name)}`, async (controller) =>
    accepted((await controller.request(CreatePartitions, request)).results[0], topicLabel(name)),
  );
  await untilItHas(calls, name, wanted.partitions);
}

function untilItHas(calls: Calls, topic: string, partitionCount: number): Promise<void> {
  return calls.untilSeen(
    topicLabel(topic),
    async () => (await calls.freshTopic(topic)).partitions.length >= partitionCount,
  );
}

export async function deleteTopic(calls: Calls, name: string): Promise<void> {
  checkName('topic', name);
  const request = { topics: [{ name }], topicNames: [name], timeoutMs: calls.brokerTimeoutMs };
  await calls.change(`delete ${topicLabel(name)}`, async (controller) =>
    accepted((await controller.request(DeleteTopics, request)).responses[0], topicLabel(name)),
  );
}

export async function listTopics(calls: Calls): Promise<string[]> {
  const { topics } = await calls.read('list topics', () => calls.cluster.metadata(null));
  return topics.flatMap(({ name }) => name ?? []).sort();
}

export async function describeTopics(
  calls: Calls,
  names: readonly string[] | undefined,
): Promise<TopicDescription[]> {
  checkOptions('describeTopics', { names }, { names: listOf(text) });
  if (names?.length === 0) return [];
  return calls.read('describe topics', async () => {
    const found = await readPages(calls.cluster, names).catch(async (error: unknown) => {
      if (!(error instanceof ClientError && error.code === 'UNSUPPORTED_VERSION')) throw error;
      const { topics } = await calls.cluster.metadata(names ?? null);
      return topics.map((topic) => ({ errorCode: topic.errorCode, description: describeTopic(topic) }));
    });
    const byName = new Map(found.map((topic) => [topic.description.name, topic]));
    return (names ?? [...byName.keys()].sort()).map(
      (name) => accepted(byName.get(name), topicLabel(name)).description,
    );
  });
}

/** Unlike Metadata, DescribeTopicPartitions shows the eligible replicas. Brokers before Kafka 3.8 lack it. */
async function readPages(
  cluster: Cluster,
  names: readonly string[] | undefined,
): Promise<{ errorCode: number; description: TopicDescription }[]> {
  const topics = (names ?? []).map((name) => ({ name }));
  const pages: Page['topics'][] = [];
  let entryCount = 0;
  let cursor: Page['nextCursor'] = null;
  do {
    const page: Page = await cluster.askAny(DescribeTopicPartitions, { topics, cursor });
    pages.push(page.topics);
    cursor = page.nextCursor;
    entryCount += page.topics.reduce((sum, { partitions }) => sum + 1 + partitions.length, 0);
    if (cursor !== null && (page.topics.length === 0 || entryCount > MAX_PAGED_ENTRIES))
      throw new ClientError('INVALID_RESPONSE', "The broker's list of partitions does not end.");
  } while (cursor !== null);
  return Array.from(groupBy(pages.flat(), ({ name }) => name).values(), (parts) => {
    const last = parts.at(-1) as Page['topics'][number];
    const partitions = parts
      .flatMap((part) => part.partitions)
      .sort((a, b) => a.partitionIndex - b.partitionIndex);
    const description = describeTopic({ ...last, partitions });
    const withEligible = description.partitions.map((partition, index) => ({
      ...partition,
      eligibleReplicas: partitions[index]?.eligibleLeaderReplicas ?? [],
      lastKnownEligibleReplicas: partitions[index]?.lastKnownElr ?? [],
    }));
    return { errorCode: last.errorCode, description: { ...description, partitions: withEligible } };
  });
}
