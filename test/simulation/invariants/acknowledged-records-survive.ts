import type { PartitionRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const acknowledgedRecordsSurvive: Invariant = {
  name: 'a record acknowledged with acks=all is on the newest leader',
  watch({ partitions }) {
    const acknowledgedEnds = new Map<PartitionRecord, number>();
    const checkLeader = (partition: PartitionRecord) => {
      const { leader } = partition.state;
      // An owner holds nothing itself. Other invariants follow a committed record onto its bookies.
      if (partition.isLedger) return;
      // Having no leader is a matter of progress, which is judged once the faults stop.
      if (!partition.isPromised || leader < 0 || partition.copies.get(leader)?.isAwaitingDistrust) return;
      const heldEndOffset = partition.copies.get(leader)?.committedEndOffset ?? 0;
      if (heldEndOffset < (acknowledgedEnds.get(partition) ?? 0))
        return `broker ${leader} leads ${partition.name} without offset ${heldEndOffset}`;
    };
    return {
      onAcknowledgement({ partition: name, value, offset = -1, mayBeLost }) {
        // A request names its topic, so the answer may be that of a namesake that has since been deleted.
        const namesakes = partitions.filter((partition) => partition.name === name);
        const partition = namesakes.find(({ committed }) => committed[offset]?.value === value);
        if (mayBeLost || (partition === undefined && namesakes.some((each) => !each.isPromised))) return;
        if (partition === undefined)
          return `${value} was acknowledged, but is not committed at ${offset} of ${name}`;
        acknowledgedEnds.set(partition, Math.max(acknowledgedEnds.get(partition) ?? 0, offset + 1));
        return checkLeader(partition);
      },
      onState: checkLeader,
      onCopy: ({ partition }) => checkLeader(partition),
    };
  },
};
