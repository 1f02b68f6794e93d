import { ClientError, closedError, invalidArgument } from '../client-error.ts';
import { Cluster } from '../cluster/cluster.ts';
import { checkOptions, flag } from '../option-rules.ts';
import { type ClientHost, clientSettings } from '../options.ts';
import { type Data, type ProducerOptions, producerSettings } from './producer-options.ts';
import type { ProducerRecord, RecordMetadata } from './producer-record.ts';
import { Sender } from './sender.ts';
import { Sequence } from './sequence.ts';
import { Transactions } from './transaction/transactions.ts';
import type { Transaction, TransactionInput } from './transaction/types.ts';
import { Writers } from './writers.ts';

/** Connects on first use, batches by itself, and keeps the order of `send` calls within each partition. */
export class Producer<Key = Data, Value = Data> {
  private readonly sender: Sender;
  private readonly writers: Writers<Key, Value>;
  private readonly transactions: Transactions<Key, Value> | undefined;

  constructor(host: ClientHost, options: ProducerOptions<Key, Value>) {
    const settings = producerSettings(options);
    const cluster = new Cluster(host, clientSettings(options), true);
    const sender = (this.sender = new Sender(cluster, settings));
    const serializers = { keySerializer: options.keySerializer, valueSerializer: options.valueSerializer };
    this.writers = new Writers(sender, serializers, () =>
      settings.isIdempotent ? new Sequence(sender) : undefined,
    );
    if (options.transactionalId !== undefined) {
      this.transactions = new Transactions(sender, serializers, options.transactionalId);
      const message = 'A producer with a transactionalId sends only through the tx that transaction() gives.';
      this.writers.refuse(new ClientError('INVALID_TXN_STATE', message));
    }
    cluster.closed.then((reason) => this.abort(reason)).catch(host.fail);
  }

  /**
   * Resolves once the record is acknowledged. Its bytes are copied at once. If it fails, the records behind it
   * are sent regardless, and the error's `isOutcomeUnknown` says whether it may have been stored all the same.
   */
  send(record: ProducerRecord<Key, Value>): Promise<RecordMetadata> {
    return this.writers.send(record);
  }

  /**
   * Like a `send` of each, at less cost. If one is invalid, none is sent. Otherwise it settles when all have,
   * and if any has failed, the error's `results` say what became of each.
   */
  sendMany(records: readonly ProducerRecord<Key, Value>[]): Promise<RecordMetadata[]> {
    return this.writers.sendMany(records);
  }

  /**
   * Commits what `work` has sent once it returns, and gives its value. If it throws, or any of its sends fails,
   * nothing is committed. It needs a `transactionalId`. Calls run one at a time, in the order that they were made.
   */
  async transaction<Result>(
    work: (tx: Transaction<Key, Value>) => Result | PromiseLike<Result>,
    input?: TransactionInput,
  ): Promise<Result> {
    if (this.transactions === undefined)
      throw invalidArgument('transaction needs a producer with a transactionalId.');
    return this.transactions.run(work, input);
  }

  /**
   * Backpressure, for a caller that does not await each send: resolves when the buffer has room. A producer with
   * a `transactionalId` first takes that over, which aborts what its last holder left open.
   */
  ready(): Promise<void> {
    const { outstanding } = this.sender;
    return this.transactions?.takeOver().then(() => outstanding.room()) ?? outstanding.room();
  }

  /** Resolves when every earlier send has settled. Their failures are theirs to report. */
  flush(): Promise<void> {
    return this.transactions?.flush() ?? this.writers.flush();
  }

  /**
   * Waits for the sends and transactions that have been asked for, then disconnects. With `discard`, what is not
   * yet acknowledged fails with CLIENT_CLOSED.
   */
  async close(options: { readonly discard?: boolean | undefined } = {}): Promise<void> {
    checkOptions('close', options, { discard: flag });
    const { cluster } = this.sender;
    this.writers.refuse(closedError());
    if (options.discard) cluster.close();
    else if (this.transactions !== undefined) await this.transactions.drain();
    await this.flush();
    cluster.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private abort(reason: ClientError): void {
    this.writers.abort(reason);
    this.transactions?.abort(reason);
  }
}
