import { BufferPool, InitProducerId } from '@lograft/protocol';
import { accepted, ClientError, ignoreClientError } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { TopicDescription } from '../cluster/topic.ts';
import { Outstanding } from './outstanding.ts';
import { ProduceRequests } from './produce-requests.ts';
import type { ProducerSettings } from './producer-options.ts';
import type { Identities, ProducerIdentity } from './sequence.ts';

/** What the topics and partitions of one producer share. */
export class Sender implements Identities {
  readonly outstanding: Outstanding;
  readonly pool: BufferPool;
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
    const requests =
      this.requestsByBroker.get(brokerId) ?? new ProduceRequests(this.cluster, brokerId, this.settings);
    this.requestsByBroker.set(brokerId, requests);
    return requests;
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
    const { producerId, producerEpoch } = accepted(response, 'a producer id');
    if (producerId >= 0n && producerEpoch >= 0) return { producerId, producerEpoch };
    throw new ClientError('INVALID_RESPONSE', 'The broker gave a negative producer id or epoch.');
  }

  private async refresh(topic: string): Promise<void> {
    this.refreshing.add(topic);
    const description = await this.cluster.topic(topic).catch(ignoreClientError);
    if (description === undefined) await this.cluster.retries.backOff(Infinity);
    this.refreshing.delete(topic);
  }
}
