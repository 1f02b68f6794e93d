import type { VNode } from 'preact';
import type { FaultAction, NodeView } from '../../src/contract.ts';
import { asCallError, call } from '../api.ts';
import { useShared } from '../shared.ts';
import { Button } from '../ui/form.tsx';
import { Status } from '../ui/status.tsx';
import { refresh, useAction } from '../use-call.ts';

const WORDS: Record<FaultAction, string> = {
  kill: 'Kill',
  restart: 'Restart',
  isolate: 'Isolate',
  heal: 'Reconnect',
};

export const ABOUT_FAULTS =
  'Kill stops a broker as a crash would. Isolate leaves it running, cut off from the other nodes.';

export function useHasFaults(): boolean {
  const { hasFaults, isReadOnly } = useShared().session;
  return hasFaults && !isReadOnly;
}

export function NodeStatus({ isLive, fault }: Pick<NodeView, 'isLive' | 'fault'>): VNode {
  if (fault === 'isolated') return <Status tone="warning">Isolated</Status>;
  if (fault === 'killed') return <Status tone="bad">Killed</Status>;
  return isLive ? <Status tone="good">Up</Status> : <Status tone="bad">Down</Status>;
}

/** Each button turns into the one that undoes it, and so keeps the focus. */
export function FaultButtons({
  brokerId,
  fault,
}: {
  brokerId: number;
  fault: NodeView['fault'];
}): VNode | null {
  const { announce } = useShared();
  const { run, isBusy } = useAction();
  if (!useHasFaults()) return null;
  const inject = (action: FaultAction): Promise<void> =>
    call('fault', { brokerId, action }).then(refresh, (error: unknown) =>
      announce(asCallError(error).message),
    );
  const button = (action: FaultAction, isOff: boolean): VNode => (
    <Button
      look="small"
      label={`${WORDS[action]} broker ${brokerId}`}
      isOff={isOff}
      onClick={() => run(() => inject(action))}
    >
      {WORDS[action]}
    </Button>
  );
  return (
    <div class="faults">
      {button(fault === 'killed' ? 'restart' : 'kill', isBusy)}
      {button(fault === 'isolated' ? 'heal' : 'isolate', isBusy || fault === 'killed')}
    </div>
  );
}
