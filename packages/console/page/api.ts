import type { CallName, Failure, ReplyTo, RequestTo } from '../src/contract.ts';

export class CallError extends Error {
  /** Without a status, the node gave no answer. */
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  /** Whether asking again may help, with nothing else changed. */
  get isPassing(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

interface CallOptions {
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number | undefined;
}

/** Fails with nothing but a `CallError`. */
export async function call<Name extends CallName>(
  name: Name,
  request: RequestTo<Name>,
  { signal, timeoutMs = 45_000 }: CallOptions = {},
): Promise<ReplyTo<Name>> {
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(`api/${name}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(request),
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
    });
    // A proxy's error page is no JSON.
    body = await (response.ok ? response.json() : response.json().catch(() => undefined));
  } catch {
    throw new CallError('The node that serves this page did not answer.');
  }
  if (response.ok) return body as ReplyTo<Name>;
  const { message = `The server answered with status ${response.status}.` } = (body ??
    {}) as Partial<Failure>;
  throw new CallError(message, response.status);
}

export function asCallError(error: unknown): CallError {
  return error instanceof CallError
    ? error
    : new CallError(error instanceof Error ? error.message : String(error), 400);
}

/** Ends early when the signal is aborted. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal.addEventListener('abort', wake);
  });
}
