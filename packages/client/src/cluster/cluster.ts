import { type Endpoint, formatEndpoint } from '@lograft/host';
import { type Api, Metadata, type RequestInput, type ResponseOf, type VersionRange } from '@lograft/protocol';
import { accepted, ClientError, closedError, ignoreClientError, isRetriable } from '../client-error.ts';
import type { ClientHost, ClientSettings } from '../options.ts';
import { Broker } from './broker.ts';
import { Retries } from './retries.ts';
import {
  describeTopic,
  newestOf,
  partitionLabel,
  type TopicDescription,
  topicLabel,
  type TopicPartition,
} from './topic.ts';

/** How long new partitions and leaders can go unnoticed while nothing fails. */
const MAX_METADATA_AGE_MS = 300_000;
/** A broker cut off from its controller answers, but with old leaders. While in doubt, we move on this often. */
const DOUBTED_GUIDE_MS = 2000;

interface KnownTopic {
  readonly description: TopicDescription;
  staleAtMs: number;
}

/**
 * One client's view of the cluster, and its connections. Questions that any broker can answer go to one, the
 * guide, on a connection of their own, so that they never wait behind a long poll or a slow replica.
 */
export class Cluster {
  readonly retries: Retries;
  private readonly brokers = new Map<number, Broker>();
  private readonly topics = new Map<string, KnownTopic>();
  private readonly refreshes = new Map<string, Promise<TopicDescription>>();
  private guide: { readonly broker: Broker; readonly sinceMs: number } | undefined;
  private guideCount = 0;
  private bootstrapping: Promise<unknown> | undefined;
  private isCheckingBrokers = false;
  private isClosed = false;

  constructor(
    readonly host: ClientHost,
    readonly settings: ClientSettings,
    private readonly createsTopics = false,
  ) {
    this.retries = new Retries(host);
  }

  /** One attempt, once any bootstrap server has answered. */
  async askAny<A extends Api>(
    api: A,
    body: RequestInput<A>,
    versions?: Partial<VersionRange>,
  ): Promise<ResponseOf<A>> {
    await (this.bootstrapping ??= this.bootstrap());
    return this.askGuide(api, body, versions);
  }

  /** Null asks for every topic. */
  async metadata(topics: readonly string[] | null): Promise<ResponseOf<typeof Metadata>> {
    const body = {
      topics: topics?.map((name) => ({ name })) ?? null,
      allowAutoTopicCreation: this.createsTopics,
    };
    // Before version 4 a question about a topic may create it.
    const response = accepted(await this.askAny(Metadata, body, { min: 4 }), 'its metadata');
    this.learnBrokers(response.brokers);
    return response;
  }

  /** The last that was heard of a topic, however long ago. */
  lastKnown(topic: string): TopicDescription | undefined {
    return this.topics.get(topic)?.description;
  }

  async topic(name: string): Promise<TopicDescription> {
    const known = this.topics.get(name);
    if (known !== undefined && this.host.clock.monotonicMs() < known.staleAtMs) return known.description;
    const refresh = this.refreshes.get(name) ?? this.refresh(name).finally(() => this.refreshes.delete(name));
    this.refreshes.set(name, refresh);
    return refresh;
  }

  /** Makes the next question about the topic go to a broker. */
  doubt(topic: string): void {
    const known = this.topics.get(topic);
    if (known !== undefined) known.staleAtMs = -Infinity;
  }

  async leaderOf(place: TopicPartition): Promise<number> {
    const { topic, partition } = place;
    if (this.lastKnown(topic)?.partitions[partition] === undefined) this.doubt(topic);
    const { partitions } = await this.topic(topic);
    if (partition >= partitions.length) {
      const count = `its partitions are 0 to ${partitions.length - 1}`;
      throw new ClientError('UNKNOWN_PARTITION', `There is no ${partitionLabel(place)}: ${count}.`);
    }
    const leader = partitions[partition]?.leader;
    if (leader !== undefined) return leader;
    this.doubt(topic);
    throw new ClientError('LEADER_NOT_AVAILABLE', `There is no leader for ${partitionLabel(place)}.`);
  }

