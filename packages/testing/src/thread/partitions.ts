// From a topic's name to the brokers' own partitions.
import {
  ChangeOwner,
  NO_LEADER,
  type PartitionState as Assignment,
  quote,
  type TopicState,
} from '@lograft/metadata';
import type { Partition } from '@lograft/partition';
import { type Call, expectThat, Obstacle } from './call.ts';
import { OWN_CALLER } from './direct.ts';
import { CONTROLLER_TIMEOUT_MS, expectSpread } from './members.ts';
import type { TestNode } from './test-node.ts';

const MAX_NAMED_TOPICS = 10;

export interface Lead {
  /** Such as `orders-0`. */
  readonly name: string;
  readonly leader: TestNode;
  readonly assignment: Assignment;
  readonly partition: Partition;
}

export function topicNamed(call: Call, name: string): TopicState {
  const { image } = call.fleet;
  const topic = image.topicNamed((call.topic = name));
  if (topic !== undefined) return topic;
  const names = Array.from(image.topics.values(), (each) => each.name).sort();
  const known = names.slice(0, MAX_NAMED_TOPICS).join(', ') + (names.length > MAX_NAMED_TOPICS ? ', …' : '');
  throw new Error(`The cluster has no topic ${quote(name)}; it has ${known || 'none'}.`);
}

export function assignmentOf({ name, partitions }: TopicState, index: number): Assignment {
  const assignment = partitions[index];
  if (assignment !== undefined) return assignment;
  throw new Error(`The topic ${name} has no partition ${index}; its last is ${partitions.length - 1}.`);
}

/** Throws an obstacle unless the partition has a leader that serves it. */
export async function leadOf(call: Call, topic: TopicState, index: number): Promise<Lead> {
  const name = `${topic.name}-${index}`;
  if (!call.fleet.image.topics.has(topic.id)) throw new Error(`The topic ${topic.name} has been deleted.`);
  const assignment = assignmentOf(topic, index);
  expectThat(assignment.leader !== NO_LEADER, `${name} has no leader`);
  const leader = call.fleet.broker(assignment.leader);
  const partition = await call.ask(leader, ({ context }) => context.partitions.led(topic.id, index));
  expectThat(partition?.leaderEpoch === assignment.leaderEpoch, `${leader.name} does not serve ${name} yet`);
  return { name, leader, assignment, partition };
}

export function leaderOf(call: Call, topic: TopicState, index: number): Promise<number> {
  return call.until(async () => {
    const { leader } = await leadOf(call, topic, index);
    expectSpread(call.fleet);
    return leader.id;
  });
}

export async function expectFullIsr(call: Call, topic: TopicState): Promise<void> {
  for (const index of topic.partitions.keys()) {
    const { name, assignment } = await leadOf(call, topic, index);
    for (const id of assignment.replicas) {
      const replica = call.fleet.broker(id);
      // The ISR still has a broker whose fault the controller has yet to notice.
      expectThat(replica.isReady, replica.status);
      expectThat(assignment.isr.includes(id), `${replica.name} is not in the ISR of ${name}`);
    }
  }
}

/** A replica that is on its way back into the ISR is waited for. */
export async function moveLeader(call: Call, topic: TopicState, index: number, id: number): Promise<void> {
  const target = call.fleet.broker(id);
  const refuse = (reason: string): Error =>
    new Error(`Broker ${id} cannot lead ${topic.name}-${index}: ${reason}.`);
  const { replicas } = assignmentOf(topic, index);
  if (!topic.isLedger && !replicas.includes(id)) throw refuse(`its replicas are ${replicas.join(', ')}`);
  await call.until(async () => {
    if (!target.isConnected) throw refuse(target.status);
    const request = { origin: OWN_CALLER, topicId: topic.id, index, brokerId: id };
    const outcome = await call.ask(target, ({ context }) =>
      context.controller.call(ChangeOwner, request, CONTROLLER_TIMEOUT_MS),
    );
    if (outcome.ok) return;
    if (outcome.error === 'UNKNOWN_TOPIC_OR_PARTITION') throw refuse('it has been deleted');
    throw new Obstacle(`the controller says ${quote(outcome.message)}`);
  });
  await leaderOf(call, topic, index);
}
