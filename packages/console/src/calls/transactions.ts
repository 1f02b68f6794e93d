import { accepted, chunksOf } from '@lograft/client/parts';
import { DescribeTransactions, ErrorCode, ListTransactions, type ResponseOf } from '@lograft/protocol';
import * as z from 'zod/mini';
import { type CallTable, defineCall, ifKnown, pageOf, paging } from '../call.ts';

const OPEN_STATES = ['Ongoing', 'PrepareCommit', 'PrepareAbort'];
const IDS_PER_REQUEST = 500;

export const transactionCalls: CallTable<'transactions'> = {
  transactions: defineCall('transactions', z.strictObject(paging), async (request, client) => {
    const found = await client.askEach('list transactions', async (broker) => {
      const listing = await broker.request(ListTransactions, {
        stateFilters: OPEN_STATES,
        producerIdFilters: [],
      });
      const ids = accepted(listing, 'its transactions').transactionStates.map((each) => each.transactionalId);
      const described: ResponseOf<typeof DescribeTransactions>['transactionStates'] = [];
      for (const transactionalIds of chunksOf(ids, IDS_PER_REQUEST))
        described.push(
          ...(await broker.request(DescribeTransactions, { transactionalIds })).transactionStates,
        );
      // Some have ended since they were listed.
      return described.filter(
        ({ errorCode, transactionState }) =>
          errorCode === ErrorCode.NONE && OPEN_STATES.includes(transactionState),
      );
    });
    found.sort((a, b) => a.transactionStartTimeMs - b.transactionStartTimeMs);
    const { items, total } = pageOf(found, request);
    return {
      items: items.map((each) => ({
        transactionalId: each.transactionalId,
        producerId: String(each.producerId),
        state: each.transactionState,
        startedAtMs: ifKnown(each.transactionStartTimeMs),
        timeoutMs: each.transactionTimeoutMs,
        partitions: each.topics.flatMap(({ topic, partitions }) =>
          partitions.map((partition) => ({ topic, partition })),
        ),
      })),
      total,
    };
  }),
};
