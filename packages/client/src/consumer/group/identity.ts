import { ErrorCode } from '@lograft/protocol';

/** Who a member is to its coordinator. It is replaced whole, so an answer meant for an older one is recognised. */
export interface Identity {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly generationId: number;
}

export const NO_IDENTITY: Identity = { memberId: '', groupInstanceId: null, generationId: -1 };

/** The answers to which a member responds by joining again. */
export const MEMBERSHIP_REFUSALS: readonly number[] = [
  ErrorCode.REBALANCE_IN_PROGRESS,
  ErrorCode.ILLEGAL_GENERATION,
  ErrorCode.UNKNOWN_MEMBER_ID,
  ErrorCode.GROUP_ID_NOT_FOUND,
];
