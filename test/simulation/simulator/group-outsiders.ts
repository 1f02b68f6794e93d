// Clients that talk to the group's coordinator without being members.
import { OFFSETS_TOPIC } from '@lograft/coordinator';
import { FindCoordinator, OffsetCommit, OffsetFetch } from '@lograft/protocol';
import type { ClusterNode } from '../cluster-node.ts';
import type { Settings } from '../cluster.ts';
import { GROUP_ID, type GroupPlan } from './group-plan.ts';
import type { OffsetWrite } from './group-wiretap.ts';
import type { PartitionRecord } from './partition-record.ts';
import type { Actor } from './workload.ts';

/** The first FindCoordinator creates the topic. Every broker has its settings before the faults begin. */
export async function createInternalTopic(actor: Actor, topic: string, settings: Settings): Promise<void> {
  const { raw, dice } = actor;
  const { cluster } = actor.workload;
  const request = { key: GROUP_ID, keyType: topic === OFFSETS_TOPIC ? 0 : 1, coordinatorKeys: [] };
  while ((await raw.ask(dice.pick(cluster.brokers), FindCoordinator, 3, request))?.errorCode !== 0)
    await actor.pause(100);
  while ((await raw.alterTopic(dice.pick(cluster.brokers), topic, settings)) !== 'NONE')
    await actor.pause(100);
  while (cluster.unsettled() !== undefined) await actor.pause(100);
}

export function coordinatorOf(actor: Actor): ClusterNode {
  return actor.leaderOf(actor.workload.observer.partitions.find(({ topic }) => topic === OFFSETS_TOPIC)!);
}

/** In the order of the partitions. Undefined if the coordinator did not say. */
export async function fetchOffsets(actor: Actor, partitions: readonly PartitionRecord[]) {
  const topics = partitions.map(({ topic, state }) => ({ name: topic, partitionIndexes: [state.index] }));
  const request = { groupId: GROUP_ID, topics, groups: [] };
  const answer = await actor.raw.ask(coordinatorOf(actor), OffsetFetch, 7, request, 300);
  if (answer?.errorCode !== 0) return undefined;
  return answer.topics.flatMap((topic) => topic.partitions.map(({ committedOffset }) => committedOffset));
}

/** Asks most often while the coordinator moves, to be the first that the new one answers. */
export async function auditOffsets(actor: Actor, { topics }: GroupPlan): Promise<void> {
  const { workload } = actor;
  const partitions = workload.partitions.filter(({ topic }) => topics.includes(topic));
  let lastToAnswer: ClusterNode | undefined;
  while (!workload.isOver) {
    const coordinator = coordinatorOf(actor);
    if (coordinator !== lastToAnswer || actor.dice.oneIn(30)) {
      lastToAnswer = (await fetchOffsets(actor, partitions)) && coordinator;
    }
    await actor.pause(40);
  }
}

/** Sends a commit again after its partition has gone to another member, as if the network had held it. */
export async function replayOldCommits(actor: Actor): Promise<void> {
  const { workload } = actor;
  const lastWrites = new Map<string, OffsetWrite>();
  const overtaken: OffsetWrite[] = [];
  workload.observer.add('zombie', {
    onOffsetAnswered(write) {
      if (write.error === 'NONE') lastWrites.set(write.partition, write);
    },
    onOwnership({ partition, member, epoch, era }) {
      const last = lastWrites.get(partition);
      if (last === undefined || last.member === member || last.era !== era || last.epoch >= epoch) return;
      lastWrites.delete(partition);
      overtaken.push(last);
    },
  });
  while (!workload.isOver) {
    const write = overtaken.pop();
    if (write !== undefined) {
      const [name, index] = write.partition.split('-') as [string, string];
      const partitions = [
        { partitionIndex: Number(index), committedOffset: write.offset, committedMetadata: '' },
      ];
      await actor.raw.ask(
        coordinatorOf(actor),
        OffsetCommit,
        9,
        { ...write.request, topics: [{ name, partitions }] },
        1000,
      );
    }
    await actor.pause(300);
  }
}
