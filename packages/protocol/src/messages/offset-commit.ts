import { defineApi, int16, int32, int64, string, structs } from '../schema/index.ts';

export const OffsetCommit = defineApi({
  name: 'OffsetCommit',
  key: 8,
  versions: { min: 2, max: 9 },
  flexibleFrom: 8,
  request: {
    groupId: string,
    generationIdOrMemberEpoch: int32.default(-1),
    memberId: string,
    groupInstanceId: string.nullable().since(7).default(null),
    retentionTimeMs: int64.until(4).default(-1),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(6).default(-1),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
