import type { Invariant } from '../simulator/watcher.ts';

/** Whether such a marker tears a transaction depends only on whether its producer has the next one open. */
export const deposedCoordinatorsWriteNoMarker: Invariant = {
  name: "no marker of a deposed coordinator follows its successor's",
  watch() {
    const epochs = new Map<string, number>();
    return {
      onCommit({ name, committed }, fromOffset) {
        for (let offset = fromOffset; offset < committed.length; offset++) {
          const { producerId, coordinatorEpoch } = committed[offset]!.transaction ?? {};
          if (coordinatorEpoch === undefined) continue;
          const key = `${producerId} ${name}`;
          if (coordinatorEpoch < (epochs.get(key) ?? 0))
            return `${name} has a marker of coordinator epoch ${coordinatorEpoch} at ${offset}, after one of ${epochs.get(key)}`;
          epochs.set(key, coordinatorEpoch);
        }
      },
    };
  },
};
