import { InitProducerId } from '@lograft/protocol';
import { accepted } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { Outstanding } from './outstanding.ts';
import { ProduceRequests } from './produce-requests.ts';
import type { ProducerSettings } from './producer-options.ts';

export interface ProducerIdentity {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** What the topics and partitions of one producer share. */
export class Sender {
  readonly outstanding = new Outstanding();
  private readonly requestsByBroker = new Map<number, ProduceRequests>();
  private sharedIdentity: Promise<ProducerIdentity> | undefined;

  constructor(
    readonly cluster: Cluster,
    readonly settings: ProducerSettings,
  ) {}

  to(brokerId: number): ProduceRequests {
    const requests =
      this.requestsByBroker.get(brokerId) ?? new ProduceRequests(this.cluster, brokerId, this.settings);
    this.requestsByBroker.set(brokerId, requests);
    return requests;
  }

  /** The identity under which every partition starts. */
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
    return { producerId, producerEpoch };
  }
}
