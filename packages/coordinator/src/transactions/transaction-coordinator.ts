import { every, type Host, type Timer } from '@lograft/host';
import { type Refusal, refusal } from '@lograft/protocol';
import { Expiry } from '../runtime/expiry.ts';
import { NOT_COMMITTING } from '../runtime/log-writer.ts';
import { occasionalWarning } from '../runtime/occasional-warning.ts';
import { NOT_COORDINATOR, Shard } from '../runtime/shard.ts';
import { Shards, type Surroundings } from '../runtime/shards.ts';
import {
  isEnding,
  type Producer,
  type TopicPartition,
  type Transaction,
  TRANSACTION_RECORD_TYPES,
} from './transaction.ts';
import type { TransactionSettings } from './transaction-settings.ts';
import { type MarkerCourier, Transactions } from './transactions.ts';
import * as transitions from './transitions.ts';
import type { Moment, Outcome } from './transitions.ts';

export const TRANSACTIONS_TOPIC = '__transaction_state';

/** The id is the key of each of its records. */
const MAX_ID_BYTES = 4096;
const COMMIT_TIMEOUT_MS = 5000;

const NOT_FOUND = refusal('TRANSACTIONAL_ID_NOT_FOUND', 'The coordinator knows no such transactional id.');
const NOT_IN_TRANSACTION = refusal(
  'TRANSACTION_ABORTABLE',
  "The partition was not added to the producer's transaction.",
);
const NO_SUCH_PARTITION = refusal(
  'UNKNOWN_TOPIC_OR_PARTITION',
  'The transaction coordinator knows no such topic or partition.',
);

/** Whom a request claims to come from. */
export interface TransactionalProducer extends Producer {
  readonly transactionalId: string;
}

export interface CoordinatorSurroundings extends Surroundings {
  readonly markers: MarkerCourier;
  readonly producerIds: {
    /** Undefined until a refill has succeeded. */
    take(): bigint | undefined;
    refill(): Promise<boolean>;
  };
}

export function checkTransactionalId(id: string): Refusal | undefined {
  return id === '' || Buffer.byteLength(id) > MAX_ID_BYTES
    ? refusal('INVALID_REQUEST', `A transactional id must have from 1 to ${MAX_ID_BYTES} bytes.`)
    : undefined;
}

