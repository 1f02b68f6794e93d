import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { asCallError, call, sleep } from '../api.ts';
import { number } from '../format.ts';
import { Button } from '../ui/form.tsx';

const PAUSE_MS = 100;

/** A trickle of records, so that there is something for a returning replica to catch up on. */
export function SampleWriter({ topic }: { topic: string }): VNode {
  const [isOn, setOn] = useState(false);
  const [written, setWritten] = useState(0);
  const [error, setError] = useState<string | undefined>(undefined);

  async function write(signal: AbortSignal): Promise<void> {
    for (let sample = written; !signal.aborted; await sleep(PAUSE_MS, signal)) {
      const key = { encoding: 'utf8', data: `sample-${sample}` } as const;
      const value = { encoding: 'utf8', data: JSON.stringify({ sample, at: new Date() }) } as const;
      try {
        await call('produce', { topic, key, value });
        setWritten(++sample);
        setError(undefined);
      } catch (thrown) {
        setError(asCallError(thrown).message);
      }
    }
  }

  useEffect(() => {
    const writing = new AbortController();
    if (isOn) void write(writing.signal);
    return () => writing.abort();
  }, [isOn]);

  return (
    <div class="padded stack is-close">
      <Button icon={isOn ? 'pause' : 'play'} onClick={() => setOn(!isOn)}>
        {isOn ? 'Stop writing' : 'Write sample records'}
      </Button>
      {(isOn || written > 0) && (
        <p class="muted">
          {number(written)} acknowledged. {isOn && error}
        </p>
      )}
    </div>
  );
}
