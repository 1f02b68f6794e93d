import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Change, Finding } from '../changes.ts';
import { timeOfDay } from '../format.ts';
import { Card } from './layout.tsx';
import { ToneIcon } from './status.tsx';

const MAX_CHANGES = 30;

/** Newest first. */
export function useChanges<Reply>(
  reply: Reply | undefined,
  compare: (before: Reply, after: Reply) => Finding[],
): Change[] {
  const last = useRef(reply);
  const [changes, setChanges] = useState<Change[]>([]);
  useEffect(() => {
    const found = last.current === undefined || reply === undefined ? [] : compare(last.current, reply);
    last.current = reply;
    const added = found.map((finding) => ({ ...finding, atMs: Date.now() })).reverse();
    if (added.length > 0) setChanges((earlier) => [...added, ...earlier].slice(0, MAX_CHANGES));
  }, [reply]);
  return changes;
}

export function ChangeLog({ changes, whenEmpty }: { changes: readonly Change[]; whenEmpty: string }): VNode {
  return (
    <Card title="What happened" about="As this page saw it, newest first.">
      <div class="changes" role="log" aria-label="Changes" tabIndex={0}>
        {changes.length === 0 && <p class="muted">{whenEmpty}</p>}
        {changes.map(({ atMs, tone, text }) => (
          <p key={`${atMs}${text}`} class="change">
            <ToneIcon tone={tone} />
            <span>
              {text} <time>{timeOfDay(atMs)}</time>
            </span>
          </p>
        ))}
      </div>
    </Card>
  );
}
