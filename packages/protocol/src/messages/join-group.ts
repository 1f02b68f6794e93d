import { bool, bytes, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const JoinGroup = defineApi({
  name: 'JoinGroup',
  key: 11,
  versions: { min: 0, max: 9 },
  flexibleFrom: 6,
  request: {
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32.since(1).default(-1),
    memberId: string,
    groupInstanceId: string.nullable().since(5).default(null),
    protocolType: string,
    protocols: structs({ name: string, metadata: bytes }),
    reason: string.nullable().since(8).default(null),
  },
  response: {
    throttleTimeMs: int32.since(2),
    errorCode: int16,
    generationId: int32.default(-1),
    protocolType: string.nullable().since(7).default(null),
    protocolName: string.nullable(7),
    leader: string,
    skipAssignment: bool.since(9),
    memberId: string,
    members: structs({
      memberId: string,
      groupInstanceId: string.nullable().since(5).default(null),
      metadata: bytes,
    }),
  },
});
