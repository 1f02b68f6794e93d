import { asClientError, ClientError, closedError, FinalError, invalidArgument } from '../../client-error.ts';
import { type Input, TAKE_INPUT } from '../../consumer/input.ts';
import { checkOptions, required, type Rules } from '../../option-rules.ts';
import { Signal } from '../../signal.ts';
import type { Serializers } from '../encode-record.ts';
import type { Sender } from '../sender.ts';
import { RunningTransaction, type Work } from './running-transaction.ts';
import { aborted } from './outcomes.ts';
import { TransactionalId } from './transactional-id.ts';
import type { TransactionInput } from './types.ts';

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

const inputRules: Rules<TransactionInput> = {
  consumer: required({ expected: 'a Consumer', accepts: (value) => isObject(value) && TAKE_INPUT in value }),
  consumed: required({ expected: 'a record or a batch', accepts: isObject }),
};

interface Waiter {
  readonly resolve: () => void;
  readonly reject: (error: ClientError) => void;
}

/** Runs a producer's transactions one at a time, and takes each to its end. */
export class Transactions<Key, Value> {
  private readonly id: TransactionalId;
  private readonly waiters: Waiter[] = [];
  private readonly changed = new Signal();
  private isBusy = false;
  private current: RunningTransaction<Key, Value> | undefined;
  private isDraining = false;
  private closeReason: ClientError | undefined;

  constructor(
    private readonly sender: Sender,
    private readonly serializers: Serializers<Key, Value>,
    transactionalId: string,
  ) {
    this.id = new TransactionalId(sender.cluster, transactionalId, sender.settings.transactionTimeoutMs);
  }

  async run<Result>(work: Work<Key, Value, Result>, from: TransactionInput | undefined): Promise<Result> {
    if (typeof work !== 'function')
      throw invalidArgument('transaction takes a function, which is given the tx.');
    if (from !== undefined) checkOptions('transaction', from, inputRules);
    const input = from?.consumer[TAKE_INPUT](from.consumed);
    await this.turn().catch((error: unknown) => {
      input?.onAborted();
      throw error;
    });
    try {
      return await this.transact(work, input);
    } finally {
      this.current = undefined;
      this.passTurn();
    }
  }

  async takeOver(): Promise<void> {
    if (!this.id.isHeld) await this.id.settle();
  }

  flush(): Promise<void> | undefined {
    return this.current?.flush();
  }

  /** Takes no more transactions, and resolves when those that it has are over. */
  drain(): Promise<void> {
    this.isDraining = true;
    return this.changed.until(() => !this.isBusy || this.closeReason !== undefined);
  }

  abort(reason: ClientError): void {
    this.closeReason ??= reason;
    this.current?.abandon(reason);
    this.turnAway(reason);
    this.changed.notify();
  }

  private async transact<Result>(work: Work<Key, Value, Result>, input: Input | undefined): Promise<Result> {
    const { id, sender } = this;
    let result: Result;
    try {
      await id.settle();
      if (this.closeReason !== undefined) throw this.closeReason;
      sender.transaction = { transactionalId: id.transactionalId, versions: id.versions.produce };
      const running = (this.current = new RunningTransaction(sender, this.serializers, id));
      result = await this.commitOrAbort(running, work, input);
    } catch (error) {
      input?.onAborted();
      throw error;
    }
    input?.onCommitted();
    return result;
  }

  private async commitOrAbort<Result>(
    running: RunningTransaction<Key, Value>,
    work: Work<Key, Value, Result>,
    input: Input | undefined,
  ): Promise<Result> {
    const loss = input?.loss;
    if (loss !== undefined) throw aborted(loss);
    const result = await running
      .prepare(work, input)
      .catch((error: unknown) => this.rollBack(running, error));
    await this.id.commit().catch((error: unknown) => {
      const failure = asClientError(error);
      if (failure.code !== 'TRANSACTION_IN_DOUBT') {
        running.fail(failure);
        return this.rollBack(running, failure);
      }
      // Whatever came next would rest on a guess: repeating the work, or going on from it.
      const message = 'The producer has closed itself, since the outcome of a transaction is unknown.';
      const reason = new FinalError('CLIENT_CLOSED', message, { cause: failure });
      this.abort(this.closeReason ?? reason);
      this.sender.cluster.close(reason);
      input?.onDoubt(failure);
      throw failure;
    });
    return result;
  }

  /** If the coordinator cannot be told now, the next transaction tells it first, or it times the transaction out. */
  private async rollBack(running: RunningTransaction<Key, Value>, thrown: unknown): Promise<never> {
    // A client's error that follows a failed send is taken for that failure, on its way through the callback.
    const failure = thrown instanceof ClientError ? running.failure : undefined;
    running.fail(new FinalError('INVALID_TXN_STATE', 'Its callback has thrown.', { cause: thrown }));
    if (running.hasTimedOut) {
      const message = 'It waited for one that timed out, as it does if it is begun inside another.';
      this.turnAway(aborted(new FinalError('REQUEST_TIMED_OUT', message)));
    }
    // A broker that does not check a write with the coordinator would open a transaction that nobody ends.
    if (!this.id.isNewerProtocol) await this.sender.answered();
    const setback = await this.id.settle().catch(asClientError);
    if (failure === undefined) throw thrown;
    if (setback?.code === 'PRODUCER_FENCED') throw setback;
    throw failure === this.closeReason ? failure : aborted(failure);
  }

  private async turn(): Promise<void> {
    if (this.closeReason !== undefined || this.isDraining) throw this.closeReason ?? closedError();
    if (!this.isBusy) return void (this.isBusy = true);
    if (this.waiters.length >= this.sender.settings.maxWaitingSends) {
      const state = `${this.waiters.length} transactions are waiting for their turn`;
      throw new ClientError(
        'BUFFER_FULL',
        `${state}, so have fewer under way at once, or raise maxWaitingSends.`,
      );
    }
    await new Promise<void>((resolve, reject) => this.waiters.push({ resolve, reject }));
  }

  private passTurn(): void {
    const next = this.waiters.shift();
    this.isBusy = next !== undefined;
    next?.resolve();
    this.changed.notify();
  }

  private turnAway(reason: ClientError): void {
    for (const { reject } of this.waiters.splice(0)) reject(reason);
  }
}
