import type { Timer } from '@lograft/host';
import { type ClientError, gaveUp, isRetriable } from '../client-error.ts';
import type { ClientHost } from '../options.ts';

const FIRST_BACKOFF_MS = 20;
/** For a transaction that waits for the markers of the last, which takes about as long as one write. */
const FIRST_HASTY_BACKOFF_MS = 1;
const MAX_BACKOFF_MS = 500;

/** Lets an attempt see that nobody waits for it any more. */
export interface Patience {
  readonly isOver: boolean;
}

/** Owns all of a client's waiting, so that closing ends it at once. */
export class Retries {
  private readonly aborts = new Set<() => void>();
  private closeReason: ClientError | undefined;

  constructor(
    private readonly host: Pick<ClientHost, 'clock' | 'random'>,
    private readonly onRetry: (action: string, error: ClientError) => void,
  ) {}

  /**
   * Repeats `attempt` while it fails in a retriable way. Settles by the deadline even if an attempt hangs.
   * `action` completes the words "Could not".
   */
  run<Result>(
    action: string,
    timeoutMs: number,
    attempt: (patience: Patience) => Promise<Result>,
    startedMs = this.host.clock.monotonicMs(),
  ): Promise<Result> {
    const leftMs = startedMs + timeoutMs - this.host.clock.monotonicMs();
    if (this.closeReason !== undefined) return Promise.reject(this.closeReason);
    if (leftMs <= 0) return Promise.reject(gaveUp(action, timeoutMs, undefined));
    return new Promise((resolve, reject) => {
      const patience = { isOver: false };
      let last: ClientError | undefined;
      let backoff: Timer | undefined;
      const end = (): void => {
        patience.isOver = true;
        deadline.cancel();
        backoff?.cancel();
        this.aborts.delete(abort);
      };
      const fail = (error: unknown): void => {
        end();
        reject(error);
      };
      const abort = (): void => fail(this.closeReason);
      const deadline = this.host.clock.after(leftMs, () => fail(gaveUp(action, timeoutMs, last)));
      const tryOnce = (failures: number): void =>
        void attempt(patience).then(
          (result) => {
            end();
            resolve(result);
          },
          (error: unknown) => {
            if (patience.isOver || !isRetriable(error)) return fail(error);
            last = error;
            backoff = this.host.clock.after(this.backoffMs(failures, error), () => tryOnce(failures + 1));
            this.onRetry(action, error);
          },
        );
      this.aborts.add(abort);
      tryOnce(0);
    });
  }

  /** Waits as `run` does between attempts. Closing cuts the wait short. */
  backOff(earlierFailures: number, last?: ClientError): Promise<void> {
    if (this.closeReason !== undefined) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        timer.cancel();
        this.aborts.delete(wake);
        resolve();
      };
      const timer = this.host.clock.after(this.backoffMs(earlierFailures, last), wake);
      this.aborts.add(wake);
    });
  }

  close(reason: ClientError): void {
    this.closeReason = reason;
    for (const abort of this.aborts) abort();
  }

  /** The jitter keeps clients that lost one broker together from coming back together. */
  backoffMs(earlierFailures: number, last?: ClientError): number {
    const firstMs = last?.code === 'CONCURRENT_TRANSACTIONS' ? FIRST_HASTY_BACKOFF_MS : FIRST_BACKOFF_MS;
    const half = Math.ceil(Math.min(MAX_BACKOFF_MS, firstMs * 2 ** earlierFailures) / 2);
    return half + this.host.random.below(half + 1);
  }
}
