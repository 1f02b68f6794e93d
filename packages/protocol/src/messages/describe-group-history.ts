import { defineApi, FIRST_OWN_KEY, int16, int32, int64, string, structs } from '../schema/index.ts';

/** Lograft's own: a group's recent rebalances, and why each began. */
export const DescribeGroupHistory = defineApi({
  name: 'DescribeGroupHistory',
  key: FIRST_OWN_KEY,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    groupId: string,
  },
  response: {
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    /** Oldest first. */
    rebalances: structs({
      startedAtMs: int64,
      /** -1 while it is under way. */
      durationMs: int64,
      /** The generation, or the group epoch, that it led to. */
      generation: int32,
      /** How many members that has. Both are -1 while it is under way. */
      memberCount: int32.default(-1),
      /** Only the first few causes are kept. */
      omittedCauseCount: int32.default(0),
      causes: structs({
        kind: string,
        memberId: string,
        groupInstanceId: string.nullable().default(null),
        clientId: string,
        clientHost: string,
        /** In plain words, such as the timeout that was missed or the reason that the member gave. */
        detail: string,
      }),
    }),
  },
});