/** The transactional ids whose partitions of the transaction log this broker leads. */
export class TransactionCoordinator {
  private readonly shards: Shards<Transactions>;
  private readonly expiry: Expiry;
  private readonly warnOfFullness: (message: string) => void;
  private timeoutCheck: Timer | undefined;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'logger' | 'fail'>,
    private readonly around: CoordinatorSurroundings,
    readonly settings: TransactionSettings,
  ) {
    const { clock } = host;
    const { markers, producerIds } = around;
    const { idExpirationMs, idExpirationCheckIntervalMs } = settings;
    const shared = { clock, markers, idExpirationMs, takeProducerId: () => producerIds.take() };
    this.shards = new Shards(host, around, TRANSACTIONS_TOPIC, {
      recordTypes: TRANSACTION_RECORD_TYPES,
      commitTimeoutMs: COMMIT_TIMEOUT_MS,
      create: (shard) => new Transactions(shard, shared),
    });
    this.warnOfFullness = occasionalWarning(host);
    this.expiry = new Expiry(clock, idExpirationCheckIntervalMs, () => this.shards.active());
  }

  /** Once the broker's logs are open. */
  start(): void {
    this.shards.start();
    this.expiry.schedule();
    this.timeoutCheck = every(this.host.clock, this.settings.timeoutCheckIntervalMs, () =>
      this.abortOverdue(),
    );
  }

  onMetadataChange(): void {
    this.shards.onMetadataChange();
  }

  close(): void {
    this.timeoutCheck?.cancel();
    this.expiry.close();
    this.shards.close();
  }

  /** Aborts and forgets what has timed out by the wall clock, without waiting for the next checks. */
  expireNow(): void {
    this.abortOverdue();
    this.expiry.checkNow();
  }

  /** `claimed` is who the producer has been so far, if it only wants a new epoch. */
  async initProducer(
    id: string,
    claimed: Producer | undefined,
    timeoutMs: number,
  ): Promise<Producer | Refusal> {
    const { maxTimeoutMs } = this.settings;
    if (id !== '' && (timeoutMs <= 0 || timeoutMs > maxTimeoutMs))
      return refusal('INVALID_TRANSACTION_TIMEOUT', `The timeout must be from 1 to ${maxTimeoutMs} ms.`);
    const init = (current: Transaction | undefined, moment: Moment): Outcome =>
      (current === undefined ? this.checkRoom() : undefined) ??
      transitions.initProducer(current, claimed, timeoutMs, moment);
    return this.request(id, (transactions, reply) => {
      const attempt = (): void =>
        transactions.apply(id, init, (outcome) =>
          'ok' in outcome || !isEnding(outcome) ? reply(outcome) : attempt(),
        );
      attempt();
    });
  }

  /** For a producer of the older protocol, which names its partitions before it writes to them. */
  async addPartitions(
    producer: TransactionalProducer,
    partitions: readonly TopicPartition[],
  ): Promise<Refusal | undefined> {
    const outcome = await this.apply(producer.transactionalId, (current, moment) =>
      transitions.addPartitions(current, producer, partitions, false, moment),
    );
    return 'ok' in outcome ? outcome : undefined;
  }

  /**
   * For a broker that is about to write: says of each partition why it is not in the transaction, if it is not.
   * `coordinatorEpoch` is that of the producer's last marker there.
   */
  async enlist(
    producer: TransactionalProducer,
    partitions: readonly (TopicPartition & { readonly coordinatorEpoch?: number })[],
    mayAdd: boolean,
  ): Promise<(Refusal | undefined)[]> {
    const { image } = this.around;
    // Verifying writes nothing, so only this keeps a deposed coordinator from vouching for a transaction that has ended.
    const own =
      image.topicNamed(TRANSACTIONS_TOPIC)?.partitions[this.shards.indexFor(producer.transactionalId)];
    if (partitions.some(({ coordinatorEpoch = -1 }) => coordinatorEpoch > (own?.leaderEpoch ?? -1)))
      return partitions.map(() => NOT_COORDINATOR);
    // A partition that this broker has not heard of would be taken for a deleted one, and get no marker.
    const known = new Set(
      partitions.filter(({ topic, index }) => image.topicNamed(topic)?.partitions[index]),
    );
    const outcome = await this.apply(producer.transactionalId, (current, moment) =>
      mayAdd && known.size > 0
        ? transitions.addPartitions(current, producer, [...known], true, moment)
        : transitions.checkProducer(current, producer),
    );
    return partitions.map((partition) => {
      if ('ok' in outcome) return outcome;
      if (!known.has(partition)) return NO_SUCH_PARTITION;
      return transitions.includes(outcome, partition) ? undefined : NOT_IN_TRANSACTION;
    });
  }

  /** Answers once the outcome is committed, with who the producer is from now on. The markers follow. */
  async end(
    producer: TransactionalProducer,
    isCommit: boolean,
    bumpsEpoch: boolean,
  ): Promise<Producer | Refusal> {
    const end = bumpsEpoch ? transitions.endBumpingEpoch : transitions.endKeepingEpoch;
    const id = producer.transactionalId;
    const outcome = await this.request(id, (transactions, reply) =>
      transactions.apply(
        id,
        (current, moment) => end(current, producer, isCommit, moment),
        (verdict) => {
          // A repeat or a refusal changes nothing, but from a stale memory it would be about an earlier transaction.
          transactions.restate(id);
          reply(verdict);
        },
      ),
    );
    return 'ok' in outcome ? outcome : transitions.successorOf(outcome);
  }

  async describe(id: string): Promise<Outcome> {
    const shard = checkTransactionalId(id) ?? (await this.shards.find(id));
    if (!(shard instanceof Shard)) return shard;
    return shard.request<Outcome>((reply) => reply(shard.machine.all.get(id) ?? NOT_FOUND));
  }

  list(): Promise<[id: string, Transaction][] | Refusal> {
    return this.shards.collect((transactions) => [...transactions.all]);
  }

  private apply(id: string, transition: Parameters<Transactions['apply']>[1]): Promise<Outcome> {
    return this.request(id, (transactions, reply) => transactions.apply(id, transition, reply));
  }

  private async request(
    id: string,
    decide: (transactions: Transactions, reply: (outcome: Outcome) => void) => void,
  ): Promise<Outcome> {
    const attempt = async (): Promise<Outcome> => {
      const shard = checkTransactionalId(id) ?? (await this.shards.find(id));
      if (!(shard instanceof Shard)) return shard;
      return shard.canCommit
        ? shard.request<Outcome>((reply) => decide(shard.machine, reply))
        : NOT_COMMITTING;
    };
    const outcome = await attempt();
    const mayRetry = outcome === transitions.NO_PRODUCER_ID_LEFT && (await this.around.producerIds.refill());
    return mayRetry ? attempt() : outcome;
  }

  private abortOverdue(): void {
    const report = (transactionalId: string, { timeoutMs }: Transaction, failure?: Refusal): void => {
      if (failure !== undefined) this.around.producerIds.refill().catch(this.host.fail);
      else
        this.host.logger.info(
          { transactionalId },
          `Aborting the transaction of ${JSON.stringify(transactionalId)}: it has been open for over ${timeoutMs} ms`,
        );
    };
    for (const shard of this.shards.active())
      if (shard.canCommit) shard.decide(() => shard.machine.abortOverdue(report));
  }

  private checkRoom(): Refusal | undefined {
    const { maxIds } = this.settings;
    const count = this.shards.active().reduce((sum, { machine }) => sum + machine.all.size, 0);
    if (count < maxIds) return undefined;
    const message = `This broker takes no new transactional id: max.transactional.ids.per.broker is ${maxIds}.`;
    // The reply carries the code alone.
    this.warnOfFullness(message);
    return refusal('POLICY_VIOLATION', message);
  }
}
