// A group with members changes kind while they consume: up when the first member of the newer protocol joins, and
// down when the last one goes. A generation becomes an epoch and the other way round, so commits stay valid.
import { invariant } from '@lograft/host';
import {
  CONSUMER_PROTOCOL_TYPE,
  ConsumerAssignment,
  ConsumerSubscription,
  type Refusal,
  refusal,
} from '@lograft/protocol';
import { MAX_GROUP_BYTES } from '../classic/join.ts';
import { sizeOf } from '../classic/members.ts';
import { ClassicGroupRecord, type ClassicGroupValue } from '../classic/records.ts';
import type { GroupSettings } from '../group-settings.ts';
import type { GroupContext } from '../group.ts';
import type { StateRecord } from '../runtime/record-type.ts';
import type { Assignment } from './assignors/assignor.ts';
import { byTopicId, decoded, encodeAssignment } from './embedded.ts';
import {
  entriesOf,
  hold,
  type Holding,
  holdingOf,
  holds,
  listHeld,
  type MutableHolding,
  NOTHING,
} from './holding.ts';
import { groupIsFull } from './identify.ts';
import { checkStorable, distinctNames, identityOf } from './profile.ts';
import { NO_PROGRESS } from './reconcile.ts';
import type { GroupState, Member } from './state.ts';
import { Tally } from './tally.ts';

export function checkUpgrade(classic: ClassicGroupValue, settings: GroupSettings): Refusal | undefined {
  const obstacle = obstacleToUpgrade(classic, settings);
  if (obstacle !== undefined)
    return refusal('GROUP_ID_NOT_FOUND', `This classic group cannot become a consumer group: ${obstacle}.`);
  const { maxSize } = settings.consumer;
  return classic.members.length === maxSize ? groupIsFull(maxSize) : undefined;
}

function obstacleToUpgrade(
  { protocolType, members }: ClassicGroupValue,
  settings: GroupSettings,
): string | undefined {
  const { migrationPolicy, maxSize } = settings.consumer;
  if (migrationPolicy !== 'bidirectional' && migrationPolicy !== 'upgrade')
    return `group.consumer.migration.policy is ${migrationPolicy}`;
  if (protocolType !== CONSUMER_PROTOCOL_TYPE) return 'its members are not consumers';
  if (members.length > maxSize) return `group.consumer.max.size is ${maxSize}`;
  for (const member of members) {
    const subscription = decoded(ConsumerSubscription, member.subscription);
    if (
      subscription === undefined ||
      checkStorable([subscription.rackId, ...subscription.topics]) !== undefined
    )
      return 'a subscription is malformed or too large';
    if (member.assignment.length === 0) continue;
    const assignment = decoded(ConsumerAssignment, member.assignment);
    if (assignment === undefined) return 'an assignment is malformed';
    if (assignment.userData?.length) return 'the data that its assignor adds to assignments would be lost';
  }
  return undefined;
}

/** Each member of a group that `checkUpgrade` passed, settled on what it owns. */
export function upgradedMembers(
  { generation, protocol, members }: ClassicGroupValue,
  context: GroupContext,
): { member: Member; target: Assignment }[] {
  const holdings = holdingsOf(members, generation, context);
  return members.map((member) => {
    const { memberId, instanceId, clientId, clientHost, sessionTimeoutMs, subscription: metadata } = member;
    const { topics, rackId } = ConsumerSubscription.decode(metadata);
    const assigned = holdings.get(memberId) ?? NOTHING;
    const profile = {
      instanceId,
      clientId,
      clientHost,
      rebalanceTimeoutMs: member.rebalanceTimeoutMs,
      rackId: rackId || null,
      topicNames: distinctNames(topics),
      pattern: '',
      assignor: null,
      classic: { sessionTimeoutMs, protocols: [{ name: protocol ?? '', metadata }] },
    };
    const progress = {
      ...NO_PROGRESS,
      epoch: generation,
      previousEpoch: generation,
      assigned,
    };
    return {
      member: { id: memberId, profile, progress },
      target: new Map(listHeld(assigned).map((topic) => [topic.topicId, topic.partitions])),
    };
  });
}

