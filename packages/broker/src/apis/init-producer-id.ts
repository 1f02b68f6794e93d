import { ErrorCode, InitProducerId } from '@lograft/protocol';
import { ProducerIds } from '../cluster/producer-ids.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

/** InitProducerId gives an idempotent producer a fresh id. No broker coordinates transactional ones. */
export function initProducerId({ controller }: Pick<BrokerContext, 'controller'>): Handler {
  const ids = new ProducerIds(controller);
  const refuse = (errorCode: number): { errorCode: number; producerEpoch: number } => ({
    errorCode,
    producerEpoch: -1,
  });
  return defineHandler(
    InitProducerId,
    { operation: 'IdempotentWrite', resource: 'Cluster' },
    async (request) => {
      const isHalfGiven = (request.producerId === -1n) !== (request.producerEpoch === -1);
      if (isHalfGiven || request.transactionalId === '') return refuse(ErrorCode.INVALID_REQUEST);
      if (request.transactionalId !== null) return refuse(ErrorCode.NOT_COORDINATOR);
      const producerId = await ids.next();
      if (producerId === undefined) return refuse(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS);
      return { errorCode: ErrorCode.NONE, producerId, producerEpoch: 0 };
    },
  );
}
