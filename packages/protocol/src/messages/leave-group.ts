import { defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const LeaveGroup = defineApi({
  name: 'LeaveGroup',
  key: 13,
  versions: { min: 0, max: 5 },
  flexibleFrom: 4,
  request: {
    groupId: string,
    memberId: string.until(2),
    members: structs({
      memberId: string,
      groupInstanceId: string.nullable().default(null),
      reason: string.nullable().since(5).default(null),
    }).since(3),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    members: structs({ memberId: string, groupInstanceId: string.nullable(), errorCode: int16 }).since(3),
  },
});
