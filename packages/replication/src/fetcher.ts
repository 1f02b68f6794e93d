import { Condition, type Endpoint, messageOf } from '@lograft/host';
import { type BufferPool, Connection, isConnectionError, type LeasedResponse } from '@lograft/protocol';
import type { ReplicationHost } from './local-copy.ts';
import { PartitionMap } from './partition-map.ts';
import {
  type Answer,
  keyOf,
  type PartitionId,
  ReplicaFetch,
  type Report,
  UNTHROTTLED,
} from './replica-fetch.ts';
import type { ByteRate } from './throttles.ts';

const FIRST_BACKOFF_MS = 10;
/** Fewer in a row are usually a leader that has just died, which the controller reports. */
const FAILURES_BEFORE_WARNING = 8;

export interface FetcherConfig {
  readonly replicaFetchWaitMaxMs: number;
  readonly replicaFetchMaxBytes: number;
  readonly replicaFetchResponseMaxBytes: number;
  readonly replicaFetchBackoffMs: number;
  readonly replicaSocketTimeoutMs: number;
  readonly brokerSessionTimeoutMs: number;
}

/** One partition, as its fetcher sees it. */
interface Fetching {
  readonly id: PartitionId;
  report(): void;
  onAnswer(answer: Answer): Promise<void>;
}

/** Fetches all the partitions that one run of one other broker leads, over one connection. */
export class Fetcher {
  private readonly followers = new PartitionMap<Fetching>();
  private readonly moved = new Map<Fetching, Report>();
  private readonly forgotten = new Map<string, PartitionId>();
  private readonly closing: Condition;
  private connection: Connection | undefined;
  /** A second request in flight, behind the one being awaited. */
  private next: Promise<LeasedResponse<typeof ReplicaFetch>> | undefined;
  private isReceiving = false;
  private isSendScheduled = false;
  private sessionId = 0;
  private failureCount = 0;
  private isClosed = false;

  constructor(
    private readonly host: ReplicationHost,
    private readonly config: FetcherConfig,
    private readonly pool: BufferPool,
    private readonly self: {
      readonly brokerId: number;
      readonly brokerEpoch: number;
      readonly rate: ByteRate;
      nextSessionId(): number;
    },
    private readonly leader: { readonly id: number; readonly peerEndpoint: Endpoint },
  ) {
    this.closing = new Condition(host.clock);
    this.run().catch(host.fail);
  }

  get isIdle(): boolean {
    return this.followers.size === 0;
  }

  add(follower: Fetching): void {
    this.followers.set(follower.id, follower);
    follower.report();
  }

  remove(follower: Fetching): void {
    const { id } = follower;
    this.followers.delete(id);
    this.moved.delete(follower);
    if (this.connection !== undefined) this.forgotten.set(keyOf(id), id);
  }

  report(follower: Fetching, position: Report): void {
    this.moved.set(follower, position);
    if (this.isReceiving || this.isSendScheduled) return;
    this.isSendScheduled = true;
    this.host.clock.endOfTurn(() => {
      this.isSendScheduled = false;
      this.sendNews();
    });
  }

  close(): void {
    this.isClosed = true;
    this.closing.close();
    this.connection?.close();
  }

  private async run(): Promise<void> {
    const { host, config, leader } = this;
    const options = {
      clientId: `broker-${this.self.brokerId}`,
      connectTimeoutMs: config.brokerSessionTimeoutMs,
      pool: this.pool,
      maxResponseBytes: 2 ** 31 - 1,
    };
    while (!this.isClosed) {
      try {
        this.connection = await Connection.open(host, leader.peerEndpoint, options);
        await this.fetchOver(this.connection);
      } catch (error) {
        if (!isConnectionError(error)) throw error;
        this.failureCount += 1;
        const level = this.failureCount === FAILURES_BEFORE_WARNING && !this.isClosed ? 'warn' : 'debug';
        host.logger[level]({}, `Cannot replicate from broker ${leader.id}: ${messageOf(error)}`);
      }
      this.connection?.close();
      this.connection = undefined;
      await this.closing.until(
        () => false,
        Math.min(config.replicaFetchBackoffMs, FIRST_BACKOFF_MS * 2 ** this.failureCount),
      );
    }
  }

  private async fetchOver(connection: Connection): Promise<void> {
    // The leader knows nothing of a new connection.
    this.sessionId = this.self.nextSessionId();
    this.next = undefined;
    this.moved.clear();
    this.forgotten.clear();
    for (const follower of this.followers.values()) follower.report();

    while (!this.isClosed) {
      const oldest = this.next ?? this.send(connection);
      this.next = undefined;
      this.isReceiving = false;
      this.sendNews();
      const { response, frame } = await oldest;
      this.isReceiving = true;
      this.self.rate.spend(response.throttledBytes);
      await Promise.all(response.answers.map((answer) => this.deliver(answer)));
      frame.release();
      this.failureCount = 0;
    }
  }

  private deliver(answer: Answer): Promise<void> {
    return this.followers.get(answer)?.onAnswer(answer) ?? Promise.resolve();
  }

  /** A request that is waiting for records does not delay news: the next one ends its wait. */
  private sendNews(): void {
    if (this.connection === undefined || this.isReceiving || this.moved.size === 0 || this.next !== undefined)
      return;
    this.next = this.send(this.connection);
    // If the connection fails, the request before this one says so.
    this.next.catch(() => {});
  }

  private send(connection: Connection): Promise<LeasedResponse<typeof ReplicaFetch>> {
    const { config, self } = this;
    const request = {
      brokerId: self.brokerId,
      brokerEpoch: self.brokerEpoch,
      sessionId: this.sessionId,
      maxWaitMs: config.replicaFetchWaitMaxMs,
      maxBytes: config.replicaFetchResponseMaxBytes,
      partitionMaxBytes: config.replicaFetchMaxBytes,
      throttledMaxBytes: Math.min(self.rate.availableBytes(), UNTHROTTLED),
      positions: [...this.moved.values()],
      forgotten: [...this.forgotten.values()],
    };
    this.moved.clear();
    this.forgotten.clear();
    return connection.requestLeased(ReplicaFetch, 0, request, config.replicaSocketTimeoutMs);
  }
}
