// Elections that nothing forces: those that an operator asks for, and the return of preferred leaders.
import {
  type ChangeOwner,
  type ElectPartitionLeaders,
  type Image,
  NO_LEADER,
  type PartitionState,
  type TopicState,
} from '@lograft/metadata';
import { errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { electInSync, electPreferred, settle } from './election.ts';
import { changeOwner, withOwner } from './ledgers/ownership.ts';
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
    const preferred = topic.isLedger ? current.preferredOwner : current.replicas[0];
    if (isUnclean ? current.leader !== NO_LEADER : current.leader === preferred) {
      return refusal('ELECTION_NOT_NEEDED', 'The partition already has such a leader.');
    }
    const rules = rulesFor(image, config, topic.settings);
    // A ledger partition is leaderless only while no broker is live, and then neither election finds one.
    const next =
      isUnclean && !topic.isLedger
        ? settle(current, { ...rules, allowsUnclean: true })
        : withPreferred(image, topic, current);
    changes.set(current, next);
    if (next !== current) return { ok: true };
    return isUnclean
      ? refusal('ELIGIBLE_LEADERS_NOT_AVAILABLE', 'No replica of the partition is live.')
      : refusal(
          'PREFERRED_LEADER_NOT_AVAILABLE',
          `The preferred leader is ${topic.isLedger ? 'down' : 'not in the ISR, or its disk is full'}.`,
        );
  }

  const outcomes = partitions.map((partition) => errorFields(elect(partition)));
  return { ok: true, records: recordsOf(changes), reply: { outcomes } };
}

/** Gives a partition to one broker: any live one for ledgers, and otherwise a member of the ISR. */
export function moveLeader(image: Image, request: RequestOf<typeof ChangeOwner>): Decision {
  const { topicId, index, brokerId } = request;
  const topic = image.topics.get(topicId);
  const current = topic?.partitions[index];
  if (topic === undefined || current === undefined)
    return refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The cluster has no such partition.');
  if (topic.isLedger) return changeOwner(image, current, brokerId);
  if (!current.isr.includes(brokerId))
    return refusal('ELIGIBLE_LEADERS_NOT_AVAILABLE', `Broker ${brokerId} is not in the ISR.`);
  if (image.isFull(brokerId) && current.leader !== brokerId)
    return refusal('ELIGIBLE_LEADERS_NOT_AVAILABLE', `The disk of broker ${brokerId} is full.`);
  return decided(recordsOf(new Map([[current, electInSync(current, brokerId)]])));
}

export function rebalanceLeaders(image: Image): Decision {
  const changes = new Map<PartitionState, PartitionState>();
  for (const topic of image.topics.values()) {
    for (const current of topic.partitions) changes.set(current, withPreferred(image, topic, current));
  }
  return decided(recordsOf(changes).slice(0, MAX_MOVES_PER_REBALANCE));
}

function withPreferred(image: Image, { isLedger }: TopicState, current: PartitionState): PartitionState {
  if (!isLedger) return image.isFull(current.replicas[0] ?? NO_LEADER) ? current : electPreferred(current);
  return image.isLive(current.preferredOwner) ? withOwner(current, current.preferredOwner) : current;
}
