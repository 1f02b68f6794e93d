import {
  ConfigResourceType,
  CreateTopics,
  DeleteTopics,
  DescribeCluster,
  DescribeConfigs,
  ErrorCode,
  type RequestInput,
} from '@lograft/protocol';
import { accepted, ClientError, FinalError, ignoreClientError } from '../client-error.ts';
import type { Broker } from '../cluster/broker.ts';
import { Cluster } from '../cluster/cluster.ts';
import { listOffsets, type LogEnd } from '../cluster/list-offsets.ts';
import {
  describeTopic,
  groupBy,
  partitionLabel,
  type TopicDescription,
  topicLabel,
} from '../cluster/topic.ts';
import { type ClientHost, type ClientOptions, clientSettings, integer, invalidArgument } from '../options.ts';
import { replicaPositions } from './replica-positions.ts';
import {
  type ClusterDescription,
  CONFIG_SOURCES,
  type CreatedTopic,
  type NewTopic,
  type PartitionOffset,
  type ReplicaPositions,
  type TopicConfig,
} from './types.ts';

const BROKERS_DEFAULT = -1;
const PROPAGATION_MS = 2000;

/** Each call connects if it must, and retries until `timeoutMs`. An unknown topic fails at once. */
export class Admin {
  private readonly cluster: Cluster;

  constructor(host: ClientHost, options: ClientOptions) {
    this.cluster = new Cluster(host, clientSettings(options));
  }

  /** If an answer is lost, the retry may find the topic that the first attempt made: TOPIC_ALREADY_EXISTS. */
  async createTopic(topic: NewTopic): Promise<CreatedTopic> {
    const subject = topicLabel(topic.name);
    const request = { topics: [creatable(topic)], timeoutMs: this.brokerTimeoutMs };
    const { topicId, numPartitions, replicationFactor } = await this.call(`create ${subject}`, async () => {
      const { topics } = await (await this.controller()).request(CreateTopics, request);
      return accepted(topics[0], subject);
    });
    // Brokers hear of a topic a moment after it is made, and the caller's next call may well be about it.
    await this.cluster.retries
      .run(`find ${subject}`, PROPAGATION_MS, () => this.freshTopic(topic.name))
      .catch(ignoreClientError);
    return { name: topic.name, id: topicId, partitions: numPartitions, replicationFactor };
  }

  async deleteTopic(name: string): Promise<void> {
    const request = { topics: [{ name }], topicNames: [name], timeoutMs: this.brokerTimeoutMs };
    await this.call(`delete ${topicLabel(name)}`, async () => {
      const { responses } = await (await this.controller()).request(DeleteTopics, request);
      accepted(responses[0], topicLabel(name));
    });
  }

  /** Sorted, with the internal topics. */
  async listTopics(): Promise<string[]> {
    return (await this.describeTopics()).map(({ name }) => name);
  }

  /** The named topics in the order given, or all of them sorted by name. */
  describeTopics(names?: readonly string[]): Promise<TopicDescription[]> {
    return this.call('describe topics', async () => {
      const { topics } = await this.cluster.metadata(names ?? null);
      const byName = new Map(topics.map((topic) => [topic.name ?? '', topic]));
      return (names ?? [...byName.keys()].sort()).map((name) =>
        describeTopic(accepted(byName.get(name), topicLabel(name))),
      );
    });
  }

  /** Every setting of a topic, with the defaults, in the broker's order. */
  describeTopicConfigs(topic: string): Promise<TopicConfig[]> {
    const resources = [
      { resourceType: ConfigResourceType.TOPIC, resourceName: topic, configurationKeys: null },
    ];
    return this.call(`describe the settings of ${topicLabel(topic)}`, async () => {
      const { results } = await this.cluster.askAny(DescribeConfigs, { resources });
      return accepted(results[0], topicLabel(topic)).configs.map(({ name, value, configSource }) => ({
        name,
        value,
        source: CONFIG_SOURCES[configSource] ?? 'UNKNOWN',
      }));
    });
  }

