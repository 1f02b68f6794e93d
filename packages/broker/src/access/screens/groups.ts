// The screens of the APIs for groups and their members.
import { DENIED, type Operation } from '@lograft/metadata';
import {
  type Api,
  ConsumerGroupDescribe,
  type ConsumerGroupHeartbeat,
  DeleteGroups,
  type DescribeGroupHistory,
  DescribeGroups,
  ErrorCode,
  errorFields,
  type FindCoordinator,
  type Heartbeat,
  type JoinGroup,
  type LeaveGroup,
  type ListGroups,
  type Refusal,
  type Reply,
  type RequestOf,
  type SyncGroup,
} from '@lograft/protocol';
import type { Access } from '../access.ts';
import { both, codeOf, onEach, onReply, onResource, type Screen } from '../screen.ts';

const errorCode = codeOf(DENIED.GROUP);
const COORDINATED = ['GROUP', 'TRANSACTIONAL_ID'] as const;
const FIRST_BATCHED_VERSION = 4;
const NO_CLASSIC_GROUP = { groupState: '', protocolType: '', protocolData: '', members: [] };
const NO_CONSUMER_GROUP = {
  groupState: '',
  groupEpoch: 0,
  assignmentEpoch: 0,
  assignorName: '',
  members: [],
};

export function onGroup<A extends Api>(
  operation: Operation,
  refuse: (denial: Refusal, request: RequestOf<A>) => Reply<A>,
): Screen<A> {
  return onResource(operation, 'GROUP', ({ groupId }) => groupId as string, refuse);
}

/** A request that is refused whole does not reach the handler, which would create the coordinator's topic. */
export const screenFindCoordinator: Screen<typeof FindCoordinator> = async (request, access, serve) => {
  const type = COORDINATED[request.keyType];
  if (type === undefined) return serve(request);
  const nobody = { nodeId: -1, host: '', port: -1, ...errorFields(DENIED[type]) };
  if (access.version < FIRST_BATCHED_VERSION)
    return access.may('DESCRIBE', type, request.key) ? serve(request) : nobody;
  const [coordinatorKeys, refused] = access.split(request.coordinatorKeys, (key) =>
    access.may('DESCRIBE', type, key) ? undefined : { key, ...nobody },
  );
  const reply = coordinatorKeys.length > 0 ? await serve({ ...request, coordinatorKeys }) : undefined;
  return { coordinators: [...(reply?.coordinators ?? []), ...refused] };
};

export const screenJoinGroup = onGroup<typeof JoinGroup>('READ', () => ({
  errorCode,
  protocolName: null,
  leader: '',
  memberId: '',
  members: [],
}));

export const screenSyncGroup = onGroup<typeof SyncGroup>('READ', () => ({
  errorCode,
  assignment: Buffer.alloc(0),
}));

export const screenHeartbeat = onGroup<typeof Heartbeat>('READ', () => ({ errorCode }));

export const screenLeaveGroup = onGroup<typeof LeaveGroup>('READ', () => ({ errorCode }));

/** A pattern is not refused: it matches only the topics that the member may describe. */
export const screenConsumerGroupHeartbeat: Screen<typeof ConsumerGroupHeartbeat> = (
  request,
  access,
  serve,
) => {
  const nothing = { memberEpoch: 0, heartbeatIntervalMs: 0 };
  if (!access.may('READ', 'GROUP', request.groupId)) return { ...nothing, errorCode };
  const [, hidden] = access.split(request.subscribedTopicNames ?? [], (name) =>
    access.may('DESCRIBE', 'TOPIC', name) ? undefined : name,
  );
  if (hidden.length > 0) return { ...nothing, errorCode: codeOf(DENIED.TOPIC) };
  return serve(request, access.topicFilter());
};

export const screenListGroups = onReply<typeof ListGroups>((reply, access) =>
  access.has('DESCRIBE', 'CLUSTER')
    ? reply
    : { ...reply, groups: reply.groups.filter(({ groupId }) => access.has('DESCRIBE', 'GROUP', groupId)) },
);

export const screenDescribeGroups = both(
  onEach(DescribeGroups, 'groups', 'groups', (groupId, access) =>
    access.may('DESCRIBE', 'GROUP', groupId) ? undefined : { ...NO_CLASSIC_GROUP, groupId, errorCode },
  ),
  onReply(({ groups }, access) => ({ groups: groups.map((group) => withOperations(group, access)) })),
);

export const screenConsumerGroupDescribe = both(
  onEach(ConsumerGroupDescribe, 'groupIds', 'groups', (groupId, access) =>
    access.may('DESCRIBE', 'GROUP', groupId) ? undefined : { ...NO_CONSUMER_GROUP, groupId, errorCode },
  ),
  onReply(({ groups }, access) => ({
    groups: groups.map((group) => {
      const assigned = group.members.flatMap(({ assignment, targetAssignment }) =>
        [...assignment.topicPartitions, ...targetAssignment.topicPartitions].map(
          ({ topicName }) => topicName,
        ),
      );
      if ([...new Set(assigned)].every((name) => access.may('DESCRIBE', 'TOPIC', name)))
        return withOperations(group, access);
      return {
        ...NO_CONSUMER_GROUP,
        groupId: group.groupId,
        errorCode: ErrorCode.TOPIC_AUTHORIZATION_FAILED,
        errorMessage: 'The group is assigned a topic that the caller may not describe.',
      };
    }),
  })),
);

function withOperations<Group extends { readonly groupId: string; readonly authorizedOperations?: number }>(
  group: Group,
  access: Access,
): Group {
  return group.authorizedOperations === undefined
    ? group
    : { ...group, authorizedOperations: access.operationsOn('GROUP', group.groupId) };
}

export const screenDeleteGroups = onEach(DeleteGroups, 'groupsNames', 'results', (groupId, access) =>
  access.may('DELETE', 'GROUP', groupId) ? undefined : { groupId, errorCode },
);

export const screenDescribeGroupHistory = onGroup<typeof DescribeGroupHistory>('DESCRIBE', (denial) => ({
  ...errorFields(denial),
  rebalances: [],
}));
