import {
  type Image,
  NO_LEADER,
  type PartitionState,
  type ReassignPartitions,
  targetReplicas,
  type TopicState,
} from '@lograft/metadata';
import { errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import type { ControllerConfig, Decision } from './decision.ts';
import { reassign } from './election.ts';
import { withPreferredOwner } from './ledgers/ownership.ts';
import { recordsOf, rulesFor } from './partition-decisions.ts';
import { checkReplicas } from './topic-decisions.ts';

type Request = RequestOf<typeof ReassignPartitions>;
type Move = Request['moves'][number];
type Outcome = ReturnType<typeof errorFields> & { readonly isStale?: boolean };

const DONE = errorFields({ ok: true });

/** Each partition succeeds or fails by itself. */
export function reassignPartitions(
  image: Image,
  config: ControllerConfig,
  { allowsFactorChange, moves }: Request,
): Decision<{ outcomes: Outcome[] }> {
  const changes = new Map<PartitionState, PartitionState>();

  function decide(move: Move): Outcome {
    const topic = image.topics.get(move.topicId);
    const current = topic?.partitions[move.index];
    if (topic === undefined || current === undefined)
      return errorFields(refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The cluster has no such partition.'));
    const fault =
      checkReplicas(image, move.index, move.replicas) ??
      (allowsFactorChange || move.isCancel ? undefined : checkSameFactor(current, move.replicas));
    if (fault !== undefined) return errorFields(fault);
    if (isCarriedOut(topic, current, move)) return DONE;
    if (move.partitionEpoch !== current.partitionEpoch) return { ...DONE, isStale: true };

    const next = topic.isLedger
      ? withPreferredOwner(image, current, move.replicas[0] ?? NO_LEADER)
      : reassign(current, move.replicas, rulesFor(image, config, topic.settings));
    if (move.isCancel && next.reassignment !== null) return errorFields(cannotCancel(move.replicas));
    changes.set(current, next);
    return DONE;
  }

  const outcomes = moves.map(decide);
  return { ok: true, records: recordsOf(changes), reply: { outcomes } };
}

/** As the repeat of a request finds it. Of the brokers given for a ledger partition only the first counts. */
function isCarriedOut(
  { isLedger }: TopicState,
  current: PartitionState,
  { replicas, isCancel }: Move,
): boolean {
  if (isLedger) return current.preferredOwner === replicas[0] && current.leader === replicas[0];
  return targetReplicas(current).join() === replicas.join() && !(isCancel && current.reassignment !== null);
}

function checkSameFactor(current: PartitionState, replicas: readonly number[]): Refusal | undefined {
  const factor = targetReplicas(current).length;
  if (factor === replicas.length) return undefined;
  return refusal(
    'INVALID_REPLICATION_FACTOR',
    `This would change the replication factor from ${factor} to ${replicas.length}, which the request forbids.`,
  );
}

function cannotCancel(original: readonly number[]): Refusal {
  return refusal(
    'INVALID_REPLICA_ASSIGNMENT',
    'Too few of the original replicas are in sync for the partition to do without the new ones. ' +
      `Reassign it to ${original.join(',')} instead, which waits for them.`,
  );
}
