import { defineApi, id64, int16, int32, int64, string, structs } from '../schema/index.ts';

export const TxnOffsetCommit = defineApi({
  name: 'TxnOffsetCommit',
  key: 28,
  versions: { min: 0, max: 5 },
  flexibleFrom: 3,
  request: {
    transactionalId: string,
    groupId: string,
    producerId: id64,
    producerEpoch: int16,
    generationIdOrMemberEpoch: int32.since(3).default(-1),
    memberId: string.since(3),
    groupInstanceId: string.nullable().since(3).default(null),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(2).default(-1),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
