import { BufferPool, InitProducerId } from '@lograft/protocol';
import { accepted, ignoreClientError } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { TopicDescription } from '../cluster/topic.ts';
import { Outstanding } from './outstanding.ts';
import { ProduceRequests, type TransactionalWrites } from './produce-requests.ts';
import type { ProducerSettings } from './producer-options.ts';
import { type Identities, identityIn, type ProducerIdentity } from './sequence.ts';

/** What the topics and partitions of one producer share. */
export class Sender implements Identities {
  readonly outstanding: Outstanding;
  readonly pool: BufferPool;
  /** Of the transaction that is open, or was last. */
  transaction: TransactionalWrites | undefined;
  private readonly requestsByBroker = new Map<number, ProduceRequests>();
  private readonly refreshing = new Set<string>();
  private sharedIdentity: Promise<ProducerIdentity> | undefined;

  constructor(
    readonly cluster: Cluster,
    readonly settings: ProducerSettings,
  ) {
    this.outstanding = new Outstanding(settings);
    this.pool = new BufferPool(settings.maxBufferedBytes / 2);
  }

  to(brokerId: number): ProduceRequests {
    const requests = this.requestsByBroker.get(brokerId) ?? new ProduceRequests(this.cluster, brokerId, this);
    this.requestsByBroker.set(brokerId, requests);
    return requests;
  }

  /** Resolves when no broker owes an answer, even for batches that were given up. */
  async answered(): Promise<void> {
    for (const requests of this.requestsByBroker.values()) await requests.answered();
  }

  /** Old news serves while it is renewed, since a broker that no longer leads says so. */
  routesOf(topic: string): TopicDescription | undefined {
    const { cluster } = this;
    const trusted = cluster.trusted(topic);
    if (trusted !== undefined) return trusted;
    // With acks=0 it cannot say so: it drops the records.
    if (this.settings.acks === 0) return undefined;
    if (!this.refreshing.has(topic)) this.refresh(topic).catch(cluster.host.fail);
    return cluster.lastKnown(topic);
  }

  identity(): Promise<ProducerIdentity> {
    return (this.sharedIdentity ??= this.newIdentity().catch((error: unknown) => {
      this.sharedIdentity = undefined;
      throw error;
    }));
  }

  async newIdentity(): Promise<ProducerIdentity> {
    const response = await this.cluster.askAny(InitProducerId, {
      transactionalId: null,
      transactionTimeoutMs: 0,
    });
    return identityIn(accepted(response, 'a producer id'));
  }

  private async refresh(topic: string): Promise<void> {
    this.refreshing.add(topic);
    const description = await this.cluster.topic(topic).catch(ignoreClientError);
    if (description === undefined) await this.cluster.retries.backOff(Infinity);
    this.refreshing.delete(topic);
  }
}
