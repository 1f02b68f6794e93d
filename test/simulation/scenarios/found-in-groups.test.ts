// Faults of consumer groups that a seed found, told as stories.
import {
  type Api,
  ConsumerAssignment,
  ConsumerGroupHeartbeat,
  ConsumerSubscription,
  errorName,
  FindCoordinator,
  JoinGroup,
  OffsetCommit,
  type RequestInput,
  SyncGroup,
} from '@lograft/protocol';
import { expect, test } from 'vitest';
import { type Cluster, scenario } from '../cluster.ts';

const groupId = 'billing';
const SESSION_MS = 6000;
const settings = { 'offsets.topic.num.partitions': 1, 'group.initial.rebalance.delay.ms': 0 };

async function openGroup(cluster: Cluster) {
  const { name: topic } = await cluster.topic('orders');
  const ask = async <A extends Api>(api: A, version: number, request: RequestInput<A>) =>
    (await cluster.run(cluster.client.ask(cluster.node(1), api, version, request)))!;
  const join = (memberId: string, partitions: number[], groupInstanceId: string | null = null) => {
    const metadata = ConsumerSubscription.encode(
      { topics: [topic], ownedPartitions: [{ topic, partitions }] },
      1,
    );
    const timeouts = { sessionTimeoutMs: SESSION_MS, rebalanceTimeoutMs: 30_000 };
    const protocols = [{ name: 'cooperative-sticky', metadata }];
    const request = { groupId, memberId, groupInstanceId, protocolType: 'consumer', protocols, ...timeouts };
    return ask(JoinGroup, groupInstanceId === null ? 3 : 9, request);
  };
  await ask(FindCoordinator, 3, { key: groupId });
  await cluster.settle();
  return { topic, ask, join };
}

test(
  'a classic member that a consumer group has expelled cannot rejoin and commit for what is now another’s',
  scenario({ brokers: 1, settings }, async (cluster) => {
    const { topic, ask, join } = await openGroup(cluster);
    const beat = (memberEpoch: number, fields = {}) =>
      ask(ConsumerGroupHeartbeat, 1, { groupId, memberId: 'heir', memberEpoch, ...fields });
    const entering = { rebalanceTimeoutMs: 30_000, topicPartitions: [] };
    const { memberEpoch } = await beat(0, { ...entering, subscribedTopicNames: ['other'] });
    const { memberId, generationId } = await join('', []);
    await ask(SyncGroup, 3, { groupId, memberId, generationId, assignments: [] });

    await cluster.advance(SESSION_MS + 1000);
    const heir = await beat(memberEpoch, { subscribedTopicNames: [topic] });
    expect(heir.assignment?.topicPartitions).toMatchObject([{ partitions: [0] }]);
    const rejoined = await join(memberId, [0]);
    const topics = [
      { name: topic, partitions: [{ partitionIndex: 0, committedOffset: 1, committedMetadata: '' }] },
    ];
    const committed = await ask(OffsetCommit, 8, {
      groupId,
      memberId,
      generationIdOrMemberEpoch: rejoined.generationId,
      topics,
    });
    expect(
      [rejoined, committed.topics[0]!.partitions[0]!].map(({ errorCode }) => errorName(errorCode)),
    ).toEqual(['UNKNOWN_MEMBER_ID', 'UNKNOWN_MEMBER_ID']);
  }),
);

test(
  'a static member that restarts before it has given a partition up does not leave it to nobody',
  scenario({ brokers: 1, settings }, async (cluster) => {
    const { topic, ask, join } = await openGroup(cluster);
    const restartAfter = async (owned: number[], partitions: number[], lastId = '') => {
      const { memberId, generationId } = await join(lastId, owned, 'one');
      const assignment = ConsumerAssignment.encode({ assignedPartitions: [{ topic, partitions }] }, 1);
      await ask(SyncGroup, 3, { groupId, memberId, generationId, assignments: [{ memberId, assignment }] });
      const restarted = await join('', [], 'one');
      return { memberId: restarted.memberId, hasRebalanced: restarted.generationId > generationId };
    };
    const kept = await restartAfter([0], [0]);
    const withheld = await restartAfter([0], [], kept.memberId);
    expect([kept.hasRebalanced, withheld.hasRebalanced]).toEqual([false, true]);
  }),
);
