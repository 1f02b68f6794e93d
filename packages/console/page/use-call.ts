import { useEffect, useState } from 'preact/hooks';
import type { CallName, ReplyTo, RequestTo } from '../src/contract.ts';
import { asCallError, call, type CallError, sleep } from './api.ts';

const POLL_MS = 1000;
const RETRY_MS = 2000;
const REFRESH = 'lograft:refresh';

/** Neither is there while the first call is under way. Both are after a passing failure: the reply is then stale. */
export interface Answer<Reply> {
  readonly reply?: Reply | undefined;
  readonly error?: CallError;
}

interface Options {
  /** Asks again a second after each reply, while the page is in sight. */
  readonly isLive?: boolean;
  readonly timeoutMs?: number;
}

/** When the request changes, the last reply stays until the next is there, so that paging does not flicker. */
export function useCall<Name extends CallName>(
  name: Name,
  request: RequestTo<Name>,
  { isLive = false, timeoutMs }: Options = {},
): Answer<ReplyTo<Name>> {
  const [answer, setAnswer] = useState<Answer<ReplyTo<Name>>>({});

  async function poll(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const reply = await call(name, request, { signal, timeoutMs });
        if (!signal.aborted) setAnswer({ reply });
        if (!isLive) return;
        await sleep(POLL_MS, signal);
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asCallError(thrown);
        setAnswer(({ reply }) => ({ reply: error.isPassing ? reply : undefined, error }));
        // What is missing may yet be made. But a refusal would only fill the brokers' logs if it were asked for again.
        if (error.status === 400 || error.status === 403) return;
        await sleep(RETRY_MS, signal);
      }
      while (document.hidden && !signal.aborted) await sleep(POLL_MS, signal);
    }
  }

  const refreshes = useRefreshCount();
  useEffect(() => {
    const polling = new AbortController();
    void poll(polling.signal);
    return () => polling.abort();
  }, [name, JSON.stringify(request), refreshes]);

  return answer;
}

/** Has every view ask again now, after a change. */
export function refresh(): void {
  dispatchEvent(new Event(REFRESH));
}

export function useRefreshCount(): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    const raise = (): void => setCount((old) => old + 1);
    addEventListener(REFRESH, raise);
    return () => removeEventListener(REFRESH, raise);
  }, []);
  return count;
}

interface Action {
  readonly isBusy: boolean;
  readonly error: string | undefined;
  /** Does nothing while earlier work is under way, so a double click acts once. */
  readonly run: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [{ isBusy, error }, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false });
  function run(work: () => Promise<unknown>): void {
    if (isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (thrown: unknown) => setState({ isBusy: false, error: asCallError(thrown).message }),
    );
  }
  return { isBusy, error, run };
}
