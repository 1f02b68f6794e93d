import { array, defineApi, id64, int16, int32, int64, string, structs } from '../schema/index.ts';

export const DescribeProducers = defineApi({
  name: 'DescribeProducers',
  key: 61,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    topics: structs({ name: string, partitionIndexes: array(int32) }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
        activeProducers: structs({
          producerId: id64,
          producerEpoch: int32,
          lastSequence: int32.default(-1),
          lastTimestamp: int64.default(-1),
          coordinatorEpoch: int32,
          currentTxnStartOffset: int64.default(-1),
        }),
      }),
    }),
  },
});
