// Sets up and observes a cluster by raw requests, so that it works on Apache Kafka too.
import {
  CreateTopics,
  DescribeQuorum,
  errorName,
  ListOffsets,
  Metadata,
  METADATA_TOPIC,
  OffsetQuery,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';
import type { ClusterNode, Settings } from './cluster-node.ts';
import type { Cluster } from './cluster.ts';
import { ask } from './raw-connection.ts';
import { waitFor } from './wait.ts';

export interface TopicShape {
  partitions?: number;
  replicationFactor?: number;
  /** Each partition's replicas, instead of the two counts. */
  assignment?: number[][];
  configs?: Settings;
}

type TopicMetadata = ResponseOf<typeof Metadata>['topics'][number];
type PartitionMetadata = TopicMetadata['partitions'][number];

export function only<Item>(items: readonly Item[]): Item {
  const [item] = items;
  if (item === undefined || items.length > 1) throw new Error(`Got ${items.length} items, not 1.`);
  return item;
}

export function newTopic(
  name: string,
  shape: TopicShape,
): RequestInput<typeof CreateTopics>['topics'][number] {
  const { partitions = -1, replicationFactor = -1, assignment = [], configs = {} } = shape;
  return {
    name,
    numPartitions: partitions,
    replicationFactor,
    assignments: assignment.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds })),
    configs: Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) })),
  };
}

/** Creates a topic, and waits until it can be used through any broker. */
export async function createTopic(
  cluster: Cluster,
  name: string,
  shape: TopicShape,
): Promise<PartitionMetadata[]> {
  const request = { topics: [newTopic(name, shape)] };
  const { topics } = await ask(anyBroker(cluster), CreateTopics, 7, request);
  const { errorCode, errorMessage } = only(topics);
  if (errorCode !== 0) throw new Error(`${name}: ${errorName(errorCode)}: ${errorMessage}`);
  return waitForTopic(cluster, name);
}

/** What one broker knows of a topic, with the partitions in order. */
export async function describeTopic(broker: ClusterNode, name: string): Promise<TopicMetadata> {
  const request = { topics: [{ name }], allowAutoTopicCreation: false };
  const topic = only((await ask(broker, Metadata, 12, request)).topics);
  topic.partitions.sort((a, b) => a.partitionIndex - b.partitionIndex);
  return topic;
}

/** Waits until every running broker knows the topic and each leader serves it. */
export async function waitForTopic(cluster: Cluster, name: string): Promise<PartitionMetadata[]> {
  const partitions = await waitForPartitions(cluster, name, 'a leader', (p) => p.leaderId !== -1);
  for (const { leaderId, partitionIndex } of partitions) {
    const partition = { partitionIndex, timestamp: OffsetQuery.EARLIEST };
    const request = { replicaId: -1, topics: [{ name, partitions: [partition] }] };
    await waitFor(
      `broker ${leaderId} to serve ${name}-${partitionIndex}`,
      () => ask(cluster.node(leaderId), ListOffsets, 7, request),
      { until: ({ topics }) => only(only(topics).partitions).errorCode === 0 },
    );
  }
  return partitions;
}

/** Waits until every partition is led by one of `brokerIds`, and has exactly them in sync. */
export function waitForIsr(
  cluster: Cluster,
  name: string,
  brokerIds: readonly number[],
): Promise<PartitionMetadata[]> {
  return waitForPartitions(
    cluster,
    name,
    `the ISR ${brokerIds.join()}`,
    ({ leaderId, isrNodes }) =>
      brokerIds.includes(leaderId) &&
      isrNodes.length === brokerIds.length &&
      brokerIds.every((id) => isrNodes.includes(id)),
  );
}

/** Waits until every running broker says that every partition `fits`. */
export async function waitForPartitions(
  cluster: Cluster,
  name: string,
  what: string,
  fits: (partition: PartitionMetadata) => boolean,
): Promise<PartitionMetadata[]> {
  const brokers = cluster.brokers.filter(({ running }) => running);
  const views = await waitFor(
    `each partition of ${name} to have ${what}`,
    () => Promise.all(brokers.map((broker) => describeTopic(broker, name))),
    { until: (all) => all.every((view) => view.errorCode === 0 && view.partitions.every(fits)) },
  );
  return only(views.slice(0, 1)).partitions;
}

/** The Raft leader. The controller id in Metadata is merely some live broker. */
export async function activeControllerId(cluster: Cluster): Promise<number> {
  return (await describeQuorum(cluster)).leaderId;
}

/** Waits until Raft has a leader that is running. */
export async function describeQuorum(cluster: Cluster): Promise<{ leaderId: number; term: number }> {
  const request = { topics: [{ topicName: METADATA_TOPIC, partitions: [{ partitionIndex: 0 }] }] };
  const quorum = await waitFor(
    'a controller',
    async () => {
      const { topics } = await ask(anyBroker(cluster), DescribeQuorum, 2, request);
      return only(only(topics).partitions);
    },
    { until: ({ errorCode, leaderId }) => errorCode === 0 && cluster.node(leaderId).running },
  );
  return { leaderId: quorum.leaderId, term: quorum.leaderEpoch };
}

export function anyBroker(cluster: Cluster): ClusterNode {
  const broker = cluster.brokers.find(({ running }) => running);
  if (broker === undefined) throw new Error('No broker is running.');
  return broker;
}
