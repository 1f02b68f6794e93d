import type { VNode } from 'preact';
import type { TopicSummary } from '../../src/contract.ts';
import { LogBar, type Role, RoleName } from './grid.tsx';

const MEANINGS: Record<TopicSummary['storage'], [Role, string][]> = {
  replicas: [
    ['leader', 'Takes the writes. The epoch rises with each new leader.'],
    ['in-sync', 'Keeps up, and can take over. With the leader, these are the ISR.'],
    ['out-of-sync', 'Fell behind, and must catch up to join the ISR again.'],
    ['down', 'Its broker is gone or cut off, so it is out of sync too.'],
  ],
  ledgers: [
    [
      'owner',
      'Takes the writes and passes them to the bookies. Any broker can take over, with nothing to copy.',
    ],
  ],
};

export function Legend({ storage }: Pick<TopicSummary, 'storage'>): VNode {
  return (
    <dl class="legend">
      {MEANINGS[storage].map(([role, meaning]) => (
        <div>
          <dt class={`replica ${role}`}>
            <RoleName role={role} />
          </dt>
          <dd>{meaning}</dd>
        </div>
      ))}
      <div>
        <dt class="term">
          LEO <LogBar end={0.7} mark={undefined} />
        </dt>
        <dd>Log end offset: how far a copy goes.</dd>
      </div>
      <div>
        <dt class="term">
          HW <LogBar end={0} mark={0.7} />
        </dt>
        <dd>
          High watermark: {storage === 'ledgers' ? 'enough bookies have' : 'the whole ISR has'} all before it.
          Consumers read only this far.
        </dd>
      </div>
    </dl>
  );
}
