import type { Timer } from '@lograft/host';
import { asClientError, ClientError, FinalError } from '../../client-error.ts';
import type { TopicPartition } from '../../cluster/topic.ts';
import type { Input } from '../../consumer/input.ts';
import type { Serializers } from '../encode-record.ts';
import type { Sender } from '../sender.ts';
import type { Stamps } from '../sequence.ts';
import { Writers } from '../writers.ts';
import { aborted } from './outcomes.ts';
import type { TransactionalId } from './transactional-id.ts';
import type { Transaction } from './types.ts';

export type Work<Key, Value, Result> = (tx: Transaction<Key, Value>) => Result | PromiseLike<Result>;

/**
 * One transaction, up to the point where it can be committed. It has writers of its own, which go with it, so
 * nothing that it has left unsent can join the next.
 */
export class RunningTransaction<Key, Value> {
  /** The first thing that went wrong. From then on nothing is sent. */
  failure: ClientError | undefined;
  hasTimedOut = false;
  private readonly writers: Writers<Key, Value>;
  private isWorkOver = false;
  private timer: Timer | undefined;
  /** The partitions that the next request will add. */
  private joining: { readonly places: TopicPartition[]; readonly joined: Promise<void> } | undefined;

  constructor(
    private readonly sender: Sender,
    serializers: Serializers<Key, Value>,
    private readonly id: TransactionalId,
  ) {
    this.writers = new Writers(sender, serializers, (place) => this.stampsFor(place));
  }

  /**
   * Resolves when all that `work` has sent is stored, and the input's offset is. The clock starts before the
   * coordinator's does, so we abort first: its abort would fence us in the older protocol.
   */
  prepare<Result>(work: Work<Key, Value, Result>, input: Input | undefined): Promise<Result> {
    const { transactionTimeoutMs } = this.sender.settings;
    return new Promise<Result>((resolve, reject) => {
      this.timer = this.sender.cluster.host.clock.after(transactionTimeoutMs, () => {
        const message = `It took longer than transactionTimeoutMs, ${transactionTimeoutMs} ms.`;
        this.hasTimedOut = true;
        this.fail(new FinalError('REQUEST_TIMED_OUT', message));
        reject(this.failure);
      });
      this.perform(work, input).then(resolve, reject);
    }).finally(() => this.timer?.cancel());
  }

  flush(): Promise<void> {
    return this.writers.flush();
  }

  fail(error: ClientError): void {
    if (this.failure !== undefined) return;
    this.failure = error;
    this.writers.abort(aborted(error));
  }

  /** For a producer that is closed, and must leave no timer behind. */
  abandon(reason: ClientError): void {
    this.timer?.cancel();
    this.failure ??= reason;
    this.writers.abort(reason);
  }

  private async perform<Result>(work: Work<Key, Value, Result>, input: Input | undefined): Promise<Result> {
    let result: Result;
    try {
      result = await work({
        send: (record) => this.watch(() => this.writers.send(record)),
        sendMany: (records) => this.watch(() => this.writers.sendMany(records)),
      });
    } finally {
      this.isWorkOver = true;
    }
    await this.writers.flush();
    if (input !== undefined)
      await this.include(input).catch((error: unknown) => this.fail(asClientError(error)));
    if (this.failure !== undefined) throw this.failure;
    return result;
  }

  private watch<Sent>(send: () => Promise<Sent>): Promise<Sent> {
    if (this.isWorkOver && this.failure === undefined) {
      const message = 'This transaction is over: a tx can be used only until its callback has settled.';
      return Promise.reject(new ClientError('INVALID_TXN_STATE', message));
    }
    const sent = send();
    sent.catch((error: unknown) => this.fail(asClientError(error)));
    return sent;
  }

  private async include(input: Input): Promise<void> {
    const { id } = this;
    if (!id.isNewerProtocol) await this.retry('add offsets', () => id.addOffsets(input.groupId));
    await this.retry('add offsets', () => input.commit(id.use(), id.versions.offsets));
  }

  private stampsFor(place: TopicPartition): Stamps {
    const stamps = {
      // In the newer protocol, a partition's leader adds it to the transaction.
      isReady: this.id.isNewerProtocol,
      canRestart: false,
      prepare: async (): Promise<void> => {
        if (!stamps.isReady) await this.join(place);
        stamps.isReady = true;
      },
      take: (recordCount: number) => this.id.stamp(place, recordCount),
      restart: (): void => {},
    };
    return stamps;
  }

  /** The partitions of one turn of the event loop share a request. */
  private join(place: TopicPartition): Promise<void> {
    if (this.joining === undefined) {
      const places: TopicPartition[] = [];
      const joined = new Promise<void>((resolve) => this.sender.cluster.host.clock.endOfTurn(resolve)).then(
        () => {
          this.joining = undefined;
          return this.retry('add partitions', () => this.id.addPartitions(places));
        },
      );
      this.joining = { places, joined };
    }
    this.joining.places.push(place);
    return this.joining.joined;
  }

  /** No attempt begins after a failure, when the id may already serve the next transaction. */
  private retry(action: string, attempt: () => Promise<void>): Promise<void> {
    const { retries, settings } = this.sender.cluster;
    return retries.run(`${action} to the transaction of ${this.id.label}`, settings.timeoutMs, async () => {
      if (this.failure !== undefined) throw aborted(this.failure);
      await attempt().catch((error: unknown) => {
        this.id.hasStrayRequest ||= asClientError(error).isOutcomeUnknown;
        throw error;
      });
    });
  }
}
