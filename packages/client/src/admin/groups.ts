import {
  CONSUMER_PROTOCOL_TYPE,
  ConsumerAssignment,
  ConsumerGroupDescribe,
  DeleteGroups,
  DescribeGroupHistory,
  DescribeGroups,
  ErrorCode,
  FindCoordinator,
  ListGroups,
  ProtocolError,
  type ResponseOf,
} from '@lograft/protocol';
import { accepted, ClientError, deniedOne, type Outcome } from '../client-error.ts';
import type { Coordinator } from '../cluster/coordinator.ts';
import type { TopicPartition } from '../cluster/topic.ts';
import { checkName } from './arguments.ts';
import type { Calls } from './calls.ts';
import { compareNames, comparePartitions } from './order.ts';
import type { GroupDescription, GroupListing, Rebalance } from './types.ts';

type Described = Omit<GroupDescription, 'coordinator'>;
type NewAssignment = ResponseOf<
  typeof ConsumerGroupDescribe
>['groups'][number]['members'][number]['assignment'];

/** Most group requests answer with a bare code. Each of these completes "The group". */
const EXPLANATIONS = new Map<number, string>([
  [ErrorCode.GROUP_ID_NOT_FOUND, 'does not exist'],
  [ErrorCode.NON_EMPTY_GROUP, 'still has members'],
  [ErrorCode.UNKNOWN_MEMBER_ID, 'still has members, and only they may commit its offsets'],
  [ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC, 'is still subscribed to the topic'],
]);

export function coordinatorOf(calls: Calls, groupId: string): Coordinator {
  checkName('groupId', groupId);
  return calls.cluster.coordinator(groupId);
}

export function acceptedBy<Part extends Outcome>(
  coordinator: Coordinator,
  part: Part | undefined,
  subject?: string,
): Part {
  const explanation = part && EXPLANATIONS.get(part.errorCode);
  const explained =
    part && explanation ? { ...part, errorMessage: `The ${coordinator.label} ${explanation}.` } : part;
  return coordinator.accepted(explained, subject);
}

/** Each broker knows only the groups that it coordinates. */
export function listGroups(calls: Calls): Promise<GroupListing[]> {
  const { cluster } = calls;
  return calls.read('list groups', async () => {
    const { brokers } = await cluster.metadata([]);
    const answers = await Promise.all(
      brokers.map(async ({ nodeId }) =>
        accepted(await cluster.broker(nodeId).request(ListGroups, {}), `the groups of broker ${nodeId}`),
      ),
    );
    // A group whose coordinator is moving may be listed by both.
    const byId = new Map(answers.flatMap(({ groups }) => groups).map((group) => [group.groupId, group]));
    return Array.from(byId.values(), ({ groupId, groupType, groupState, protocolType }) => ({
      groupId,
      type: groupType.toLowerCase() || 'classic',
      state: groupState || 'Unknown',
      protocolType,
    })).sort((a, b) => compareNames(a.groupId, b.groupId));
  });
}

export async function describeGroup(calls: Calls, groupId: string): Promise<GroupDescription> {
  const coordinator = coordinatorOf(calls, groupId);
  return calls.read(`describe ${coordinator.label}`, async () => {
    const group =
      (await describeAsConsumer(coordinator, groupId)) ?? (await describeAsClassic(coordinator, groupId));
    const found = await calls.cluster.askAny(FindCoordinator, { key: groupId }, { max: 3 });
    const { nodeId: id, host, port } = accepted(found, `the coordinator of ${coordinator.label}`);
    const members = group.members.toSorted((a, b) => compareNames(a.memberId, b.memberId));
    return { ...group, coordinator: { id, host, port }, members };
  });
}

