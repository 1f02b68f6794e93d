import { defineApi, int16, int32, int64, string, structs } from '../schema/index.ts';

export const DeleteRecords = defineApi({
  name: 'DeleteRecords',
  key: 21,
  versions: { min: 0, max: 2 },
  flexibleFrom: 2,
  request: {
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, offset: int64 }) }),
    timeoutMs: int32,
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, lowWatermark: int64, errorCode: int16 }),
    }),
  },
});
