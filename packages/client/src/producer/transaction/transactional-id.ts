import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  EndTxn,
  ErrorCode,
  InitProducerId,
  type ResponseOf,
} from '@lograft/protocol';
import {
  asClientError,
  type ClientError,
  type ClientErrorCode,
  deniedOne,
  ignoreClientError,
  type Outcome,
  refusalIn,
} from '../../client-error.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Coordinator } from '../../cluster/coordinator.ts';
import { Answers, byTopic, groupLabel, partitionLabel, type TopicPartition } from '../../cluster/topic.ts';
import type { TransactionalProducer } from '../../consumer/group/offsets.ts';
import { identityIn, type ProducerIdentity, type Stamp, stampAfter } from '../sequence.ts';
import { fenced, inDoubt } from './outcomes.ts';

/** A broker tells the protocol of a transaction by the versions of its requests. */
const VERSIONS = {
  older: { produce: { max: 11 }, offsets: { min: 3, max: 4 }, end: { max: 4 } },
  newer: { produce: { min: 12 }, offsets: { min: 5 }, end: { min: 5 } },
} as const;

const FENCING: readonly ClientErrorCode[] = [
  'INVALID_PRODUCER_EPOCH',
  'INVALID_PRODUCER_ID_MAPPING',
  'PRODUCER_FENCED',
];

/** These say that one attempt to commit did nothing, and say nothing of an earlier attempt. */
const COMMIT_REFUSALS: readonly ClientErrorCode[] = [
  ...FENCING,
  'CONCURRENT_TRANSACTIONS',
  'INVALID_TXN_STATE',
  'TRANSACTION_ABORTABLE',
  'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
];

/**
 * A producer's hold on its transactional id: the epoch, the sequences within it, and all that is said to the
 * coordinator.
 *
 * No transaction begins under an epoch in which a request of an earlier one may still be on its way. In the newer
 * protocol (KIP-890) the coordinator bumps the epoch at every end. In the older, we ask for that (KIP-360) after an
 * abort, and after a commit if a request about it went unanswered.
 */
