import { array, bool, defineApi, int16, int32, string, struct, structs, uuid } from '../schema/index.ts';

const cursor = struct({ topicName: string, partitionIndex: int32 }).nullable().default(null);

export const DescribeTopicPartitions = defineApi({
  name: 'DescribeTopicPartitions',
  key: 75,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    topics: structs({ name: string }),
    responsePartitionLimit: int32.default(2000),
    cursor,
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      errorCode: int16,
      name: string.nullable(),
      topicId: uuid,
      isInternal: bool.default(false),
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.default(-1),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        eligibleLeaderReplicas: array(int32).nullable().default(null),
        lastKnownElr: array(int32).nullable().default(null),
        offlineReplicas: array(int32),
      }),
      topicAuthorizedOperations: int32.default(-2_147_483_648),
    }),
    nextCursor: cursor,
  },
});
