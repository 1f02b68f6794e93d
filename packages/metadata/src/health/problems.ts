import { NO_LEADER } from '../records.ts';
import { bookieIdsOf, isReadable, isWritableWith } from './ledger-margins.ts';
import { NO_CONTROLLER, ofNodes, ofPartitions, type Problem } from './problem.ts';
import type { ClusterSnapshot, NodeSnapshot } from './snapshot.ts';

/** What is wrong, the critical first. A healthy cluster has nothing. */
export function findProblems(cluster: ClusterSnapshot): Problem[] {
  // The rest of the snapshot is then only what one node last heard.
  if (cluster.controller === null) return [NO_CONTROLLER];
  return [
    ...cluster.nodes.flatMap((node) => problemsOfNode(cluster, node)),
    ...problemsOfPartitions(cluster),
    ...problemsOfLedgers(cluster),
  ].sort((a, b) => Number(b.isCritical) - Number(a.isCritical));
}

function problemsOfNode({ quorum }: ClusterSnapshot, { id, state, disk }: NodeSnapshot): Problem[] {
  if (state === 'down') return [ofNodes('NODE_DOWN', [id], `Node ${id} is down.`)];
  const problems: Problem[] = [];
  if (state === 'unready')
    problems.push(
      ofNodes('NODE_UNREADY', [id], `Node ${id} is running but not serving: it may be starting.`),
    );
  if (disk?.isFull)
    problems.push(ofNodes('DISK_FULL', [id], `Node ${id} is out of disk space, and refuses writes.`));
  const isBehind = quorum.some(({ nodeId, isVoter, isCaughtUp }) => nodeId === id && isVoter && !isCaughtUp);
  if (isBehind && state === 'up')
    problems.push(ofNodes('VOTER_BEHIND', [id], `Voter ${id} has not caught up with the controller.`));
  return problems;
}

/** Each partition counts under the worst that is true of it. */
function problemsOfPartitions({ partitions, ledgerPartitions }: ClusterSnapshot): Problem[] {
  const led = partitions.filter(({ leader }) => leader !== NO_LEADER);
  return [
    ...ofPartitions(
      'PARTITIONS_OFFLINE',
      [
        ...partitions.filter(({ leader }) => leader === NO_LEADER),
        ...ledgerPartitions.filter(({ owner }) => owner === NO_LEADER),
      ],
      (some) => `${some} cannot be read or written, for lack of a leader.`,
    ),
    ...ofPartitions(
      'PARTITIONS_UNDER_MIN_ISR',
      led.filter(({ isr, minInsyncReplicas }) => isr.length < minInsyncReplicas),
      (some) => `${some} cannot commit writes, with fewer in-sync replicas than min.insync.replicas.`,
    ),
    ...ofPartitions(
      'PARTITIONS_UNDER_REPLICATED',
      led.filter(
        ({ isr, replicas, minInsyncReplicas }) =>
          isr.length >= minInsyncReplicas && isr.length < replicas.length,
      ),
      (some) => `A replica is out of sync in ${some}.`,
    ),
  ];
}

function problemsOfLedgers({ nodes, ledgerPartitions, writableBookieIds }: ClusterSnapshot): Problem[] {
  const isUp = (bookieId: number): boolean =>
    nodes.some(({ id, state }) => id === bookieId && state === 'up');
  const writableCount = writableBookieIds.filter(isUp).length;
  return [
    ...ofPartitions(
      'LEDGERS_UNREADABLE',
      ledgerPartitions.filter((each) => !isReadable(each, isUp)),
      (some) => `${some} may have records whose every bookie is down.`,
    ),
    ...ofPartitions(
      'LEDGERS_UNWRITABLE',
      ledgerPartitions.filter((each) => !isWritableWith(each, writableCount)),
      (some) => `${some} cannot be written: too few bookies are up and have room.`,
    ),
    ...ofPartitions(
      'LEDGERS_UNDER_REPLICATED',
      ledgerPartitions.filter((each) => isReadable(each, isUp) && !bookieIdsOf(each).every(isUp)),
      (some) => `A bookie is missing from the ledgers of ${some}.`,
    ),
  ];
}