  broker(id: number): Broker {
    if (this.isClosed) throw closedError();
    const broker = this.brokers.get(id);
    if (broker === undefined) throw new ClientError('BROKER_NOT_AVAILABLE', `Broker ${id} is not available.`);
    return broker;
  }

  close(): void {
    this.isClosed = true;
    this.retries.close();
    this.dropGuide();
    for (const broker of this.brokers.values()) broker.close();
  }

  private async bootstrap(): Promise<void> {
    try {
      await this.retries.run('reach the cluster', this.settings.bootstrapTimeoutMs, () =>
        this.askGuide(Metadata, { topics: [] }, { min: 4 }),
      );
    } catch (error) {
      this.bootstrapping = undefined;
      this.dropGuide();
      throw error;
    }
  }

  private async askGuide<A extends Api>(
    api: A,
    body: RequestInput<A>,
    versions?: Partial<VersionRange>,
  ): Promise<ResponseOf<A>> {
    if (this.isClosed) throw closedError();
    const guide = (this.guide ??= { broker: this.nextGuide(), sinceMs: this.host.clock.monotonicMs() });
    try {
      return await guide.broker.request(api, body, { timeoutMs: guide.broker.promptTimeoutMs, versions });
    } catch (error) {
      if (this.guide === guide && isRetriable(error)) this.dropGuide();
      throw error;
    }
  }

  /** Takes turns. The bootstrap servers stay in the round, since every broker may have moved. */
  private nextGuide(): Broker {
    const known = Array.from(this.brokers.values(), ({ endpoint }) => endpoint);
    const candidates = [...this.settings.bootstrapServers, ...known];
    return new Broker(
      this.host,
      candidates[this.guideCount++ % candidates.length] as Endpoint,
      this.settings,
    );
  }

  private dropGuide(): void {
    this.guide?.broker.close();
    this.guide = undefined;
  }

  private async refresh(name: string): Promise<TopicDescription> {
    const { clock } = this.host;
    const isGuideOld =
      this.guide !== undefined && clock.monotonicMs() - this.guide.sinceMs > DOUBTED_GUIDE_MS;
    if (isGuideOld && this.topics.get(name)?.staleAtMs === -Infinity) this.dropGuide();
    const { topics } = await this.metadata([name]);
    const heard = describeTopic(
      accepted(
        topics.find((topic) => topic.name === name),
        topicLabel(name),
      ),
    );
    if (heard.partitions.length === 0) {
      throw new ClientError('LEADER_NOT_AVAILABLE', `There are no partitions yet in ${topicLabel(name)}.`);
    }
    const description = newestOf(this.lastKnown(name), heard);
    this.topics.set(name, { description, staleAtMs: clock.monotonicMs() + MAX_METADATA_AGE_MS });
    return description;
  }

  /** The cluster fences a silent broker long before a request to it times out. */
  private checkBrokers(): void {
    if (this.isCheckingBrokers || this.isClosed) return;
    this.isCheckingBrokers = true;
    this.metadata([])
      .catch(ignoreClientError)
      .finally(() => (this.isCheckingBrokers = false))
      .catch(this.host.fail);
  }

  private learnBrokers(listed: ResponseOf<typeof Metadata>['brokers']): void {
    const endpoints = new Map(listed.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    // Closing a fenced broker's connection also frees the requests that wait on it in vain.
    for (const [id, broker] of this.brokers) {
      const endpoint = endpoints.get(id);
      if (endpoint !== undefined && formatEndpoint(endpoint) === formatEndpoint(broker.endpoint)) continue;
      broker.close();
      this.brokers.delete(id);
    }
    const observer = {
      onSlow: () => this.checkBrokers(),
      // With acks=0, a closed connection is the only word of a new leader.
      onLost: () => this.topics.forEach((_known, name) => this.doubt(name)),
    };
    for (const [id, endpoint] of endpoints) {
      if (this.brokers.has(id) || endpoint.port < 1 || endpoint.port > 65_535) continue;
      this.brokers.set(id, new Broker(this.host, endpoint, this.settings, observer));
    }
  }
}
