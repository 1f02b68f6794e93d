// Elections that nothing forces: those that an operator asks for, and the return of preferred leaders.
import { type ElectPartitionLeaders, type Image, NO_LEADER, type PartitionState } from '@lograft/metadata';
import { errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { electPreferred, settle } from './election.ts';
import { recordsOf, rulesFor } from './partition-decisions.ts';

/** Each move interrupts a partition's clients, so many are spread over several checks. */
const MAX_MOVES_PER_REBALANCE = 1000;

export function electLeaders(
  image: Image,
  config: ControllerConfig,
  { isUnclean, partitions }: RequestOf<typeof ElectPartitionLeaders>,
): Decision<{ outcomes: ReturnType<typeof errorFields>[] }> {
  const changes = new Map<PartitionState, PartitionState>();

  function elect({ topicId, index }: { topicId: string; index: number }): Refusal | { ok: true } {
    const topic = image.topics.get(topicId);
    const current = topic?.partitions[index];
    if (topic === undefined || current === undefined) {
      return refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The cluster has no such partition.');
    }
    if (isUnclean ? current.leader !== NO_LEADER : current.leader === current.replicas[0]) {
      return refusal('ELECTION_NOT_NEEDED', 'The partition already has such a leader.');
    }
    const rules = rulesFor(image, config, {
      settings: topic.settings,
      replicaCount: current.replicas.length,
    });
    const next = isUnclean ? settle(current, { ...rules, allowsUnclean: true }) : electPreferred(current);
    changes.set(current, next);
    if (next !== current) return { ok: true };
    return isUnclean
      ? refusal('ELIGIBLE_LEADERS_NOT_AVAILABLE', 'No replica of the partition is live.')
      : refusal('PREFERRED_LEADER_NOT_AVAILABLE', 'The preferred leader is not in the ISR.');
  }

  const outcomes = partitions.map((partition) => errorFields(elect(partition)));
  return { ok: true, records: recordsOf(changes), reply: { outcomes } };
}

export function rebalanceLeaders(image: Image): Decision {
  const partitions = [...image.topics.values()].flatMap((topic) => topic.partitions);
  const changes = new Map(partitions.map((current) => [current, electPreferred(current)]));
  return decided(recordsOf(changes).slice(0, MAX_MOVES_PER_REBALANCE));
}
