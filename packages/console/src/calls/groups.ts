import { causeText, type GroupListing, type GroupMember, type GroupOffset } from '@lograft/client';
import {
  accepted,
  Answers,
  chunksOf,
  comparePartitions,
  groupBy,
  ignoreClientError,
  topicLabel,
} from '@lograft/client/parts';
import { ListGroups, OffsetFetch, SurveyPartitions } from '@lograft/protocol';
import * as z from 'zod/mini';
import { type CallTable, defineCall, name, pageOf, paging, place, text } from '../call.ts';
import type { Client } from '../client.ts';
import type { GroupSummary, Member } from '../contract.ts';
import { measureLags, type Position, totalLag, UNMEASURED } from './lags.ts';

const GROUPS_AT_ONCE = 5;
const GROUPS_PER_FETCH = 500;
const FIRST_BATCHED_VERSION = 8;
/** Past this many partitions, the rest of a page of groups is listed without lag. */
const MAX_LISTED_POSITIONS = 50_000;

export const groupCalls: CallTable<'groups' | 'group' | 'rebalances' | 'commits'> = {
  groups: defineCall(
    'groups',
    z.strictObject({ ...paging, nameContains: z._default(text, '') }),
    async (request, client) => {
      const part = request.nameContains.toLowerCase();
      const listed = await client.admin.listGroups();
      const { items, total } = pageOf(
        listed.filter(({ groupId }) => groupId.toLowerCase().includes(part)),
        request,
      );
      return { items: await summarize(client, items), total };
    },
  ),

  group: defineCall('group', z.strictObject({ ...paging, groupId: name }), async (request, client) => {
    const { groupId } = request;
    const { type, state, coordinator, assignor, members } = await client.admin.describeGroup(groupId);
    const positions = positionsOf(await client.admin.listGroupOffsets(groupId), members);
    const { items, total } = pageOf(positions, request);
    const measured = await measureLags(client, [...new Set([...items, ...positions])]);
    return {
      groupId,
      type,
      state,
      memberCount: members.length,
      ...totalLag(positions, measured),
      coordinatorId: coordinator.id,
      assignor,
      members: members.map(showMember),
      partitions: { items: items.map((each) => ({ ...each, ...(measured.get(each) ?? UNMEASURED) })), total },
    };
  }),

  rebalances: defineCall('rebalances', z.strictObject({ groupId: name }), async ({ groupId }, { admin }) =>
    (await admin.describeGroupHistory(groupId)).toReversed().map((rebalance) => ({
      ...rebalance,
      causes: rebalance.causes.map((cause) => ({ kind: cause.kind, text: causeText(cause) })),
    })),
  ),

  commits: defineCall('commits', z.strictObject(place), async ({ topic, partition }, client) => {
    await client.ask(SurveyPartitions, { topic, skip: 0, limit: 0, onlyTroubled: false }, topicLabel(topic));
    const topics = [{ name: topic, partitionIndexes: [partition] }];
    const found = await client.askEach('list the commits', async (broker) => {
      const { groups } = accepted(await broker.request(ListGroups, {}), 'its groups');
      const commits: [string, number][] = [];
      for (const some of chunksOf(groups, GROUPS_PER_FETCH)) {
        const request = { groups: some.map(({ groupId }) => ({ groupId, topics })) };
        const response = await broker.request(OffsetFetch, request, {
          versions: { min: FIRST_BATCHED_VERSION },
        });
        for (const { groupId, topics: answered } of response.groups)
          commits.push([groupId, answered[0]?.partitions[0]?.committedOffset ?? -1]);
      }
      return commits.filter(([, offset]) => offset >= 0);
    });
    return Array.from(new Map(found), ([groupId, committedOffset]) => ({ groupId, committedOffset })).sort(
      (a, b) => (a.groupId < b.groupId ? -1 : 1),
    );
  }),
};

async function summarize(client: Client, groups: readonly GroupListing[]): Promise<GroupSummary[]> {
  const { admin } = client;
  let positionCount = 0;
  const inspect = async ({ groupId, type, state }: GroupListing) => {
    const memberCount =
      state === 'Empty' ? 0 : (await admin.describeGroup(groupId).catch(ignoreClientError))?.members.length;
    const offsets =
      positionCount < MAX_LISTED_POSITIONS
        ? await admin.listGroupOffsets(groupId).catch(ignoreClientError)
        : [];
    positionCount += offsets?.length ?? 0;
    return { groupId, type, state, memberCount, positions: positionsOf(offsets ?? [], []) };
  };
  const inspected = [];
  for (const some of chunksOf(groups, GROUPS_AT_ONCE))
    inspected.push(...(await Promise.all(some.map(inspect))));
  // The smallest first, so that a huge group costs no other its lag in time.
  const bySize = inspected.map(({ positions }) => positions).sort((a, b) => a.length - b.length);
  const measured = await measureLags(client, bySize.flat());
  return inspected.map(({ positions, ...summary }) => ({ ...summary, ...totalLag(positions, measured) }));
}

/** The partitions that a group has an offset for, or has assigned. */
function positionsOf(
  offsets: readonly GroupOffset[],
  members: readonly GroupMember[],
): (Position & { memberId: string | undefined })[] {
  const positions: ReturnType<typeof positionsOf> = offsets.map(({ topic, partition, offset }) => ({
    topic,
    partition,
    committedOffset: offset,
    memberId: undefined,
  }));
  const known = new Answers<(typeof positions)[number]>();
  for (const position of positions) known.add(position.topic, position.partition, position);
  for (const { memberId, assignment } of members) {
    for (const assigned of assignment) {
      const position = known.for(assigned);
      if (position === undefined) positions.push({ ...assigned, committedOffset: undefined, memberId });
      else position.memberId = memberId;
    }
  }
  return positions.sort(comparePartitions);
}

function showMember({ memberId, groupInstanceId, clientId, clientHost, assignment }: GroupMember): Member {
  return {
    memberId,
    groupInstanceId,
    clientId,
    clientHost: clientHost.replace(/^\//, ''),
    assignment: Array.from(
      groupBy(assignment, ({ topic }) => topic),
      ([topic, places]) => ({ topic, partitions: places.map(({ partition }) => partition) }),
    ),
  };
}