  describeCluster({ includeFencedBrokers = false } = {}): Promise<ClusterDescription> {
    const request = { includeClusterAuthorizedOperations: false, includeFencedBrokers };
    return this.call('describe the cluster', async () => {
      const response = await this.cluster.askAny(DescribeCluster, request, {
        min: includeFencedBrokers ? 2 : 0,
      });
      const brokers = accepted(response, 'the cluster').brokers.map(
        ({ brokerId, host, port, rack, isFenced }) => ({
          id: brokerId,
          host,
          port,
          rack: rack ?? undefined,
          isFenced,
        }),
      );
      return { clusterId: response.clusterId, brokers: brokers.sort((a, b) => a.id - b.id) };
    });
  }

  /** One end of each of a topic's partitions. It waits for those that have no leader. */
  listOffsets(topic: string, end: LogEnd): Promise<PartitionOffset[]> {
    return this.call(`list the offsets of ${topicLabel(topic)}`, async () => {
      const { partitions } = await this.freshTopic(topic);
      const places = await Promise.all(
        partitions.map(async ({ partition }) => ({
          topic,
          partition,
          leader: await this.cluster.leaderOf({ topic, partition }),
        })),
      );
      const offsets = await Promise.all(
        Array.from(
          groupBy(places, ({ leader }) => leader),
          async ([leader, led]) => {
            const answers = await listOffsets(this.cluster.broker(leader), led, end);
            return led.map((place) => {
              const answer = answers.for(place);
              // The topic exists, so a leader that does not know it has yet to hear of it.
              if (answer?.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) {
                throw new ClientError(
                  'LEADER_NOT_AVAILABLE',
                  `Broker ${leader} does not yet lead ${partitionLabel(place)}.`,
                );
              }
              return { partition: place.partition, offset: accepted(answer, partitionLabel(place)).offset };
            });
          },
        ),
      );
      return offsets.flat().sort((a, b) => a.partition - b.partition);
    });
  }

  /** Asks each replica for its own log end, and each leader for its high watermark. It waits for none. */
  async describeReplicas(topic: string): Promise<ReplicaPositions[]> {
    return replicaPositions(
      this.cluster,
      await this.call(`describe ${topicLabel(topic)}`, () => this.freshTopic(topic)),
    );
  }

  /** Calls in progress fail with CLIENT_CLOSED. */
  async close(): Promise<void> {
    this.cluster.close();
  }

  /** Short enough that the broker's own account of a delay arrives before we stop listening. */
  private get brokerTimeoutMs(): number {
    const { requestTimeoutMs, timeoutMs } = this.cluster.settings;
    return Math.ceil(0.8 * Math.min(requestTimeoutMs, timeoutMs));
  }

  private call<Result>(action: string, attempt: () => Promise<Result>): Promise<Result> {
    return this.cluster.retries.run(action, this.cluster.settings.timeoutMs, () =>
      attempt().catch((error: unknown) => {
        const isUnknownTopic = error instanceof ClientError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION';
        throw isUnknownTopic ? new FinalError(error.code, error.message) : error;
      }),
    );
  }

  /** The broker that the cluster names for changes. It forwards them. */
  private async controller(): Promise<Broker> {
    return this.cluster.broker((await this.cluster.metadata([])).controllerId);
  }

  private freshTopic(name: string): Promise<TopicDescription> {
    this.cluster.doubt(name);
    return this.cluster.topic(name);
  }
}

/** Checks only what the wire needs. The broker judges the rest, and says why. */
function creatable(topic: NewTopic): RequestInput<typeof CreateTopics>['topics'][number] {
  const { name, partitions, replicationFactor, assignment, configs = {} } = topic;
  if (assignment !== undefined && (partitions !== undefined || replicationFactor !== undefined)) {
    throw invalidArgument('A topic takes an assignment, or partitions and replicationFactor, but not both.');
  }
  if (assignment?.length === 0) throw invalidArgument('An assignment must have at least one partition.');
  return {
    name,
    numPartitions: partitions === undefined ? BROKERS_DEFAULT : integer('partitions', partitions, 1),
    replicationFactor:
      replicationFactor === undefined
        ? BROKERS_DEFAULT
        : integer('replicationFactor', replicationFactor, 1, 2 ** 15 - 1),
    assignments: (assignment ?? []).map((brokerIds, partitionIndex) => ({
      partitionIndex,
      brokerIds: brokerIds.map((id) => integer('A broker id', id, 0)),
    })),
    configs: Object.entries(configs).map(([key, value]) => ({ name: key, value })),
  };
}
