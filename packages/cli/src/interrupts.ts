import { watchParent } from './parent.ts';

/** npm forwards the Ctrl-C that the terminal has also sent to us, so one keypress can arrive twice. */
const ECHO_WINDOW_MS = 200;

/** Ends a command that a signal cut short. */
export class Interrupted extends Error {
  override readonly name = 'Interrupted';
}

/** SIGINT, SIGTERM and a closed terminal: the first asks a command to wind up, and the second to give up on that. */
export class Interrupts {
  readonly #first = new AbortController();
  readonly #second = new AbortController();
  /** Read early, since an orphan cannot tell who started it. */
  readonly #parentId = process.ppid;
  #firstAtMs: number | undefined;

  constructor() {
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(name, () => {
        this.#firstAtMs ??= performance.now();
        this.#first.abort(new Interrupted());
        if (performance.now() - this.#firstAtMs > ECHO_WINDOW_MS) this.#second.abort(new Interrupted());
      });
    }
  }

  /** From now on, the end of the process that started this one counts as a first signal. */
  followParent(): void {
    watchParent(this.#parentId, () => this.#first.abort(new Interrupted()));
  }

  get first(): AbortSignal {
    return this.#first.signal;
  }

  get second(): AbortSignal {
    return this.#second.signal;
  }
}

/** Settles as `work` does, or rejects with the signal's reason if that comes first. The work is left running. */
export function unless<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** For the `catch` of a command whose ordinary end is a signal. */
export function ignoreInterrupted(error: unknown): void {
  if (!(error instanceof Interrupted)) throw error;
}
