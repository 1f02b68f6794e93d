import { bytes, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const SyncGroup = defineApi({
  name: 'SyncGroup',
  key: 14,
  versions: { min: 0, max: 5 },
  flexibleFrom: 4,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.nullable().since(3).default(null),
    protocolType: string.nullable().since(5).default(null),
    protocolName: string.nullable().since(5).default(null),
    assignments: structs({ memberId: string, assignment: bytes }),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    protocolType: string.nullable().since(5).default(null),
    protocolName: string.nullable().since(5).default(null),
    assignment: bytes,
  },
});
