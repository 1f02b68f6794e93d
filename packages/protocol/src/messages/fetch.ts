import {
  array,
  defineApi,
  id64,
  int8,
  int16,
  int32,
  int64,
  records,
  string,
  struct,
  structs,
  uuid,
} from '../schema/index.ts';

/** The isolation level, here and in ListOffsets, that stops at the last stable offset. */
export const READ_COMMITTED = 1;

export const Fetch = defineApi({
  name: 'Fetch',
  key: 1,
  versions: { min: 4, max: 17 },
  flexibleFrom: 12,
  request: {
    clusterId: string.nullable().tag(0).default(null),
    replicaId: int32.until(14).default(-1),
    replicaState: struct({ replicaId: int32.default(-1), replicaEpoch: int64.default(-1) })
      .since(15)
      .tag(1),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.default(0x7fffffff),
    isolationLevel: int8.default(0),
    sessionId: int32.since(7),
    sessionEpoch: int32.since(7).default(-1),
    topics: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32.since(9).default(-1),
        fetchOffset: int64,
        lastFetchedEpoch: int32.since(12).default(-1),
        logStartOffset: int64.since(5).default(-1),
        partitionMaxBytes: int32,
        replicaDirectoryId: uuid.since(17).tag(0),
      }),
    }),
    forgottenTopicsData: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: array(int32),
    }).since(7),
    rackId: string.since(11),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16.since(7),
    sessionId: int32.since(7),
    responses: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        highWatermark: int64,
        lastStableOffset: int64.default(-1),
        logStartOffset: int64.since(5).default(-1),
        divergingEpoch: struct({ epoch: int32.default(-1), endOffset: int64.default(-1) }).tag(0),
        currentLeader: struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) }).tag(1),
        snapshotId: struct({ endOffset: int64.default(-1), epoch: int32.default(-1) }).tag(2),
        abortedTransactions: structs({ producerId: id64, firstOffset: int64 }).nullable(),
        preferredReadReplica: int32.since(11).default(-1),
        records: records.nullable(),
      }),
    }),
    nodeEndpoints: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
    })
      .since(16)
      .tag(0),
  },
});
