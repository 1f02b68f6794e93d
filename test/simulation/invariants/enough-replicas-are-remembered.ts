import { effectiveMinInsync } from '@lograft/metadata';
import type { Invariant } from '../simulator/watcher.ts';

/** Fewer than this many may lose their data, so among this many the controller always finds a complete log. */
export const enoughReplicasAreRemembered: Invariant = {
  name: 'the controller remembers as many complete replicas as min.insync.replicas',
  watch: ({ cluster }) => ({
    onState({ name, state, isPromised }) {
      if (!isPromised) return;
      const { topics, defaultMinInsyncReplicas } = cluster.image!;
      const { settings } = topics.get(state.topicId)!;
      const remembered = new Set([...state.isr, ...state.eligible, ...state.lastKnownEligible]);
      if (remembered.size < effectiveMinInsync(settings, defaultMinInsyncReplicas, state.replicas.length))
        return `${name} depends on broker ${[...remembered].join(' and ')} alone`;
    },
  }),
};
