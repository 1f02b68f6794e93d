import { type GroupCoordinator, OFFSETS_TOPIC, partitionFor } from '@lograft/coordinator';
import { NO_LEADER, quote, type TopicState } from '@lograft/metadata';
import { ConsumerAssignment, FindCoordinator, OffsetFetch, ProtocolError } from '@lograft/protocol';
import type { CommittedOffset } from '../types.ts';
import { type Call, expectThat, Obstacle } from './call.ts';
import { awaitCommits } from './commits.ts';
import { serve } from './direct.ts';
import { anyMember, expectSpread } from './members.ts';
import { leadOf, moveLeader } from './partitions.ts';
import { readPartition } from './reading.ts';
import { expectEnded } from './transactions.ts';

const MAX_NAMED_MEMBERS = 10;
/** A member that is paused, or that nobody reads from, never fetches, and its group is stable all the same. */
const FIRST_FETCH_GRACE_MS = 3000;

/** A partition that a member has been assigned. */
interface Claim {
  readonly clientId: string;
  readonly topic: string;
  readonly partition: number;
}

interface Member {
  readonly clientId: string;
  readonly claims: readonly Claim[];
}

export function coordinatorOf(call: Call, groupId: string): Promise<number> {
  return call.until(async () => {
    const topic = await ensureOffsetsTopic(call, groupId);
    // Only a coordinator that has loaded its groups can give their offsets.
    await readOffsets(call, groupId);
    const { leader } = await leadOf(call, topic, indexOf(topic, groupId));
    expectSpread(call.fleet);
    return leader.id;
  });
}

export async function moveCoordinator(call: Call, groupId: string, brokerId: number): Promise<void> {
  const topic = await call.until(() => ensureOffsetsTopic(call, groupId));
  await moveLeader(call, topic, indexOf(topic, groupId), brokerId);
  await coordinatorOf(call, groupId);
}

export function committedOffsets(call: Call, groupId: string): Promise<CommittedOffset[]> {
  return call.until(async () => {
    await expectEnded(call, ({ partitions }) => partitions.has(OFFSETS_TOPIC));
    return readOffsets(call, groupId);
  });
}

export function waitForStableGroup(
  call: Call,
  groupId: string,
  wantedCount: number | undefined,
): Promise<void> {
  let stableSinceMs: number | undefined;
  return call.until(async () => {
    const sinceMs = stableSinceMs;
    stableSinceMs = undefined;
    const { groupState, members } = await describeGroup(call, groupId);
    const isStable =
      groupState === 'Stable' && members.length === (wantedCount ?? Math.max(1, members.length));
    const clients = members.slice(0, MAX_NAMED_MEMBERS).map(({ clientId }) => quote(clientId));
    const headcount = `${members.length} ${members.length === 1 ? 'member' : 'members'}`;
    const whom = clients.length > 0 ? ` (${clients.join(', ')})` : '';
    const wish = wantedCount === undefined || wantedCount === members.length ? '' : `, not ${wantedCount}`;
    expectThat(isStable, `the group ${quote(groupId)} is ${groupState} with ${headcount}${whom}${wish}`);
    stableSinceMs = sinceMs ?? performance.now();
    if (!call.isDue && performance.now() - stableSinceMs < FIRST_FETCH_GRACE_MS)
      await expectFetching(call, groupId, members);
  });
}

/** Without a committed offset a consumer may start at the log's end, and would skip what is written before it looks. */
async function expectFetching(call: Call, groupId: string, members: readonly Member[]): Promise<void> {
  const { image, brokers } = call.fleet;
  const committed = await readOffsets(call, groupId);
  const unsettled = members
    .flatMap(({ claims }) => claims)
    .filter((claim) => !committed.some((offset) => isSamePartition(offset, claim)));
  if (unsettled.length === 0) return;
  const everyClaim = await claimsOfAllGroups(call);
  for (const claim of unsettled) {
    const { clientId, partition } = claim;
    const topic = image.topicNamed(claim.topic);
    if (topic === undefined) continue;
    const readers = everyClaim.filter((each) => each.clientId === clientId && isSamePartition(each, claim));
    const leader = brokers[topic.partitions[partition]?.leader ?? NO_LEADER];
    const isFetching =
      leader === undefined || leader.fetches.connectionCount(clientId, topic, partition) >= readers.length;
    expectThat(isFetching, `${quote(clientId)} has yet to fetch from ${topic.name}-${partition}`);
  }
}

async function claimsOfAllGroups(call: Call): Promise<Claim[]> {
  const claims: Claim[] = [];
  for (const broker of call.fleet.members) {
    const listed = await call.ask(broker, ({ context }) => context.groups.list());
    if ('ok' in listed) throw new Obstacle(`${broker.name} answers ${listed.error}`);
    for (const { groupId, groupState } of listed) {
      if (groupState !== 'Stable') continue;
      for (const member of (await describeGroup(call, groupId)).members) claims.push(...member.claims);
    }
  }
  return claims;
}

