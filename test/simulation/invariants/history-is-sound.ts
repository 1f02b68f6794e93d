import { type Anomaly, checkHistory, type History } from '../history.ts';
import type { PartitionRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const historyIsSound: Invariant = {
  name: 'clients saw nothing lost, duplicated or reordered',
  watch: ({ partitions }) => ({ atEnd: (history) => anomalyIn(history, partitions) }),
};

/**
 * The first, of these kinds or of any. A record that may have been removed need not have been read, and a reader
 * may pass over it.
 */
export function anomalyIn(
  history: History,
  partitions: readonly PartitionRecord[],
  kinds?: readonly Anomaly['kind'][],
): string | undefined {
  const excused = new Set(partitions.filter(({ isPromised }) => !isPromised).map(({ name }) => name));
  const isJudged = ({ partition }: { partition: string }) => !excused.has(partition);
  const cleaned = new Map(
    partitions
      .filter((each) => each.mayCompact || each.highestStartOffset > 0)
      .map((each) => [each.name, each]),
  );
  const mayBeGone = ({ partition: name, offset = Infinity }: { partition: string; offset?: number }) => {
    const partition = cleaned.get(name);
    return partition !== undefined && (offset < partition.highestStartOffset || partition.isObsolete(offset));
  };
  const anomaly = checkHistory({
    ...history,
    sends: history.sends
      .filter(isJudged)
      .map((send) => (mayBeGone(send) ? { ...send, mayBeLost: true } : send)),
    reads: history.reads.filter((read) => isJudged(read) && !mayBeGone(read)),
  }).find(({ kind }) => kinds?.includes(kind) ?? true);
  return anomaly && `${anomaly.kind}: ${anomaly.detail}`;
}
