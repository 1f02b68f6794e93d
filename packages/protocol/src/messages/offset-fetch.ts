import { array, bool, defineApi, int16, int32, int64, string, structs } from '../schema/index.ts';

const wantedTopics = structs({ name: string, partitionIndexes: array(int32) });
const committedTopics = structs({
  name: string,
  partitions: structs({
    partitionIndex: int32,
    committedOffset: int64,
    committedLeaderEpoch: int32.since(5).default(-1),
    metadata: string.nullable(),
    errorCode: int16,
  }),
});

export const OffsetFetch = defineApi({
  name: 'OffsetFetch',
  key: 9,
  versions: { min: 1, max: 9 },
  flexibleFrom: 6,
  request: {
    groupId: string.until(7),
    topics: wantedTopics.nullable(2).until(7),
    groups: structs({
      groupId: string,
      memberId: string.nullable().since(9).default(null),
      memberEpoch: int32.since(9).default(-1),
      topics: wantedTopics.nullable(),
    }).since(8),
    requireStable: bool.since(7),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: committedTopics.until(7),
    errorCode: int16.since(2).until(7),
    groups: structs({ groupId: string, topics: committedTopics, errorCode: int16 }).since(8),
  },
});
