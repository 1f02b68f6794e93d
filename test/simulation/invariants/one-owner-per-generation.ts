import type { Invariant } from '../simulator/watcher.ts';

export const oneOwnerPerGeneration: Invariant = {
  name: 'no two members are given one partition in one generation or epoch',
  watch() {
    const owners = new Map<string, string>();
    return {
      onOwnership({ partition, epoch, era, member }) {
        const key = `${partition} in epoch ${epoch} of era ${era}`;
        const rival = owners.get(key) ?? member;
        owners.set(key, member);
        return rival === member ? undefined : `${rival} and ${member} both have ${key}`;
      },
    };
  },
};
