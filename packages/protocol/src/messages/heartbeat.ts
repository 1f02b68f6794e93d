import { defineApi, int16, int32, string } from '../schema/index.ts';

export const Heartbeat = defineApi({
  name: 'Heartbeat',
  key: 12,
  versions: { min: 0, max: 4 },
  flexibleFrom: 4,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.nullable().since(3).default(null),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
  },
});
