import { defineApi, int8, int16, int32, int64, string, structs } from '../schema/index.ts';

/** The negative timestamps that ask for something other than a lookup by time. */
export const OffsetQuery = {
  LATEST: -1,
  EARLIEST: -2,
  MAX_TIMESTAMP: -3,
  EARLIEST_LOCAL: -4,
  LATEST_TIERED: -5,
} as const;

/** Asks a replica, leader or not, about its own log rather than about what consumers may see. */
export const DEBUGGING_REPLICA_ID = -2;

export const ListOffsets = defineApi({
  name: 'ListOffsets',
  key: 2,
  versions: { min: 1, max: 10 },
  flexibleFrom: 6,
  request: {
    replicaId: int32,
    isolationLevel: int8.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        currentLeaderEpoch: int32.since(4).default(-1),
        timestamp: int64,
      }),
    }),
    timeoutMs: int32.since(10),
  },
  response: {
    throttleTimeMs: int32.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        timestamp: int64.default(-1),
        offset: int64.default(-1),
        leaderEpoch: int32.since(4).default(-1),
      }),
    }),
  },
});
