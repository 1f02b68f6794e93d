import type { Invariant } from '../simulator/watcher.ts';

export const consumersSeeOnlyCommitted: Invariant = {
  name: 'consumers see only committed records',
  watch: ({ partitions }) => ({
    onRead({ partition: name, consumer, offset, value }) {
      const partition = partitions.find((each) => each.name === name);
      if (partition?.isPromised === false || partition?.committed[offset]?.value === value) return;
      return `${consumer} read ${value} at ${offset} of ${name}`;
    },
  }),
};
