import { ClientError } from '../client-error.ts';
import { Signal } from '../signal.ts';
import type { ProducerSettings } from './producer-options.ts';
import type { RecordMetadata } from './producer-record.ts';

export type Result = RecordMetadata | ClientError;

/** The calls made between two calls of `flush`. */
interface Generation {
  unsettledCount: number;
}

/** One call of `send` or `sendMany`. Each of its records is settled exactly once. */
export interface Call {
  readonly generation: Generation;
  /** It came when the buffer was full. */
  readonly isWaiting: boolean;
  unsettledCount: number;
  /** Only `sendMany` has a list. */
  readonly results: Result[] | undefined;
  readonly resolve: (outcome: never) => void;
  readonly reject: (error: ClientError) => void;
}

/**
 * Accounts for the records that have been sent and have neither been stored nor failed.
 *
 * A call that waits for room holds its records wherever it waits, so it joins the batches like any other. What
 * bounds memory is the count of such calls: a caller that awaits its sends has one, and one that does not soon
 * has too many.
 */
export class Outstanding {
  private readonly changed = new Signal();
  private heldBytes = 0;
  private waitingCount = 0;
  private generation: Generation = { unsettledCount: 0 };
  private flushed: Promise<unknown> = Promise.resolve();
  private flushCount = 0;

  constructor(private readonly limits: Pick<ProducerSettings, 'maxBufferedBytes' | 'maxWaitingSends'>) {}

  get isFull(): boolean {
    return this.heldBytes >= this.limits.maxBufferedBytes;
  }

  /** Somebody waits for the batches, so they must not linger. */
  get isUrgent(): boolean {
    return this.flushCount > 0 || this.isFull;
  }

  /** Throws BUFFER_FULL. `count` is given for `sendMany`. */
  open(heldBytes: number, count: number | undefined, resolve: Call['resolve'], reject: Call['reject']): Call {
    const { generation, isFull: isWaiting } = this;
    if (isWaiting && this.waitingCount >= this.limits.maxWaitingSends) {
      const state = `Undelivered records hold ${this.heldBytes} bytes and ${this.waitingCount} sends are waiting`;
      throw new ClientError(
        'BUFFER_FULL',
        `${state}, so have fewer under way at once, or raise maxWaitingSends.`,
      );
    }
    if (isWaiting) this.waitingCount += 1;
    this.heldBytes += heldBytes;
    generation.unsettledCount += 1;
    // oxlint-disable-next-line unicorn/no-new-array -- the results come in any order
    const results = count === undefined ? undefined : new Array<Result>(count);
    return { generation, isWaiting, unsettledCount: count ?? 1, results, resolve, reject };
  }

  /** `release` follows, for any number of records at once. */
  settle(call: Call, index: number, result: Result): void {
    const { results } = call;
    if (results !== undefined) results[index] = result;
    if (--call.unsettledCount > 0) return;
    call.generation.unsettledCount -= 1;
    if (call.isWaiting) this.waitingCount -= 1;
    const outcome = results === undefined ? result : (failureAmong(results) ?? results);
    if (outcome instanceof ClientError) call.reject(outcome);
    else call.resolve(outcome as never);
  }

  release(heldBytes: number): void {
    this.heldBytes -= heldBytes;
    this.changed.notify();
  }

  room(): Promise<void> {
    return this.changed.until(() => !this.isFull);
  }

  /** Waits for the records that are outstanding now, and not for later ones. */
  async flush(): Promise<void> {
    const { generation } = this;
    this.generation = { unsettledCount: 0 };
    this.flushCount += 1;
    await (this.flushed = this.flushed.then(() => this.changed.until(() => generation.unsettledCount === 0)));
    this.flushCount -= 1;
  }
}

function failureAmong(results: readonly Result[]): ClientError | undefined {
  const isFailure = (result: Result): result is ClientError => result instanceof ClientError;
  const first = results.find(isFailure);
  if (first === undefined) return undefined;
  const failures = results.filter(isFailure);
  const message = `${first.message.slice(0, -1)} (${failures.length} of ${results.length} records failed).`;
  const isOutcomeUnknown = failures.some((failure) => failure.isOutcomeUnknown);
  // Sending them all again would store twice those that did not fail.
  const isRetriable = failures.length === results.length && failures.every((failure) => failure.isRetriable);
  const error = new ClientError(first.code, message, { cause: first, isOutcomeUnknown });
  return Object.assign(error, { isRetriable, results });
}
