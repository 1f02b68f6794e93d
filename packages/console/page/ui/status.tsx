import type { ComponentChildren, VNode } from 'preact';
import type { CallError } from '../api.ts';
import type { Answer } from '../use-call.ts';
import { Icon, type IconName } from './icon.tsx';

/** Each has a shape as well as a colour. */
const ICONS = {
  good: 'check',
  warning: 'warning',
  bad: 'cross',
  info: 'arrow',
  idle: 'dash',
} satisfies Record<string, IconName>;

export type Tone = keyof typeof ICONS;

interface Toned {
  tone: Tone;
  children: ComponentChildren;
}

export function ToneIcon({ tone }: { tone: Tone }): VNode {
  return (
    <span class={`tone-icon ${tone}`}>
      <Icon name={ICONS[tone]} />
    </span>
  );
}

export function Status({ tone, children }: Toned): VNode {
  return (
    <span class={`status ${tone}`}>
      <Icon name={ICONS[tone]} />
      {children}
    </span>
  );
}

export function Notice({ tone, children }: Toned): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon name={ICONS[tone]} />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

function adviceOn({ status, isPassing }: CallError): string {
  if (isPassing) return 'This page keeps trying.';
  if (status === 403) return 'Ask an administrator for the right and reload, or sign in as another user.';
  if (status === 404) return 'Check the address, or go back to the list.';
  return 'Check what you asked for, and try again.';
}

export function Failed({ error }: { error: CallError }): VNode {
  return (
    <Notice tone="bad">
      <strong>{error.message}</strong> {adviceOn(error)}
    </Notice>
  );
}

interface LoadedProps<Reply> {
  answer: Answer<Reply>;
  /** Completes "Loading". */
  what: string;
  children: (reply: Reply) => ComponentChildren;
}

/** Draws a reply, or what stands in its way. */
export function Loaded<Reply>({ answer: { reply, error }, what, children }: LoadedProps<Reply>): VNode {
  // The banner tells of a silent node once, for all the views.
  const isTold = error?.status === undefined;
  return (
    <>
      {error && !isTold && <Failed error={error} />}
      {reply !== undefined && children(reply)}
      {reply === undefined && isTold && (
        <p class="loading" role="status">
          Loading {what}…
        </p>
      )}
    </>
  );
}

/** A bar beside a figure that says the same in words. */
export function Meter({ share }: { share: number }): VNode {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: share > 0 ? `max(2px, ${Math.min(share, 1) * 100}%)` : '0' }} />
    </span>
  );
}
