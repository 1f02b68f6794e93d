import type { LedgerState } from '@lograft/metadata';
import { Status } from '../../../../packages/ledger/src/internals.fixture.ts';
import type { ClusterNode } from '../../cluster-node.ts';
import type { Watched, Watcher } from '../watcher.ts';
import type { LedgerRecord } from './ledger-record.ts';

export const LEDGER_MOMENTS = [
  'an entry short of its quorum',
  'a recovery',
  'a fence',
  'a write-back',
  'a roll',
  'an ensemble change',
  'a succession',
  'a deleted ledger',
] as const;

/** `onMoment` gets the nodes that play a part, the chief one first. */
export function watchForLedgerMoments(
  { cluster, ledgers }: Watched,
  onMoment: (moment: (typeof LEDGER_MOMENTS)[number], nodes: ClusterNode[]) => void,
): Watcher {
  const nodesOf = (ids: readonly number[]) =>
    [...new Set(ids)].filter((id) => id >= 0).map((id) => cluster.node(id));
  const bookiesOf = ({ fragments }: LedgerState) =>
    fragments.at(-1)!.ensemble.map(({ bookieId }) => bookieId);
  const castOf = ({ partition, state }: LedgerRecord, ...chiefs: number[]) =>
    nodesOf([...chiefs, partition.state.leader, ...bookiesOf(state)]);
  return {
    onAdd({ node, ledger, entry, status, isRecovery }) {
      if (status !== Status.OK) return;
      if (isRecovery) onMoment('a write-back', castOf(ledger));
      else if (entry.acknowledgedBy.size === 1)
        onMoment('an entry short of its quorum', castOf(ledger, ...(entry.entryId % 2 ? [node.id] : [])));
    },
    onFence: (node, ledger) => onMoment('a fence', castOf(ledger, node.id)),
    onState(partition, before) {
      if (!partition.isLedger || partition.state.leaderEpoch === before.leaderEpoch) return;
      const open = ledgers.live.find((each) => each.partition === partition && each.state.sealed === null);
      if (open !== undefined) onMoment('a recovery', castOf(open));
    },
    onLedger(ledger, before) {
      const { state, isDeleted } = ledger;
      const successors = state.successions.map(({ successor }) => successor.bookieId);
      if (isDeleted) onMoment('a deleted ledger', nodesOf(bookiesOf(state)));
      else if (before === undefined) onMoment('a roll', castOf(ledger));
      else if (successors.length > 0) onMoment('a succession', nodesOf([...successors, ...bookiesOf(state)]));
      else if (state.sealed === null && bookiesOf(state).join() !== bookiesOf(before).join())
        onMoment('an ensemble change', castOf(ledger));
    },
  };
}
