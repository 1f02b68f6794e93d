import { bookieIdsOf, isReadable, isWritableWith } from './ledger-margins.ts';
import { NO_CONTROLLER, ofNodes, ofPartitions, type Problem } from './problem.ts';
import type { ClusterSnapshot } from './snapshot.ts';

/**
 * What clients would suffer if the node stopped now. Another node counts only if it has just answered: the
 * metadata may not show yet that it has died.
 */
export function findStopBlockers(cluster: ClusterSnapshot, nodeId: number): Problem[] {
  if (cluster.controller === null) return [NO_CONTROLLER];
  const remaining = cluster.nodes.filter(({ id, state }) => id !== nodeId && state === 'up');
  const remains = (otherId: number): boolean => remaining.some(({ id }) => id === otherId);
  const isBroker = cluster.nodes.some(({ id, roles }) => id === nodeId && roles.includes('broker'));
  return [
    ...forQuorum(cluster, nodeId, remains),
    ...(isBroker && !remaining.some(({ roles }) => roles.includes('broker'))
      ? [ofNodes('NO_BROKER', [nodeId], 'No other broker is up.')]
      : []),
    ...forPartitions(cluster, nodeId, remains),
    ...forLedgers(cluster, nodeId, remains),
  ];
}

/** A voter that is shutting down keeps up to the last, so that alone is not enough. */
function forQuorum({ quorum }: ClusterSnapshot, nodeId: number, remains: (id: number) => boolean): Problem[] {
  const voters = quorum.filter(({ isVoter }) => isVoter);
  if (!voters.some((voter) => voter.nodeId === nodeId)) return [];
  const others = voters.filter((voter) => voter.nodeId !== nodeId);
  const absentIds = others
    .filter((voter) => !voter.isCaughtUp || !remains(voter.nodeId))
    .map((voter) => voter.nodeId);
  const leftCount = others.length - absentIds.length;
  if (leftCount * 2 > voters.length) return [];
  const absent = absentIds.length > 0 ? ` Down or behind: ${absentIds.join(', ')}.` : '';
  const message = `The controller needs a majority of the voters, and ${leftCount} of ${voters.length} would be left.${absent}`;
  return [ofNodes('QUORUM_LOST', absentIds, message)];
}

/** A replica that is still catching up is needed too, if the partition is short without it. */
function forPartitions(
  { partitions, nodes }: ClusterSnapshot,
  nodeId: number,
  remains: (id: number) => boolean,
): Problem[] {
  // A broker with a full disk stays in the ISR until it has lagged for long enough, but takes no records.
  const isWriting = (otherId: number): boolean =>
    remains(otherId) && !nodes.some(({ id, disk }) => id === otherId && disk?.isFull);
  const own = partitions.filter(({ replicas }) => replicas.includes(nodeId));
  return [
    ...ofPartitions(
      'PARTITIONS_OFFLINE',
      own.filter(({ isr }) => !isr.some(remains)),
      (some) => `${some} would have no in-sync replica.`,
    ),
    ...ofPartitions(
      'PARTITIONS_UNDER_MIN_ISR',
      own.filter(
        ({ isr, minInsyncReplicas }) => isr.some(remains) && isr.filter(isWriting).length < minInsyncReplicas,
      ),
      (some) => `${some} would have fewer in-sync replicas than min.insync.replicas.`,
    ),
  ];
}

function forLedgers(
  { ledgerPartitions, writableBookieIds }: ClusterSnapshot,
  nodeId: number,
  remains: (id: number) => boolean,
): Problem[] {
  const writableCount = writableBookieIds.filter(remains).length;
  return [
    ...ofPartitions(
      'LEDGERS_UNREADABLE',
      ledgerPartitions.filter((each) => bookieIdsOf(each).includes(nodeId) && !isReadable(each, remains)),
      (some) => `${some} could have records whose every bookie is down.`,
    ),
    ...ofPartitions(
      'LEDGERS_UNWRITABLE',
      ledgerPartitions.filter(
        (each) => writableBookieIds.includes(nodeId) && !isWritableWith(each, writableCount),
      ),
      (some) => `${some} would have too few bookies for ledger.ack.quorum.`,
    ),
  ];
}
