import { array, bool, bytes, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const DescribeGroups = defineApi({
  name: 'DescribeGroups',
  key: 15,
  versions: { min: 0, max: 6 },
  flexibleFrom: 5,
  request: {
    groups: array(string),
    includeAuthorizedOperations: bool.since(3),
  },
  response: {
    throttleTimeMs: int32.since(1),
    groups: structs({
      errorCode: int16,
      errorMessage: string.nullable().since(6).default(null),
      groupId: string,
      groupState: string,
      protocolType: string,
      protocolData: string,
      members: structs({
        memberId: string,
        groupInstanceId: string.nullable().since(4).default(null),
        clientId: string,
        clientHost: string,
        memberMetadata: bytes,
        memberAssignment: bytes,
      }),
      authorizedOperations: int32.since(3).default(-2_147_483_648),
    }),
  },
});
