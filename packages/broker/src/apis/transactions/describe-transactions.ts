import { DescribeTransactions, ErrorCode, ProtocolError, type ResponseInput } from '@lograft/protocol';
import { NO_TRANSACTION, screenDescribeTransactions } from '../../access/screens/transactions.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';

type Described = ResponseInput<typeof DescribeTransactions>['transactionStates'][number];

/** Each id in a request is a decision of its own. */
const MAX_IDS_PER_REQUEST = 100_000;

/** DescribeTransactions gives the producer and the latest transaction of each id. One named twice is answered once. */
export function describeTransactions({ transactions }: Context): Handler {
  const describe = async (transactionalId: string): Promise<Described> => {
    const found = await transactions.describe(transactionalId);
    if ('ok' in found) return { ...NO_TRANSACTION, transactionalId, errorCode: ErrorCode[found.error] };
    return {
      errorCode: ErrorCode.NONE,
      transactionalId,
      transactionState: found.state,
      transactionTimeoutMs: found.timeoutMs,
      transactionStartTimeMs: found.startMs,
      producerId: found.producerId,
      producerEpoch: found.producerEpoch,
      topics: Array.from(found.partitions, ([topic, indexes]) => ({ topic, partitions: [...indexes] })),
    };
  };
  return defineHandler(DescribeTransactions, screenDescribeTransactions, async (request) => {
    const ids = [...new Set(request.transactionalIds)];
    if (ids.length > MAX_IDS_PER_REQUEST)
      throw new ProtocolError(
        `a request names ${ids.length} transactional ids, and the limit is ${MAX_IDS_PER_REQUEST}`,
      );
    return { transactionStates: await Promise.all(ids.map(describe)) };
  });
}
