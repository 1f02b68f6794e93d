// What each goal lets a plan change in one partition, and when it is refused.
import { OperatorError } from '@lograft/host';
import { counted } from '../../progress.ts';
import { type Goal, nameOf, type Partition, without } from './layout.ts';
import type { Choice } from './spread.ts';

export type Freedom = Pick<Choice, 'fixed' | 'count' | 'candidates'>;

export interface Targets {
  /** Without the broker that is being drained. */
  readonly liveIds: readonly number[];
  /** A plan may name no other, so a partition that changes at all loses its replicas on any other. */
  readonly registeredIds: readonly number[];
  /** These get no new replica. */
  readonly fullIds: readonly number[];
}

function unchanged(fixed: readonly number[]): Freedom {
  return { fixed, count: 0, candidates: [] };
}

export function freedomOfReplicas(partition: Partition, goal: Goal, targets: Targets): Freedom {
  const { replicas, isLedger } = partition;
  if (isLedger) return unchanged([]);
  if (!isConcerned(partition, goal)) return unchanged(replicas);
  const known = replicas.filter((id) => targets.registeredIds.includes(id));
  // A replica on a broker that is down stays, since the broker may be back in a minute.
  if (goal.kind === 'balance')
    return filledUp(partition, without(known, targets.liveIds), replicas.length, targets);
  if (partition.leader === undefined) {
    throw new OperatorError(
      `${nameOf(partition)} has no leader, so its last complete copy is on a broker that is down. Start that broker, or delete the topic.`,
    );
  }
  if (goal.kind === 'drain')
    return filledUp(partition, without(known, [goal.brokerId]), replicas.length, targets);
  return goal.replicationFactor > replicas.length
    ? filledUp(partition, known, goal.replicationFactor, targets)
    : thinnedOut(partition, goal.replicationFactor);
}

/** `replicas` are those that the partition is to have. */
export function freedomOfLeader(
  partition: Partition,
  replicas: readonly number[],
  goal: Goal,
  { liveIds }: Targets,
): Freedom {
  if (!isConcerned(partition, goal)) return unchanged(partition.replicas.slice(0, 1));
  const candidates = liveIds.filter((id) => partition.isLedger || replicas.includes(id));
  if (candidates.length === 0)
    throw new OperatorError(`No other live broker could lead ${nameOf(partition)}.`);
  // Like its replicas, the leads of a broker that is down wait for it.
  const [preferred = -1] = partition.replicas;
  const isWaiting = goal.kind === 'balance' && replicas.includes(preferred) && !liveIds.includes(preferred);
  return isWaiting ? unchanged([preferred]) : { fixed: [], count: 1, candidates };
}

function isConcerned({ topic, replicas, movingFrom, leader, isLedger }: Partition, goal: Goal): boolean {
  if (goal.kind === 'balance') return leader !== undefined && movingFrom === undefined;
  if (goal.kind === 'drain') return replicas.includes(goal.brokerId);
  return goal.topics.has(topic) && !isLedger && replicas.length !== goal.replicationFactor;
}

function filledUp(partition: Partition, fixed: readonly number[], total: number, targets: Targets): Freedom {
  const fullIds = without(targets.fullIds, partition.replicas);
  const candidates = without(targets.liveIds, [...fixed, ...fullIds]);
  const count = total - fixed.length;
  if (count <= candidates.length) return { fixed, count, candidates };
  const able = counted(fixed.length + candidates.length, 'broker');
  const full = fullIds.length === 0 ? '' : `, as broker ${fullIds[0]} is full`;
  throw new OperatorError(
    `${nameOf(partition)} needs ${counted(total, 'replica')}, and only ${able} could hold one${full}. Add a broker, or choose a lower replication factor.`,
  );
}

/** Only replicas that are in sync are kept, so no record depends on one that is dropped. */
function thinnedOut(partition: Partition, count: number): Freedom {
  const { topic, replicas, isr, minInsyncReplicas = 1 } = partition;
  if (count < minInsyncReplicas) {
    throw new OperatorError(
      `Topic ${topic} has min.insync.replicas=${minInsyncReplicas}, so it needs that many replicas. Lower the setting first.`,
    );
  }
  const candidates = replicas.filter((id) => isr.includes(id));
  if (count <= candidates.length) return { fixed: [], count, candidates };
  throw new OperatorError(
    `${nameOf(partition)} has only ${counted(candidates.length, 'replica')} in sync, and ${count} are to be kept.`,
  );
}
