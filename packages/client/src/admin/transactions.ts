// What the transaction coordinators know and do.
import { DescribeTransactions, ErrorCode, InitProducerId, ListTransactions } from '@lograft/protocol';
import { accepted, ClientError } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Coordinator } from '../cluster/coordinator.ts';
import { checkOptions, text, wholeNumber } from '../option-rules.ts';
import { checkName } from './arguments.ts';
import type { Calls } from './calls.ts';
import { compareNames, comparePartitions } from './order.ts';
import type { TransactionDescription, TransactionFilter, TransactionListing } from './transaction-types.ts';

export async function listTransactions(
  calls: Calls,
  filter: TransactionFilter,
): Promise<TransactionListing[]> {
  checkOptions('listTransactions', filter, {
    olderThanMs: wholeNumber(0, Number.MAX_SAFE_INTEGER),
    pattern: text,
  });
  return calls.read('list transactions', () => askAllCoordinators(calls.cluster, filter));
}

/** One attempt. Each broker knows only the ids that it coordinates. */
export async function askAllCoordinators(
  cluster: Cluster,
  {
    olderThanMs,
    pattern,
    producerIds = [],
  }: TransactionFilter & { readonly producerIds?: readonly bigint[] },
): Promise<TransactionListing[]> {
  const request = {
    stateFilters: [],
    producerIdFilters: producerIds,
    durationFilter: olderThanMs ?? -1,
    transactionalIdPattern: pattern ?? null,
  };
  // An older version would drop a filter without a word.
  const versions = { min: pattern !== undefined ? 2 : olderThanMs !== undefined ? 1 : 0 };
  const { brokers } = await cluster.metadata([]);
  const listings = await Promise.all(
    brokers.map(async ({ nodeId: coordinatorId }) => {
      const response = await cluster.broker(coordinatorId).request(ListTransactions, request, { versions });
      const { transactionStates } = accepted(response, `the transactions of broker ${coordinatorId}`);
      return transactionStates.map(({ transactionalId, producerId, transactionState: state }) => ({
        transactionalId,
        coordinatorId,
        producerId,
        state,
      }));
    }),
  );
  // An id whose coordinator is moving may be listed by both.
  const byId = new Map(listings.flat().map((listing) => [listing.transactionalId, listing]));
  return [...byId.values()].sort((a, b) => compareNames(a.transactionalId, b.transactionalId));
}

export async function describeTransaction(
  calls: Calls,
  transactionalId: string,
): Promise<TransactionDescription> {
  const coordinator = coordinatorOf(calls, transactionalId);
  return calls.read(`describe ${coordinator.label}`, async () => {
    const response = await coordinator.request(DescribeTransactions, { transactionalIds: [transactionalId] });
    const [answer] = response.transactionStates;
    if (answer?.errorCode === ErrorCode.TRANSACTIONAL_ID_NOT_FOUND)
      throw new ClientError('TRANSACTIONAL_ID_NOT_FOUND', `There is no ${coordinator.label}.`);
    const found = coordinator.accepted(answer);
    return {
      transactionalId,
      coordinatorId: coordinator.brokerId,
      producerId: found.producerId,
      state: found.transactionState,
      producerEpoch: found.producerEpoch,
      timeoutMs: found.transactionTimeoutMs,
      startedAtMs: found.transactionStartTimeMs < 0 ? undefined : found.transactionStartTimeMs,
      partitions: found.topics
        .flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })))
        .sort(comparePartitions),
    };
  });
}

/** It takes the id over. An abort alone would let the producer commit the rest of its writes as a transaction. */
export async function fenceProducer(calls: Calls, transactionalId: string): Promise<void> {
  const { state, timeoutMs: transactionTimeoutMs } = await describeTransaction(calls, transactionalId);
  const coordinator = coordinatorOf(calls, transactionalId);
  if (state !== 'Ongoing') {
    const message = `There is no transaction to abort for ${coordinator.label}: its state is ${state}.`;
    throw new ClientError('INVALID_TXN_STATE', message);
  }
  await calls.change(`abort the transaction of ${coordinator.label}`, async () =>
    coordinator.accepted(
      await coordinator.request(InitProducerId, { transactionalId, transactionTimeoutMs }),
    ),
  );
}

function coordinatorOf(calls: Calls, transactionalId: string): Coordinator {
  checkName('transactionalId', transactionalId);
  return calls.cluster.coordinator(transactionalId, 'transactions');
}
