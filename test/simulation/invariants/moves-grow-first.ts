import type { Invariant } from '../simulator/watcher.ts';

/** The copies that are deleted may have been on disk for years, so those that replace them must be too. */
export const movesGrowFirst: Invariant = {
  name: 'a move ends only when each new replica has synced all that was committed when it was added',
  watch() {
    const committedAtArrival = new Map<string, number>();
    return {
      onState({ name, state, committed, copies, isPromised }, before) {
        for (const { brokerId, leaderEpoch } of state.arrivals) {
          const key = `${state.topicId} ${state.index} ${brokerId} ${leaderEpoch}`;
          const wantedOffset = committedAtArrival.get(key) ?? committed.length;
          committedAtArrival.set(key, wantedOffset);
          const wasNew = !(before.reassignment?.original ?? before.replicas).includes(brokerId);
          if (!isPromised || !wasNew || state.reassignment !== null) continue;
          const stay = copies.get(brokerId)?.stay;
          const syncedOffset = stay?.arrivalEpoch === leaderEpoch ? stay.mostSyncedOffset : 0;
          if (syncedOffset < wantedOffset)
            return `${name} has moved to broker ${brokerId}, which has synced ${syncedOffset} of ${wantedOffset} records`;
        }
      },
    };
  },
};