/** Undefined if the group is of another type, or the broker has no such groups. */
async function describeAsConsumer(coordinator: Coordinator, groupId: string): Promise<Described | undefined> {
  const response = await coordinator
    .request(ConsumerGroupDescribe, { groupIds: [groupId] })
    .catch((error: unknown) => {
      if (error instanceof ClientError && error.code === 'UNSUPPORTED_VERSION') return undefined;
      throw error;
    });
  const errorCode = response?.groups[0]?.errorCode;
  if (
    response === undefined ||
    errorCode === ErrorCode.GROUP_ID_NOT_FOUND ||
    errorCode === ErrorCode.UNSUPPORTED_VERSION
  )
    return undefined;
  const group = acceptedBy(
    coordinator,
    response.groups[0],
    deniedOne(response.groups[0], { TOPIC: `a topic of ${coordinator.label}` }),
  );
  const partitionsOf = ({ topicPartitions }: NewAssignment): TopicPartition[] =>
    flatten(topicPartitions.map(({ topicName, partitions }) => ({ topic: topicName, partitions })));
  return {
    groupId,
    type: 'consumer',
    state: group.groupState,
    protocolType: CONSUMER_PROTOCOL_TYPE,
    assignor: group.assignorName || undefined,
    groupEpoch: group.groupEpoch,
    targetAssignmentEpoch: group.assignmentEpoch,
    members: group.members.map((member) => ({
      memberId: member.memberId,
      groupInstanceId: member.instanceId ?? undefined,
      clientId: member.clientId,
      clientHost: member.clientHost,
      assignment: partitionsOf(member.assignment),
      targetAssignment: partitionsOf(member.targetAssignment),
      memberEpoch: member.memberEpoch,
    })),
  };
}

async function describeAsClassic(coordinator: Coordinator, groupId: string): Promise<Described> {
  const [answer] = (await coordinator.request(DescribeGroups, { groups: [groupId] })).groups;
  // Before version 6, a group that does not exist is "Dead" and no error.
  const isMissing = answer?.errorCode === ErrorCode.NONE && answer.groupState === 'Dead';
  const group = acceptedBy(
    coordinator,
    isMissing ? { ...answer, errorCode: ErrorCode.GROUP_ID_NOT_FOUND } : answer,
  );
  return {
    groupId,
    type: 'classic',
    state: group.groupState,
    protocolType: group.protocolType,
    assignor: group.protocolData || undefined,
    groupEpoch: undefined,
    targetAssignmentEpoch: undefined,
    members: group.members.map(({ memberId, groupInstanceId, clientId, clientHost, memberAssignment }) => ({
      memberId,
      groupInstanceId: groupInstanceId ?? undefined,
      clientId,
      clientHost,
      assignment: group.protocolType === CONSUMER_PROTOCOL_TYPE ? readAssignment(memberAssignment) : [],
      targetAssignment: undefined,
      memberEpoch: undefined,
    })),
  };
}

/** The bytes are whatever the group's leader wrote, and are empty during a rebalance. */
function readAssignment(bytes: Buffer): TopicPartition[] {
  try {
    return flatten(ConsumerAssignment.decode(bytes).assignedPartitions);
  } catch (error) {
    if (error instanceof ProtocolError) return [];
    throw error;
  }
}

function flatten(topics: readonly { topic: string; partitions: readonly number[] }[]): TopicPartition[] {
  return topics
    .flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })))
    .sort(comparePartitions);
}

export async function describeGroupHistory(calls: Calls, groupId: string): Promise<Rebalance[]> {
  const coordinator = coordinatorOf(calls, groupId);
  const { rebalances } = await calls.read(`describe the history of ${coordinator.label}`, async () =>
    acceptedBy(coordinator, await coordinator.request(DescribeGroupHistory, { groupId })),
  );
  return rebalances.map(({ startedAtMs, durationMs, generation, causes, omittedCauseCount }) => ({
    startedAtMs,
    durationMs: durationMs < 0 ? undefined : durationMs,
    generation,
    causes: causes.map((cause) => ({ ...cause, groupInstanceId: cause.groupInstanceId ?? undefined })),
    omittedCauseCount,
  }));
}

export async function deleteGroup(calls: Calls, groupId: string): Promise<void> {
  const coordinator = coordinatorOf(calls, groupId);
  await calls.change(`delete ${coordinator.label}`, async () =>
    acceptedBy(coordinator, (await coordinator.request(DeleteGroups, { groupsNames: [groupId] })).results[0]),
  );
}
