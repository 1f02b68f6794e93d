import { useEffect, useRef, useState } from 'preact/hooks';
import type { RecordPage, RecordQuery, ShownRecord } from '../../src/contract.ts';
import { asCallError, call, type CallError, sleep } from '../api.ts';

const BATCH = 50;
export const MAX_SHOWN = 200;
/** Between calls that would otherwise come back at once: for a busy tail, or a partition that is out of reach. */
const PAUSE_MS = 250;
const RETRY_MS = 2000;

export interface Reading extends Omit<RecordPage, 'next'> {
  /** `paused`: there is more, and `resume` goes on. */
  readonly phase: 'reading' | 'paused' | 'done';
  /** With those that are no longer shown. */
  readonly foundCount: number;
  readonly error?: CallError | undefined;
}

const BEGINNING: Reading = {
  phase: 'reading',
  records: [],
  foundCount: 0,
  progress: { done: 0, total: 0 },
  unreachable: [],
};

/** Reads on from reply to reply until it has a batch of records, or for ever at the tail. The query must not change. */
export function useRecords(query: RecordQuery): Reading & { pause: () => void; resume: () => void } {
  const [reading, setReading] = useState(BEGINNING);
  const from = useRef(query.from);
  const isTail = query.from === 'tail';
  const update = (changes: Partial<Reading>): void => setReading((old) => ({ ...old, ...changes }));

  function add({ records, progress, unreachable }: RecordPage): void {
    const joined = (old: ShownRecord[]): ShownRecord[] =>
      isTail ? [...records.toReversed(), ...old].slice(0, MAX_SHOWN) : [...old, ...records].slice(-MAX_SHOWN);
    setReading((old) => ({
      phase: old.phase,
      records: joined(old.records),
      foundCount: old.foundCount + records.length,
      progress,
      unreachable,
    }));
  }

  async function read(signal: AbortSignal): Promise<void> {
    let wanted = BATCH;
    while (!signal.aborted) {
      try {
        const page = await call(
          'records',
          { ...query, from: from.current, limit: isTail ? MAX_SHOWN : wanted },
          { signal },
        );
        if (signal.aborted) return;
        add(page);
        if (page.next === undefined) return update({ phase: 'done' });
        from.current = page.next;
        wanted -= page.records.length;
        if (!isTail && wanted <= 0) return update({ phase: 'paused' });
        if (isTail || page.unreachable.length > 0) await sleep(PAUSE_MS, signal);
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asCallError(thrown);
        if (!error.isPassing) return update({ phase: 'paused', error });
        update({ error });
        await sleep(RETRY_MS, signal);
      }
    }
  }

  const isReading = reading.phase === 'reading';
  useEffect(() => {
    const reader = new AbortController();
    if (isReading) void read(reader.signal);
    return () => reader.abort();
  }, [isReading]);

  return {
    ...reading,
    pause: () => update({ phase: 'paused' }),
    resume: () => update({ phase: 'reading', error: undefined }),
  };
}
