import type { VNode } from 'preact';
import type { Lag } from '../../src/contract.ts';
import { duration } from '../format.ts';
import { href } from '../route.ts';
import { Status, type Tone } from '../ui/status.tsx';
import { UserText } from '../ui/user-text.tsx';

/** Every other state is a step of a rebalance. */
const SETTLED_STATES = new Map<string, { tone: Tone; meaning: string }>([
  ['Stable', { tone: 'good', meaning: 'Every member has its share' }],
  ['Empty', { tone: 'idle', meaning: 'No members, and its offsets are kept' }],
  ['Dead', { tone: 'bad', meaning: 'Deleted, or expired' }],
]);

export function groupName(groupId: string): string {
  return groupId.trim() === '' ? `"${groupId}"` : groupId;
}

export function GroupLink({ groupId }: { groupId: string }): VNode {
  return (
    <a href={href(['groups', groupId])}>
      <UserText text={groupName(groupId)} />
    </a>
  );
}

export function meaningOf(state: string): string {
  return SETTLED_STATES.get(state)?.meaning ?? 'The partitions are being dealt out anew';
}

export function GroupStatus({ state }: { state: string }): VNode {
  return <Status tone={SETTLED_STATES.get(state)?.tone ?? 'warning'}>{state}</Status>;
}

export function lagTime({ lagSeconds }: Lag): string {
  return duration(lagSeconds === undefined ? undefined : lagSeconds * 1000);
}
