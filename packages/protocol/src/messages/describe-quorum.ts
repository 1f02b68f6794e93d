import { defineApi, int16, int32, int64, string, structs, uint16, uuid } from '../schema/index.ts';

/** The name under which Kafka's tools ask about the Raft log. */
export const METADATA_TOPIC = '__cluster_metadata';

const replicaStates = structs({
  replicaId: int32,
  replicaDirectoryId: uuid.since(2),
  logEndOffset: int64,
  lastFetchTimestamp: int64.since(1).default(-1),
  lastCaughtUpTimestamp: int64.since(1).default(-1),
});

export const DescribeQuorum = defineApi({
  name: 'DescribeQuorum',
  key: 55,
  versions: { min: 0, max: 2 },
  flexibleFrom: 0,
  request: {
    topics: structs({ topicName: string, partitions: structs({ partitionIndex: int32 }) }),
  },
  response: {
    errorCode: int16,
    errorMessage: string.nullable().since(2),
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().since(2),
        leaderId: int32,
        leaderEpoch: int32,
        highWatermark: int64,
        currentVoters: replicaStates,
        observers: replicaStates,
      }),
    }),
    nodes: structs({ nodeId: int32, listeners: structs({ name: string, host: string, port: uint16 }) }).since(
      2,
    ),
  },
});
