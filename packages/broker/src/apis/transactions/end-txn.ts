import { EndTxn, ErrorCode } from '@lograft/protocol';
import { screenEndTxn } from '../../access/screens/transactions.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { codeOf, type Context } from './calls.ts';

const FIRST_EPOCH_BUMPING_VERSION = 5;

/** EndTxn commits or aborts a transaction. It is answered once the outcome is safe, before readers can see it. */
export function endTxn({ transactions }: Context): Handler {
  return defineHandler(EndTxn, screenEndTxn, async (request, { version }) => {
    const outcome = await transactions.end(
      request,
      request.committed,
      version >= FIRST_EPOCH_BUMPING_VERSION,
    );
    return 'ok' in outcome
      ? { errorCode: codeOf(outcome, version) }
      : { errorCode: ErrorCode.NONE, ...outcome };
  });
}
