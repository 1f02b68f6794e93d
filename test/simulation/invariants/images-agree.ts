import type { Invariant } from '../simulator/watcher.ts';

export const imagesAgree: Invariant = {
  name: 'nodes that have applied the same entries have the same metadata',
  watch() {
    const images = new Map<number, { id: number; snapshot: Buffer }>();
    return {
      onImage({ id }, appliedIndex, image) {
        const snapshot = image.snapshot();
        const first = images.get(appliedIndex) ?? { id, snapshot };
        images.set(appliedIndex, first);
        if (!first.snapshot.equals(snapshot)) return `nodes ${first.id} and ${id} differ at ${appliedIndex}`;
      },
    };
  },
};
