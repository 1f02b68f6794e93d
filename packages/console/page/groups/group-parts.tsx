import type { VNode } from 'preact';
import type { Lag } from '../../src/contract.ts';
import { duration } from '../format.ts';
import { href } from '../route.ts';
import { Status, type Tone } from '../ui/status.tsx';

const TONES = new Map<string, Tone>([
  ['Stable', 'good'],
  ['Empty', 'idle'],
  ['Dead', 'bad'],
]);

export function groupName(groupId: string): string {
  return groupId.trim() === '' ? `"${groupId}"` : groupId;
}

export function GroupLink({ groupId }: { groupId: string }): VNode {
  return (
    <a href={href(['groups', groupId])}>
      <bdi>{groupName(groupId)}</bdi>
    </a>
  );
}

/** Every other state is a step of a rebalance. */
export function GroupStatus({ state }: { state: string }): VNode {
  return <Status tone={TONES.get(state) ?? 'warning'}>{state}</Status>;
}

export function lagTime({ lagSeconds }: Lag): string {
  return duration(lagSeconds === undefined ? undefined : lagSeconds * 1000);
}
