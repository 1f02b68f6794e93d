import type { PartitionRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const deletedRecordsNeverReturn: Invariant = {
  name: 'no replica that may lead holds a record that DeleteRecords acknowledged, and no start goes back',
  watch: () => ({
    onDeletion: check,
    onState: check,
    onRecovery({ partition, node, startOffset, endOffset }, before) {
      if (
        startOffset < Math.min(before.startOffset, endOffset) &&
        partition.isPromised &&
        !before.isMediumHarmed
      )
        return `${partition.name} on broker ${node.id} started at ${before.startOffset}, and now at ${startOffset}`;
      return check(partition);
    },
  }),
};

function check(partition: PartitionRecord) {
  const { name, state, copies, deletedOffset, highestStartOffset, isPromised, isLedger } = partition;
  if (isLedger && highestStartOffset < deletedOffset)
    return `the ledgers of ${name} start at ${highestStartOffset}, and all below ${deletedOffset} is deleted`;
  if (!isPromised || isLedger) return;
  for (const id of [...state.isr, ...state.eligible]) {
    const { startOffset = 0, isAwaitingDistrust } = copies.get(id) ?? {};
    if (startOffset < deletedOffset && !isAwaitingDistrust)
      return `broker ${id} may lead ${name} from offset ${startOffset}, and all below ${deletedOffset} is deleted`;
  }
}
