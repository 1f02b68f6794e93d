import { defineApi, int16, int32, int64, records, string, struct, structs } from '../schema/index.ts';

export const Produce = defineApi({
  name: 'Produce',
  key: 0,
  versions: { min: 3, max: 12 },
  flexibleFrom: 9,
  request: {
    transactionalId: string.nullable().default(null),
    acks: int16,
    timeoutMs: int32,
    topicData: structs({
      name: string,
      partitionData: structs({ index: int32, records: records.nullable() }),
    }),
  },
  response: {
    responses: structs({
      name: string,
      partitionResponses: structs({
        index: int32,
        errorCode: int16,
        baseOffset: int64,
        logAppendTimeMs: int64.default(-1),
        logStartOffset: int64.since(5).default(-1),
        recordErrors: structs({
          batchIndex: int32,
          batchIndexErrorMessage: string.nullable().default(null),
        }).since(8),
        errorMessage: string.nullable().since(8).default(null),
        currentLeader: struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) })
          .since(10)
          .tag(0),
      }),
    }),
    throttleTimeMs: int32.default(0),
    nodeEndpoints: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
    })
      .since(10)
      .tag(0),
  },
});