export class TransactionalId {
  readonly label: string;
  /** Chosen with each epoch that we ask for, so never within a transaction. */
  isNewerProtocol = false;
  /** A request of this epoch may yet arrive. Not a write, which its sequence would give away. */
  hasStrayRequest = false;
  private readonly coordinator: Coordinator;
  private identity: ProducerIdentity | undefined;
  /** `open` from the first request that may have begun a transaction; `spent` while a new epoch is needed. */
  private state: 'clean' | 'open' | 'spent' = 'spent';
  private nextStamps = new Answers<Stamp>();
  private settling: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    readonly transactionalId: string,
    private readonly transactionTimeoutMs: number,
  ) {
    this.coordinator = cluster.coordinator(transactionalId, 'transactions');
    this.label = this.coordinator.label;
  }

  get isHeld(): boolean {
    return this.identity !== undefined;
  }

  get versions(): (typeof VERSIONS)[keyof typeof VERSIONS] {
    return this.isNewerProtocol ? VERSIONS.newer : VERSIONS.older;
  }

  /** Aborts what is open, and resolves when a transaction can begin. After a failure it goes on where it stopped. */
  settle(): Promise<void> {
    if (this.state === 'clean') return Promise.resolve();
    return (this.settling ??= this.abortAndRenew().finally(() => (this.settling = undefined)));
  }

  /** For a request that is part of the transaction, which from now on has to be ended. */
  use(): TransactionalProducer {
    this.state = 'open';
    return this.producer;
  }

  stamp(place: TopicPartition, recordCount: number): Stamp {
    const { producerId, producerEpoch } = this.use();
    const stamp = this.nextStamps.for(place) ?? {
      producerId,
      producerEpoch,
      baseSequence: 0,
      isTransactional: true,
    };
    this.nextStamps.add(place.topic, place.partition, stampAfter(stamp, recordCount));
    return stamp;
  }

  /** One attempt, in the older protocol. */
  async addPartitions(places: readonly TopicPartition[]): Promise<void> {
    const { transactionalId, producerId, producerEpoch } = this.use();
    const response = await this.coordinator.request(AddPartitionsToTxn, {
      v3AndBelowTransactionalId: transactionalId,
      v3AndBelowProducerId: producerId,
      v3AndBelowProducerEpoch: producerEpoch,
      v3AndBelowTopics: byTopic(places).map(([name, group]) => ({
        name,
        partitions: group.map(({ partition }) => partition),
      })),
    });
    const answers = new Answers<Outcome>();
    for (const { name, resultsByPartition } of response.resultsByTopicV3AndBelow) {
      for (const { partitionIndex, partitionErrorCode } of resultsByPartition)
        answers.add(name, partitionIndex, { errorCode: partitionErrorCode });
    }
    // One partition's refusal keeps the others from being tried, and is the one to report.
    const tried = places.filter(
      (place) => answers.for(place)?.errorCode !== ErrorCode.OPERATION_NOT_ATTEMPTED,
    );
    for (const place of [...tried, ...places]) this.accepted(answers.for(place), partitionLabel(place));
  }

  /** One attempt, in the older protocol. */
  async addOffsets(groupId: string): Promise<void> {
    const answer = await this.coordinator.request(AddOffsetsToTxn, { ...this.use(), groupId });
    this.accepted(answer, deniedOne(answer, { GROUP: groupLabel(groupId) }));
  }

  /** Any failure but TRANSACTION_IN_DOUBT means that the transaction is not committed, and never will be. */
  async commit(): Promise<void> {
    if (this.state !== 'open') return;
    let unrefusedCount = 0;
    const answer = await this.retry(`commit the transaction of ${this.label}`, async () => {
      unrefusedCount += 1;
      const response = await this.end(true);
      const refusal = refusalIn(response, this.label);
      if (refusal !== undefined && COMMIT_REFUSALS.includes(refusal.code)) unrefusedCount -= 1;
      return this.accepted(response);
    }).catch(async (error: unknown) => {
      const failure = asClientError(error);
      throw unrefusedCount === 0 || (await this.isAbortedAfter(failure)) ? failure : inDoubt(failure);
    });
    if (this.isNewerProtocol) return this.adoptFrom(answer);
    this.state = unrefusedCount === 1 && !this.hasStrayRequest ? 'clean' : 'spent';
    await this.settle().catch(ignoreClientError);
  }

  private get producer(): TransactionalProducer {
    const { transactionalId, identity } = this;
    return { transactionalId, producerId: -1n, producerEpoch: -1, ...identity };
  }

  /**
   * The refusal may be that of a deposed coordinator, which has missed the commit. Only an abort that succeeds is
   * proof, and only where the epoch tells which transaction is meant.
   */
  private async isAbortedAfter(refusal: ClientError): Promise<boolean> {
    if (refusal.code !== 'INVALID_TXN_STATE' || !this.isNewerProtocol) return false;
    const answer = await this.retry(`abort the transaction of ${this.label}`, async () =>
      this.coordinator.accepted(await this.end(false)),
    ).catch(ignoreClientError);
    if (answer !== undefined) this.adoptFrom(answer);
    return answer !== undefined;
  }

  private async abortAndRenew(): Promise<void> {
    // The abort comes first, since a request for an epoch aborts what is open without asking whose it is.
    if (this.state === 'open') await this.abort();
    if (this.state === 'spent') await this.renew();
  }

  private async abort(): Promise<void> {
    const answer = await this.retry(`abort the transaction of ${this.label}`, async () => {
      const response = await this.end(false);
      // The request that would have begun the transaction never arrived.
      return response.errorCode === ErrorCode.INVALID_TXN_STATE ? undefined : this.accepted(response);
    });
    if (this.isNewerProtocol && answer !== undefined) this.adoptFrom(answer);
    else this.state = 'spent';
  }

  private async renew(): Promise<void> {
    const { coordinator, transactionTimeoutMs } = this;
    const { identity, level } = await this.retry(`take ${this.label}`, async () => {
      const request = { ...this.producer, transactionTimeoutMs };
      // An older version cannot say who asks, so a producer that is fenced would take the id back.
      const response = await coordinator.request(InitProducerId, request, { versions: { min: 3 } });
      const errorMessage =
        response.errorCode === ErrorCode.INVALID_TRANSACTION_TIMEOUT
          ? `transactionTimeoutMs, ${transactionTimeoutMs}, is above the cluster's transaction.max.timeout.ms.`
          : null;
      return {
        identity: identityIn(this.accepted({ ...response, errorMessage })),
        level: coordinator.featureLevel('transaction.version'),
      };
    });
    this.isNewerProtocol = level >= 2;
    this.adopt(identity);
  }

  private end(committed: boolean): Promise<ResponseOf<typeof EndTxn>> {
    return this.coordinator.request(EndTxn, { ...this.producer, committed }, { versions: this.versions.end });
  }

  /** The transaction has ended, whatever else is wrong with the answer. */
  private adoptFrom({ producerId, producerEpoch }: ProducerIdentity): void {
    if (producerId < 0n || producerEpoch < 0) this.state = 'spent';
    else this.adopt({ producerId, producerEpoch });
  }

  private adopt(identity: ProducerIdentity): void {
    this.identity = identity;
    this.nextStamps = new Answers();
    this.hasStrayRequest = false;
    this.state = 'clean';
  }

  private retry<Result>(action: string, attempt: () => Promise<Result>): Promise<Result> {
    return this.cluster.retries.run(action, this.cluster.settings.timeoutMs, attempt);
  }

  /** Only the coordinator's word fences. A partition says the same of a transaction that has merely timed out. */
  private accepted<Part extends Outcome>(part: Part | undefined, subject = this.label): Part {
    const refusal = refusalIn(part, subject);
    if (refusal === undefined || !FENCING.includes(refusal.code))
      return this.coordinator.accepted(part, subject);
    const error = fenced(this.label, refusal);
    this.cluster.close(error);
    throw error;
  }
}