/**
 * What each member was last assigned, and what else it said that it owned when it last joined. A cooperative member
 * consumes right through a rebalance, during which its assignment may be empty or lack what it has yet to revoke.
 */
function holdingsOf(
  members: ClassicGroupValue['members'],
  epoch: number,
  context: GroupContext,
): Map<string, Holding> {
  const claims = [
    ...members.map(({ memberId, assignment }) => ({
      memberId,
      topics: decoded(ConsumerAssignment, assignment)?.assignedPartitions ?? [],
    })),
    ...members.map(({ memberId, subscription }) => ({
      memberId,
      topics: ConsumerSubscription.decode(subscription).ownedPartitions,
    })),
  ];
  const holdings = new Map<string, MutableHolding>();
  const taken: MutableHolding = new Map();
  for (const { memberId, topics } of claims) {
    const holding: MutableHolding = holdings.get(memberId) ?? new Map();
    holdings.set(memberId, holding);
    for (const [topicId, partition] of entriesOf(holdingOf(byTopicId(topics, context), epoch))) {
      if (holds(taken, topicId, partition)) continue;
      for (const each of [taken, holding]) hold(each, topicId, partition, epoch);
    }
  }
  return holdings;
}

export interface Downgrade {
  readonly record: StateRecord;
  readonly protocol: string;
  readonly mustRebalance: boolean;
}

/** The classic group that these members would make, if all are classic and the settings allow it. */
export function downgradeRecord(
  state: GroupState,
  context: GroupContext,
  hasShrunk: boolean,
): Downgrade | undefined {
  const { migrationPolicy } = context.settings.consumer;
  if (migrationPolicy !== 'bidirectional' && migrationPolicy !== 'downgrade') return undefined;
  if (
    state.classicMemberCount < state.profiles.size ||
    state.profiles.size > context.settings.classic.maxSize
  )
    return undefined;
  const members = state.members();
  const protocol = electProtocol(state, members);
  if (protocol === undefined || classicBytes(members) > MAX_GROUP_BYTES) return undefined;
  const mustRebalance = hasShrunk || state.name !== 'Stable';
  const value = {
    protocolType: CONSUMER_PROTOCOL_TYPE,
    generation: state.groupEpoch,
    protocol,
    // A classic group without a leader rebalances, also when another coordinator loads it.
    leader: mustRebalance ? null : (members[0]?.id ?? null),
    stateTimestamp: context.wallMs(),
    members: members.map((member) => {
      const { rebalanceTimeoutMs, classic } = member.profile;
      invariant(classic !== null, 'only classic members remain');
      const { sessionTimeoutMs, protocols } = classic;
      const subscription = protocols.find(({ name }) => name === protocol)?.metadata ?? Buffer.alloc(0);
      const held = listHeld(member.progress.assigned, member.progress.revoking);
      const assignment = encodeAssignment(held, subscription, context);
      return { ...identityOf(member), rebalanceTimeoutMs, sessionTimeoutMs, subscription, assignment };
    }),
  };
  return { record: ClassicGroupRecord.record({ groupId: context.groupId }, value), protocol, mustRebalance };
}

function classicBytes(members: readonly Member[]): number {
  return members.reduce((sum, { profile }) => {
    const protocols = new Map(profile.classic?.protocols.map(({ name, metadata }) => [name, metadata]));
    return sum + sizeOf({ ...profile, protocols });
  }, 0);
}

/** Each member votes for the first of its protocols that all support. */
function electProtocol(state: GroupState, members: readonly Member[]): string | undefined {
  const votes = new Tally<string>();
  for (const { profile } of members) {
    const choice = profile.classic?.protocols.find(
      ({ name }) => state.classicProtocols.count(name) === members.length,
    );
    if (choice !== undefined) votes.add(choice.name, 1);
  }
  return [...votes.keys()].sort((a, b) => votes.count(b) - votes.count(a))[0];
}
