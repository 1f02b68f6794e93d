import type { Endpoint } from '@lograft/host';
import { type Api, Metadata, type RequestInput, type ResponseOf, type VersionRange } from '@lograft/protocol';
import {
  accepted,
  asClientError,
  ClientError,
  closedError,
  ignoreClientError,
  isRetriable,
} from '../client-error.ts';
import type { EventDetails } from '../events.ts';
import type { ClientHost, ClientSettings } from '../options.ts';
import { Broker } from './broker.ts';
import { Coordinator } from './coordinator.ts';
import { Dialer } from './dialer.ts';
import { Retries } from './retries.ts';
import {
  describeTopic,
  newestOf,
  partitionLabel,
  type TopicDescription,
  topicLabel,
  type TopicPartition,
} from './topic.ts';

/** A broker cut off from its controller answers, but with old leaders. While in doubt, we move on this often. */
const DOUBTED_GUIDE_MS = 2000;

interface Guide {
  readonly broker: Broker;
  readonly sinceMs: number;
}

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
  /** Resolves with the reason: CLIENT_CLOSED, PRODUCER_FENCED, or INTERNAL_ERROR after a bug. Whatever waits must end then. */
  readonly closed: Promise<ClientError>;
  private readonly dialer: Dialer;
  private readonly brokers = new Map<number, Broker>();
  private readonly coordinators = {
    requests: new Map<number, Broker>(),
    rebalances: new Map<number, Broker>(),
    transactions: new Map<number, Broker>(),
  };
  private readonly brokerMaps = [this.brokers, ...Object.values(this.coordinators)];
  private readonly topics = new Map<string, KnownTopic>();
  private readonly refreshes = new Map<string, Promise<TopicDescription>>();
  private guide: Guide | undefined;
  private guideCount = 0;
  private bootstrapping: Promise<unknown> | undefined;
  private isCheckingBrokers = false;
  private closeReason: ClientError | undefined;
  private announceClose: (reason: ClientError) => void = () => {};
  private readonly detach: (() => void) | undefined;

  constructor(
    readonly host: ClientHost,
    readonly settings: ClientSettings,
    private readonly createsTopics = false,
  ) {
    this.dialer = new Dialer(host, settings);
    this.retries = new Retries(host, (action, error) => this.publish({ type: 'retry', action, error }));
    this.closed = new Promise((resolve) => (this.announceClose = resolve));
    this.detach = host.attach?.((error) => this.close(asClientError(error)));
  }

  publish(event: EventDetails): void {
    this.host.publish?.({ ...event, clientId: this.settings.clientId });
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

  /** What is known of a topic, unless it is in doubt or older than `metadataMaxAgeMs`. */
  trusted(topic: string): TopicDescription | undefined {
    const known = this.topics.get(topic);
    return known && this.host.clock.monotonicMs() < known.staleAtMs ? known.description : undefined;
  }

  /** Asks a broker, once, unless what is known can be trusted. */
  async topic(name: string): Promise<TopicDescription> {
    const trusted = this.trusted(name);
    if (trusted !== undefined) return trusted;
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
    if (this.closeReason !== undefined) throw this.closeReason;
    const broker = this.brokers.get(id);
    if (broker === undefined) throw new ClientError('BROKER_NOT_AVAILABLE', `Broker ${id} is not available.`);
    return broker;
  }

  /**
   * It remembers where it found the coordinator, so keep it. It needs no closing. Each purpose has its own
   * connection, since a JoinGroup may wait for minutes while heartbeats and commits go on.
   */
  coordinator(key: string, purpose: 'requests' | 'rebalances' | 'transactions' = 'requests'): Coordinator {
    const brokers = this.coordinators[purpose];
    const kind = purpose === 'transactions' ? 'transactional id' : 'group';
    return new Coordinator(this, kind, key, (id, endpoint) => this.coordinatorAt(brokers, id, endpoint));
  }

  close(reason = closedError()): void {
    if (this.closeReason !== undefined) return;
    this.closeReason = reason;
    this.retries.close(reason);
    this.dialer.close();
    this.dropGuide();
    for (const brokers of this.brokerMaps) for (const broker of brokers.values()) broker.close();
    this.detach?.();
    this.announceClose(reason);
  }

  private coordinatorAt(brokers: Map<number, Broker>, id: number, endpoint: Endpoint): Broker {
    if (this.closeReason !== undefined) throw this.closeReason;
    const known = brokers.get(id);
    if (known !== undefined && isAt(known, endpoint)) return known;
    known?.close();
    const observer = { onSlow: () => this.checkBrokers(), onLost: () => {} };
    const broker = new Broker(this.dialer, endpoint, observer);
    brokers.set(id, broker);
    return broker;
  }

  private async bootstrap(): Promise<void> {
    try {
      await this.retries.run('reach the cluster', this.settings.bootstrapTimeoutMs, () => this.greet());
    } catch (error) {
      this.bootstrapping = undefined;
      this.dropGuide();
      throw error;
    }
  }

  /** Only here is a hang-up looked into: once the cluster has answered, the client's protocol is known to be right. */
  private async greet(): Promise<void> {
    const { endpoint } = this.currentGuide().broker;
    await this.askGuide(Metadata, { topics: [] }, { min: 4 }).catch(async (error: unknown) => {
      throw (isRetriable(error) ? await this.dialer.diagnose(endpoint, error) : undefined) ?? error;
    });
  }

  private currentGuide(): Guide {
    if (this.closeReason !== undefined) throw this.closeReason;
    return (this.guide ??= { broker: this.nextGuide(), sinceMs: this.host.clock.monotonicMs() });
  }

  private async askGuide<A extends Api>(
    api: A,
    body: RequestInput<A>,
    versions?: Partial<VersionRange>,
  ): Promise<ResponseOf<A>> {
    const guide = this.currentGuide();
    try {
      return await guide.broker.request(api, body, { timeoutMs: guide.broker.promptTimeoutMs, versions });
    } catch (error) {
      // One broker that refuses our certificate or login must not fail the calls that others can answer.
      if (this.guide === guide && (isRetriable(error) || !guide.broker.isConnected)) this.dropGuide();
      throw error;
    }
  }

  /** Takes turns. The bootstrap servers stay in the round, since every broker may have moved. */
  private nextGuide(): Broker {
    const known = Array.from(this.brokers.values(), ({ endpoint }) => endpoint);
    const candidates = [...this.settings.bootstrapServers, ...known];
    return new Broker(this.dialer, candidates[this.guideCount++ % candidates.length] as Endpoint);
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
    this.topics.set(name, { description, staleAtMs: clock.monotonicMs() + this.settings.metadataMaxAgeMs });
    return description;
  }

  /** The cluster fences a silent broker long before a request to it times out. */
  private checkBrokers(): void {
    if (this.isCheckingBrokers || this.closeReason !== undefined) return;
    this.isCheckingBrokers = true;
    this.metadata([])
      .catch(ignoreClientError)
      .finally(() => (this.isCheckingBrokers = false))
      .catch(this.host.fail);
  }

  private learnBrokers(listed: ResponseOf<typeof Metadata>['brokers']): void {
    const endpoints = new Map(listed.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    // Closing a fenced broker's connection also frees the requests that wait on it in vain.
    for (const brokers of this.brokerMaps) {
      for (const [id, broker] of brokers) {
        if (isAt(broker, endpoints.get(id))) continue;
        broker.close();
        brokers.delete(id);
      }
    }
    const observer = {
      onSlow: () => this.checkBrokers(),
      // With acks=0, a closed connection is the only word of a new leader.
      onLost: () => this.topics.forEach((_known, name) => this.doubt(name)),
    };
    for (const [id, endpoint] of endpoints) {
      if (this.brokers.has(id) || endpoint.port < 1 || endpoint.port > 65_535) continue;
      this.brokers.set(id, new Broker(this.dialer, endpoint, observer));
    }
  }
}

function isAt(broker: Broker, endpoint: Endpoint | undefined): boolean {
  return broker.endpoint.host === endpoint?.host && broker.endpoint.port === endpoint.port;
}
