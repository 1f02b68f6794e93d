// Observes consumer groups by raw requests, so that it works on Apache Kafka too.
import {
  ConsumerAssignment,
  ConsumerGroupDescribe,
  DescribeGroups,
  FindCoordinator,
  OffsetFetch,
} from '@lograft/protocol';
import { anyBroker, only } from './admin.ts';
import type { ClusterNode } from './cluster-node.ts';
import type { Cluster } from './cluster.ts';
import { ask } from './raw-connection.ts';
import { waitFor } from './wait.ts';

export async function coordinatorOf(cluster: Cluster, groupId: string): Promise<ClusterNode> {
  const { nodeId } = await waitFor(
    `a coordinator of ${groupId}`,
    () => ask(anyBroker(cluster), FindCoordinator, 3, { key: groupId }),
    { until: (found) => found.errorCode === 0 && cluster.node(found.nodeId).running },
  );
  return cluster.node(nodeId);
}

/** In the order of the partitions, leaving out those that have none. */
export async function committedOffsets(cluster: Cluster, groupId: string, topic: string): Promise<number[]> {
  const { topics } = await ask(await coordinatorOf(cluster, groupId), OffsetFetch, 7, {
    groupId,
    topics: null,
  });
  return (topics.find(({ name }) => name === topic)?.partitions ?? [])
    .sort((a, b) => a.partitionIndex - b.partitionIndex)
    .map(({ committedOffset }) => committedOffset);
}

/** Waits until the group is stable under that protocol, and its members hold these numbers of partitions. */
export async function waitForStableGroup(
  cluster: Cluster,
  groupId: string,
  type: 'classic' | 'consumer',
  shares: readonly number[],
): Promise<void> {
  const describe = type === 'classic' ? describeClassic : describeConsumer;
  await waitFor(
    `${groupId} to be stable as ${shares.join('+')}`,
    async () => describe(await coordinatorOf(cluster, groupId), groupId),
    {
      until: ({ state, assignments }) => {
        const counts = assignments.map((topics) => topics.flatMap(({ partitions }) => partitions).length);
        return state === 'Stable' && counts.sort((a, b) => a - b).join() === shares.join();
      },
    },
  );
}

interface Described {
  readonly state: string;
  readonly assignments: { partitions: number[] }[][];
}

async function describeClassic(coordinator: ClusterNode, groupId: string): Promise<Described> {
  const { groupState, members } = only(
    (await ask(coordinator, DescribeGroups, 5, { groups: [groupId] })).groups,
  );
  const assigned = members.filter(({ memberAssignment }) => memberAssignment.length > 0);
  return {
    state: groupState,
    assignments: assigned.map(
      (member) => ConsumerAssignment.decode(member.memberAssignment).assignedPartitions,
    ),
  };
}

async function describeConsumer(coordinator: ClusterNode, groupId: string): Promise<Described> {
  const { groups } = await ask(coordinator, ConsumerGroupDescribe, 1, { groupIds: [groupId] });
  const { groupState, members } = only(groups);
  return { state: groupState, assignments: members.map(({ assignment }) => assignment.topicPartitions) };
}
