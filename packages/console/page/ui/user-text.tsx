import type { VNode } from 'preact';
import { shortened } from '../format.ts';

/** A name that a client chose. It may be very long, or run right to left, and must not upset what is around it. */
export function UserText({ text }: { text: string }): VNode {
  return <bdi>{shortened(text)}</bdi>;
}
