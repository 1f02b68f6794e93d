import {
  array,
  bool,
  defineApi,
  int8,
  int16,
  int32,
  string,
  struct,
  structs,
  uuid,
} from '../schema/index.ts';

const assignment = struct({
  topicPartitions: structs({ topicId: uuid, topicName: string, partitions: array(int32) }),
});

export const ConsumerGroupDescribe = defineApi({
  name: 'ConsumerGroupDescribe',
  key: 69,
  versions: { min: 0, max: 1 },
  flexibleFrom: 0,
  request: {
    groupIds: array(string),
    includeAuthorizedOperations: bool.default(false),
  },
  response: {
    throttleTimeMs: int32.default(0),
    groups: structs({
      errorCode: int16,
      errorMessage: string.nullable().default(null),
      groupId: string,
      groupState: string,
      groupEpoch: int32,
      assignmentEpoch: int32,
      assignorName: string,
      members: structs({
        memberId: string,
        instanceId: string.nullable().default(null),
        rackId: string.nullable().default(null),
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: array(string),
        subscribedTopicRegex: string.nullable().default(null),
        assignment,
        targetAssignment: assignment,
        memberType: int8.since(1).default(-1),
      }),
      authorizedOperations: int32.default(-2_147_483_648),
    }),
  },
});
