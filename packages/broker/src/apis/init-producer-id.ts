import { ErrorCode, InitProducerId } from '@lograft/protocol';
import { screenInitProducerId } from '../access/screens/transactions.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { codeOf } from './transactions/calls.ts';

const FIRST_FENCED_VERSION = 4;

/** InitProducerId gives an idempotent producer a fresh id, and a transactional one its id's next epoch. */
export function initProducerId({
  producerIds,
  transactions,
}: Pick<BrokerContext, 'producerIds' | 'transactions'>): Handler {
  const refuse = (errorCode: number): { errorCode: number; producerEpoch: number } => ({
    errorCode,
    producerEpoch: -1,
  });
  return defineHandler(InitProducerId, screenInitProducerId, async (request, { version }) => {
    const { transactionalId, transactionTimeoutMs, ...claimed } = request;
    const isNew = claimed.producerId === -1n;
    if (isNew !== (claimed.producerEpoch === -1)) return refuse(ErrorCode.INVALID_REQUEST);
    if (transactionalId === null) {
      const producerId = await producerIds.next();
      if (producerId === undefined) return refuse(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS);
      return { errorCode: ErrorCode.NONE, producerId, producerEpoch: 0 };
    }
    const outcome = await transactions.initProducer(
      transactionalId,
      isNew ? undefined : claimed,
      transactionTimeoutMs,
    );
    if ('ok' in outcome) return refuse(codeOf(outcome, version, FIRST_FENCED_VERSION));
    return {
      errorCode: ErrorCode.NONE,
      producerId: outcome.producerId,
      producerEpoch: outcome.producerEpoch,
    };
  });
}
