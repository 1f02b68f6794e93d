// What the handlers of the transaction APIs share.
import { ErrorCode, type Refusal } from '@lograft/protocol';
import type { BrokerContext } from '../../context.ts';

export type Context = Pick<BrokerContext, 'config' | 'cluster' | 'transactions'>;

/** Of AddPartitionsToTxn, AddOffsetsToTxn and EndTxn. */
const FIRST_FENCED_VERSION = 2;

/** Versions from before PRODUCER_FENCED say the same with INVALID_PRODUCER_EPOCH. */
export function codeOf(
  failure: Refusal | undefined,
  version: number,
  firstFencedVersion = FIRST_FENCED_VERSION,
): number {
  const error = failure?.error ?? 'NONE';
  return ErrorCode[
    error === 'PRODUCER_FENCED' && version < firstFencedVersion ? 'INVALID_PRODUCER_EPOCH' : error
  ];
}
