import type { Invariant } from '../simulator/watcher.ts';

export const groupsSkipNoRecord: Invariant = {
  name: 'a group handles and commits nothing past a record that it has not handled',
  watch() {
    const handledEnds = new Map<string, number>();
    return {
      onHandled({ partition, offset }) {
        const end = handledEnds.get(partition) ?? 0;
        handledEnds.set(partition, Math.max(end, offset + 1));
        return offset > end ? `${offset} of ${partition} was handled, and ${end} never was` : undefined;
      },
      onOffsetSent({ partition, offset, member }) {
        const end = handledEnds.get(partition) ?? 0;
        return offset > end
          ? `${member} commits ${offset} of ${partition}, and ${end} was never handled`
          : undefined;
      },
    };
  },
};
