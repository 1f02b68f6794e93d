import { array, bool, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const CreatePartitions = defineApi({
  name: 'CreatePartitions',
  key: 37,
  versions: { min: 0, max: 3 },
  flexibleFrom: 2,
  request: {
    topics: structs({
      name: string,
      count: int32,
      assignments: structs({ brokerIds: array(int32) }).nullable(),
    }),
    timeoutMs: int32,
    validateOnly: bool.default(false),
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ name: string, errorCode: int16, errorMessage: string.nullable().default(null) }),
  },
});
