import { OffsetCommit, OffsetDelete, OffsetFetch } from '@lograft/protocol';
import * as z from 'zod/mini';
import type { Outcome } from '../client-error.ts';
import type { Coordinator } from '../cluster/coordinator.ts';
import { Answers, byTopic, partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { rule, type Rules, wholeNumber } from '../option-rules.ts';
import { checkPartitions, offsetRules, partitionRules } from './arguments.ts';
import type { Calls } from './calls.ts';
import { acceptedBy, coordinatorOf, describeGroup } from './groups.ts';
import { promptEnds } from './offsets.ts';
import { comparePartitions } from './order.ts';
import type { GroupOffset, MemberIdentity, PartitionLag } from './types.ts';

const groupOffsetRules: Rules<GroupOffset> = {
  ...offsetRules,
  leaderEpoch: wholeNumber(0),
  metadata: rule('a string', z.string()),
};

export async function listGroupOffsets(calls: Calls, groupId: string): Promise<GroupOffset[]> {
  const coordinator = coordinatorOf(calls, groupId);
  return calls.read(`list the offsets of ${coordinator.label}`, async () => {
    // Version 2 is the first that can ask for all, and those past 7 only add asking about several groups.
    const response = await coordinator.request(
      OffsetFetch,
      { groupId, topics: null },
      { versions: { min: 2, max: 7 } },
    );
    const offsets = acceptedBy(coordinator, response).topics.flatMap(({ name: topic, partitions }) =>
      partitions.map((answer) => {
        const place = { topic, partition: answer.partitionIndex };
        const { committedOffset, committedLeaderEpoch, metadata } = acceptedBy(
          coordinator,
          answer,
          partitionLabel(place),
        );
        return {
          ...place,
          offset: committedOffset,
          leaderEpoch: committedLeaderEpoch < 0 ? undefined : committedLeaderEpoch,
          metadata: metadata || undefined,
        };
      }),
    );
    return offsets.filter(({ offset }) => offset >= 0).sort(comparePartitions);
  });
}

export async function alterGroupOffsets(
  calls: Calls,
  groupId: string,
  offsets: readonly GroupOffset[],
): Promise<void> {
  const coordinator = coordinatorOf(calls, groupId);
  checkPartitions('alterGroupOffsets', offsets, groupOffsetRules);
  if (offsets.length === 0) return;
  const topics = byTopic(offsets).map(([name, places]) => ({
    name,
    partitions: places.map(({ partition, offset, leaderEpoch = -1, metadata = '' }) => ({
      partitionIndex: partition,
      committedOffset: offset,
      committedLeaderEpoch: leaderEpoch,
      committedMetadata: metadata,
    })),
  }));
  await calls.change(`alter the offsets of ${coordinator.label}`, async () =>
    acceptAll(
      coordinator,
      offsets,
      await coordinator.request(OffsetCommit, { groupId, memberId: '', topics }),
    ),
  );
}

export async function deleteGroupOffsets(
  calls: Calls,
  groupId: string,
  partitions: readonly TopicPartition[],
): Promise<void> {
  const coordinator = coordinatorOf(calls, groupId);
  // What `listGroupOffsets` gives can be handed back as it is.
  checkPartitions<Partial<GroupOffset> & TopicPartition>('deleteGroupOffsets', partitions, {
    ...groupOffsetRules,
    ...partitionRules,
    offset: { ...offsetRules.offset, isRequired: false },
  });
  const topics = byTopic(partitions).map(([name, places]) => ({
    name,
    partitions: places.map(({ partition }) => ({ partitionIndex: partition })),
  }));
  await calls.change(`delete offsets of ${coordinator.label}`, async () =>
    acceptAll(
      coordinator,
      partitions,
      acceptedBy(coordinator, await coordinator.request(OffsetDelete, { groupId, topics })),
    ),
  );
}

interface ByPartition {
  readonly topics: readonly { name: string; partitions: readonly (Outcome & { partitionIndex: number })[] }[];
}

function acceptAll(
  coordinator: Coordinator,
  places: readonly TopicPartition[],
  { topics }: ByPartition,
): void {
  const answers = new Answers<Outcome>();
  for (const { name, partitions } of topics)
    for (const answer of partitions) answers.add(name, answer.partitionIndex, answer);
  for (const place of places) acceptedBy(coordinator, answers.for(place), partitionLabel(place));
}

export async function describeGroupLag(calls: Calls, groupId: string): Promise<PartitionLag[]> {
  const { members } = await describeGroup(calls, groupId);
  const committed = new Answers<GroupOffset>();
  const owners = new Answers<MemberIdentity>();
  const places: TopicPartition[] = [];
  for (const offset of await listGroupOffsets(calls, groupId)) {
    committed.add(offset.topic, offset.partition, offset);
    places.push(offset);
  }
  for (const { memberId, groupInstanceId, clientId, clientHost, assignment } of members) {
    for (const place of assignment) {
      if (!committed.for(place) && !owners.for(place)) places.push(place);
      owners.add(place.topic, place.partition, { memberId, groupInstanceId, clientId, clientHost });
    }
  }
  // The ends come last, so that a commit in between cannot make a lag negative.
  const ends = await promptEnds(calls.cluster, places);
  return places.sort(comparePartitions).map((place) => {
    const { offset: committedOffset, leaderEpoch } = committed.for(place) ?? {};
    const endOffset = ends.for(place);
    const lag =
      endOffset === undefined || committedOffset === undefined ? undefined : endOffset - committedOffset;
    return {
      topic: place.topic,
      partition: place.partition,
      committedOffset,
      leaderEpoch,
      endOffset,
      lag,
      member: owners.for(place),
    };
  });
}
