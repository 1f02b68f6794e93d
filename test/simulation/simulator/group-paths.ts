import { OFFSETS_TOPIC } from '@lograft/coordinator';
import type { Watcher } from './watcher.ts';

export const GROUP_PATHS = [
  'coordinator failover',
  'offsets log compacted',
  'partition handed to another member',
  'stale commit refused',
  'member lost its partitions',
  'member left for a slow handler',
] as const;

export function watchGroupPaths(count: (path: (typeof GROUP_PATHS)[number]) => void): Watcher {
  const owners = new Map<string, string>();
  return {
    onState({ topic, state }, before) {
      if (topic === OFFSETS_TOPIC && state.leader >= 0 && state.leader !== before.leader)
        count('coordinator failover');
    },
    onGaps({ partition }) {
      if (partition.topic === OFFSETS_TOPIC) count('offsets log compacted');
    },
    onOwnership({ partition, member }) {
      if ((owners.get(partition) ?? member) !== member) count('partition handed to another member');
      owners.set(partition, member);
    },
    onOffsetAnswered({ error }) {
      if (error !== 'NONE' && error !== 'REBALANCE_IN_PROGRESS') count('stale commit refused');
    },
    onMemberEvent(event) {
      if (event.type === 'lost') count('member lost its partitions');
      if (event.type === 'left' && event.reason.includes('maxPollIntervalMs'))
        count('member left for a slow handler');
    },
  };
}
