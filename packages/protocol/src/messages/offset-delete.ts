import { defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const OffsetDelete = defineApi({
  name: 'OffsetDelete',
  key: 47,
  versions: { min: 0, max: 0 },
  flexibleFrom: Infinity,
  request: {
    groupId: string,
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32 }) }),
  },
  response: {
    errorCode: int16,
    throttleTimeMs: int32.default(0),
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
