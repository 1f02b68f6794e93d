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
import { CaseTwins, checkReplicas, invalidAssignment } from './replica-checks.ts';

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
  const twins = new CaseTwins(image);

  function check(topic: TopicState, current: PartitionState, move: Move): Refusal | undefined {
    const { index, replicas, isCancel } = move;
    // What a partition had before may include a broker that has since been unregistered.
    if (isCancel) return checkCancel(current, replicas);
    const newcomerIds = replicas.filter((id) => !current.replicas.includes(id));
    return (
      checkReplicas(image, index, replicas) ??
      (topic.isLedger ? checkOwner(image, replicas) : twins.check(topic, newcomerIds)) ??
      (allowsFactorChange ? undefined : checkSameFactor(current, replicas))
    );
  }

  function decide(move: Move): Outcome {
    const topic = image.topics.get(move.topicId);
    const current = topic?.partitions[move.index];
    if (topic === undefined || current === undefined)
      return errorFields(refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The cluster has no such partition.'));
    if (isCarriedOut(topic, current, move)) return DONE;
    if (move.partitionEpoch !== current.partitionEpoch) return { ...DONE, isStale: true };
    const fault = check(topic, current, move);
    if (fault !== undefined) return errorFields(fault);

    const next = topic.isLedger
      ? withPreferredOwner(current, move.replicas[0] ?? NO_LEADER)
      : reassign(current, move.replicas, rulesFor(image, config, topic.settings));
    if (move.isCancel && next.reassignment !== null) return errorFields(cannotCancel(move.replicas));
    changes.set(current, next);
    return DONE;
  }

  const outcomes = moves.map(decide);
  return { ok: true, records: recordsOf(changes), reply: { outcomes } };
}

/** As the repeat of a request finds it. */
function isCarriedOut({ isLedger }: TopicState, current: PartitionState, move: Move): boolean {
  if (targetReplicas(current).join() !== move.replicas.join()) return false;
  if (isLedger) return current.preferredOwner === move.replicas[0];
  return !move.isCancel || current.reassignment === null;
}

function checkCancel({ reassignment }: PartitionState, original: readonly number[]): Refusal | undefined {
  if (reassignment?.original.join() === original.join()) return undefined;
  return refusal('NO_REASSIGNMENT_IN_PROGRESS', 'The partition is not being reassigned.');
}

/** Nothing is copied, so there is no move that could wait for a broker. */
function checkOwner(image: Image, [owner = NO_LEADER, ...others]: readonly number[]): Refusal | undefined {
  if (others.length > 0)
    return invalidAssignment('A ledger partition has one replica, its owner. Its copies are on the bookies.');
  return image.isLive(owner)
    ? undefined
    : invalidAssignment(`Broker ${owner} is down, and cannot own a ledger partition.`);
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
  return invalidAssignment(
    'Too few of the original replicas are in sync for the partition to do without the new ones. ' +
      `Reassign it to ${original.join(',')} instead, which waits for them.`,
  );
}
