// Single requests of a transactional producer, in either protocol, with no retries.
import { AddPartitionsToTxn, EndTxn, type ErrorName, InitProducerId } from '@lograft/protocol';
import type { ClusterNode } from './cluster-node.ts';
import { errorIn, type ProduceOptions, type RawClient } from './raw-client.ts';

/** In the newer one every transaction has its own epoch, and Produce adds the partitions (KIP-890). */
export type TransactionProtocol = 'older' | 'newer';

const VERSIONS = { older: { produce: 11, end: 4 }, newer: { produce: 12, end: 5 } };
const REQUEST_TIMEOUT_MS = 1500;

/** One epoch of a transactional id. It never changes, so a request can be made long after the epoch is over. */
export class TransactionalEpoch {
  private readonly nextSequences = new Map<string, number>();

  constructor(
    readonly protocol: TransactionProtocol,
    readonly producer: { transactionalId: string; producerId: bigint; producerEpoch: number },
  ) {}

  /** Takes the id over, which aborts whatever it has open. */
  static async take(
    client: RawClient,
    coordinator: ClusterNode,
    {
      protocol,
      ...request
    }: { protocol: TransactionProtocol; transactionalId: string; transactionTimeoutMs: number },
  ): Promise<TransactionalEpoch | undefined> {
    const answer = await client.ask(coordinator, InitProducerId, 5, request, REQUEST_TIMEOUT_MS);
    if (answer === undefined || errorIn(answer) !== 'NONE') return undefined;
    const { producerId, producerEpoch } = answer;
    return new TransactionalEpoch(protocol, {
      transactionalId: request.transactionalId,
      producerId,
      producerEpoch,
    });
  }

  /** The newer protocol has no need of it. */
  async add(client: RawClient, coordinator: ClusterNode, name: string, partition = 0): Promise<ErrorName> {
    if (this.protocol === 'newer') return 'NONE';
    const { transactionalId, producerId, producerEpoch } = this.producer;
    const request = {
      v3AndBelowTransactionalId: transactionalId,
      v3AndBelowProducerId: producerId,
      v3AndBelowProducerEpoch: producerEpoch,
      v3AndBelowTopics: [{ name, partitions: [partition] }],
    };
    const response = await client.ask(coordinator, AddPartitionsToTxn, 3, request, REQUEST_TIMEOUT_MS);
    const answer = response?.resultsByTopicV3AndBelow[0]?.resultsByPartition[0];
    return errorIn(answer && { errorCode: answer.partitionErrorCode });
  }

  /** How to produce the partition's next batch, of one record. */
  nextBatch(topic: string, partition = 0): ProduceOptions {
    const name = `${topic}-${partition}`;
    const baseSequence = this.nextSequences.get(name) ?? 0;
    this.nextSequences.set(name, baseSequence + 1);
    const version = VERSIONS[this.protocol].produce;
    return { ...this.producer, isTransactional: true, baseSequence, partition, version };
  }

  /** Also gives the epoch of the next transaction, if this one has ended. */
  async end(client: RawClient, coordinator: ClusterNode, outcome: 'commit' | 'abort') {
    const request = { ...this.producer, committed: outcome === 'commit' };
    const answer = await client.ask(
      coordinator,
      EndTxn,
      VERSIONS[this.protocol].end,
      request,
      REQUEST_TIMEOUT_MS,
    );
    const error = errorIn(answer);
    if (answer === undefined || error !== 'NONE') return { error, next: undefined };
    const { producerId, producerEpoch } = answer;
    const next: TransactionalEpoch =
      this.protocol === 'older'
        ? this
        : new TransactionalEpoch('newer', { ...this.producer, producerId, producerEpoch });
    return { error, next };
  }
}
