import { compilePattern, type Transaction, TRANSACTION_STATES } from '@lograft/coordinator';
import {
  ErrorCode,
  ListTransactions,
  type Refusal,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import { screenListTransactions } from '../../access/screens/transactions.ts';
import type { BrokerContext } from '../../context.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

type Response = ResponseInput<typeof ListTransactions>;

/** Kafka has two more states, which it never lists. */
const STATE_NAMES: ReadonlySet<string> = new Set([...TRANSACTION_STATES, 'Dead', 'PrepareEpochFence']);
/** In characters times the pattern's instructions. */
const MATCHING_COST_PER_TURN = 1_000_000;

/** ListTransactions names the transactional ids that this broker coordinates. A client asks every broker. */
export function listTransactions({
  host,
  transactions,
}: Pick<BrokerContext, 'host' | 'transactions'>): Handler {
  return defineHandler(ListTransactions, screenListTransactions, async (request, call) => {
    const pattern = request.transactionalIdPattern
      ? compilePattern(request.transactionalIdPattern)
      : undefined;
    if (pattern?.ok === false) return refuse(pattern);
    const all = await transactions.list();
    if ('ok' in all) return refuse(all);

    const isWanted = filterOf(request, host.clock.wallMs());
    const transactionStates = [];
    let isAbandoned = false;
    const stopWatching = call.caller.onClose(() => (isAbandoned = true));
    let cost = 0;
    for (const [transactionalId, transaction] of all) {
      if (!isWanted(transaction)) continue;
      if (pattern?.matches(transactionalId) ?? true)
        transactionStates.push({
          transactionalId,
          producerId: transaction.producerId,
          transactionState: transaction.state,
        });
      cost += transactionalId.length * (pattern?.size ?? 0);
      if (cost < MATCHING_COST_PER_TURN) continue;
      cost = 0;
      await new Promise<void>((resolve) => host.clock.endOfTurn(resolve));
      if (isAbandoned) return undefined;
    }
    stopWatching();
    const unknownStateFilters = [...new Set(request.stateFilters)].filter((name) => !STATE_NAMES.has(name));
    return { errorCode: ErrorCode.NONE, unknownStateFilters, transactionStates };
  });
}

function refuse({ error }: Refusal): Response {
  return { errorCode: ErrorCode[error], unknownStateFilters: [], transactionStates: [] };
}

function filterOf(
  request: RequestOf<typeof ListTransactions>,
  nowMs: number,
): (transaction: Transaction) => boolean {
  const states = new Set(request.stateFilters);
  const producerIds = new Set(request.producerIdFilters);
  return ({ state, producerId, startMs }) =>
    (states.size === 0 || states.has(state)) &&
    (producerIds.size === 0 || producerIds.has(producerId)) &&
    (request.durationFilter < 0 || nowMs - startMs > request.durationFilter);
}
