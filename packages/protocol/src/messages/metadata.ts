import { array, bool, defineApi, int16, int32, string, structs, uuid } from '../schema/index.ts';

export const Metadata = defineApi({
  name: 'Metadata',
  key: 3,
  versions: { min: 0, max: 13 },
  flexibleFrom: 9,
  request: {
    /** Null asks for every topic, as does an empty list in version 0. */
    topics: structs({ topicId: uuid.since(10), name: string.nullable(10) }).nullable(1),
    allowAutoTopicCreation: bool.since(4).default(true),
    includeClusterAuthorizedOperations: bool.since(8).until(10),
    includeTopicAuthorizedOperations: bool.since(8),
  },
  response: {
    throttleTimeMs: int32.since(3),
    brokers: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.nullable().since(1).default(null),
    }),
    clusterId: string.nullable().since(2).default(null),
    controllerId: int32.since(1).default(-1),
    topics: structs({
      errorCode: int16,
      name: string.nullable(12),
      topicId: uuid.since(10),
      isInternal: bool.since(1),
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.since(7).default(-1),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        offlineReplicas: array(int32).since(5),
      }),
      topicAuthorizedOperations: int32.since(8).default(-2_147_483_648),
    }),
    clusterAuthorizedOperations: int32.since(8).until(10).default(-2_147_483_648),
    errorCode: int16.since(13),
  },
});