function isSamePartition(a: Omit<Claim, 'clientId'>, b: Claim): boolean {
  return a.topic === b.topic && a.partition === b.partition;
}

/** A group need not commit past markers and aborted records, so what counts is whether any record is left to read. */
export async function waitForCaughtUpGroup(call: Call, groupId: string, topic: TopicState): Promise<void> {
  for (const index of topic.partitions.keys()) await awaitCommits(call, topic, index);
  await call.until(async () => {
    const offsets = (await readOffsets(call, groupId)).filter((each) => each.topic === topic.name);
    const arrears: string[] = [];
    for (const index of topic.partitions.keys()) {
      const offset = offsets.find(({ partition }) => partition === index)?.offset;
      const lead = await leadOf(call, topic, index);
      const unread = await readPartition(call, lead, {}, offset ?? 0, 1);
      if (unread.length === 0) continue;
      arrears.push(`${offset ?? 'nothing'} of ${lead.partition.highWatermark.offset} in ${lead.name}`);
      if (!call.isDue) break;
    }
    expectThat(arrears.length === 0, `the group ${quote(groupId)} has committed ${arrears.join(', ')}`);
  });
}

function indexOf(offsetsTopic: TopicState, groupId: string): number {
  return partitionFor(groupId, offsetsTopic.partitions.length);
}

/** Creates it as a client's first question would. */
async function ensureOffsetsTopic(call: Call, groupId: string): Promise<TopicState> {
  const { image } = call.fleet;
  const known = image.topicNamed(OFFSETS_TOPIC);
  if (known !== undefined) return known;
  const request = { key: '', keyType: 0, coordinatorKeys: [groupId] };
  const { coordinators } = await call.ask(anyMember(call), (role) => serve(role, FindCoordinator, request));
  const topic = image.topicNamed(OFFSETS_TOPIC);
  expectThat(topic !== undefined, `there is no coordinator: ${coordinators?.[0]?.errorMessage}`);
  return topic;
}

/** Undefined while no client has used any group. */
async function askCoordinator<Result>(
  call: Call,
  groupId: string,
  ask: (groups: GroupCoordinator) => Promise<Result>,
): Promise<Result | undefined> {
  const topic = call.fleet.image.topicNamed(OFFSETS_TOPIC);
  if (topic === undefined) return undefined;
  const { leader } = await leadOf(call, topic, indexOf(topic, groupId));
  return call.ask(leader, ({ context }) => ask(context.groups));
}

async function readOffsets(call: Call, groupId: string): Promise<CommittedOffset[]> {
  const wanted = { groupId, memberId: null, memberEpoch: -1, topics: null };
  const topics = await askCoordinator(call, groupId, (groups) =>
    groups.fetchOffsets(wanted, OffsetFetch.versions.max),
  );
  if (topics === undefined) return [];
  if ('ok' in topics) throw new Obstacle(`the coordinator of ${quote(groupId)} answers ${topics.error}`);
  return topics
    .flatMap(({ name, partitions }) =>
      partitions.map((each) => ({
        topic: name,
        partition: each.partitionIndex,
        offset: each.committedOffset,
      })),
    )
    .sort((a, b) => (a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1));
}

async function describeGroup(
  call: Call,
  groupId: string,
): Promise<{ readonly groupState: string; readonly members: readonly Member[] }> {
  const group = await askCoordinator(call, groupId, async (groups) => {
    const classic = await groups.describeClassic(groupId);
    return 'ok' in classic && classic.error === 'GROUP_ID_NOT_FOUND'
      ? groups.describeConsumer(groupId)
      : classic;
  });
  if (group !== undefined && !('ok' in group)) {
    const members = group.members.map((member) => {
      const { clientId } = member;
      const assigned =
        'assignment' in member
          ? member.assignment.topicPartitions.map(({ topicName, partitions }) => ({
              topic: topicName,
              partitions,
            }))
          : assignedBy(member.memberAssignment);
      const claims = assigned.flatMap(({ topic, partitions }) =>
        partitions.map((partition) => ({ clientId, topic, partition })),
      );
      return { clientId, claims };
    });
    return { groupState: group.groupState, members };
  }
  if (group === undefined || group.error === 'GROUP_ID_NOT_FOUND')
    throw new Obstacle(`the cluster has no group ${quote(groupId)}`);
  throw new Obstacle(`the coordinator of ${quote(groupId)} answers ${group.error}`);
}

/** A group that is not of consumers may hand out any bytes. */
function assignedBy(
  bytes: Buffer,
): readonly { readonly topic: string; readonly partitions: readonly number[] }[] {
  try {
    return ConsumerAssignment.decode(bytes).assignedPartitions;
  } catch (error) {
    if (error instanceof ProtocolError) return [];
    throw error;
  }
}
