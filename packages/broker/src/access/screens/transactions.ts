// The screens of the APIs for producer ids and transactions.
import { DENIED, isReservedTopic } from '@lograft/metadata';
import {
  type AddOffsetsToTxn,
  type AddPartitionsToTxn,
  type Api,
  DescribeTransactions,
  type EndTxn,
  ErrorCode,
  type InitProducerId,
  type ListTransactions,
  type Refusal,
  type Reply,
  type RequestOf,
  type ResponseInput,
  type WriteTxnMarkers,
} from '@lograft/protocol';
import { both, codeOf, onEach, onReply, onResource, type Screen } from '../screen.ts';
import { onGroup } from './groups.ts';

const justCode = (denial: Refusal): { errorCode: number } => ({ errorCode: codeOf(denial) });

export function onTransactionalId<A extends Api>(
  refuse: (denial: Refusal, request: RequestOf<A>) => Reply<A>,
): Screen<A> {
  return onResource('WRITE', 'TRANSACTIONAL_ID', ({ transactionalId }) => transactionalId as string, refuse);
}

export const screenInitProducerId: Screen<typeof InitProducerId> = (request, access, serve) => {
  const { transactionalId } = request;
  const isAllowed =
    transactionalId === null
      ? access.writesSomeTopic() || access.may('IDEMPOTENT_WRITE', 'CLUSTER')
      : access.may('WRITE', 'TRANSACTIONAL_ID', transactionalId);
  if (isAllowed) return serve(request);
  return {
    ...justCode(transactionalId === null ? DENIED.CLUSTER : DENIED.TRANSACTIONAL_ID),
    producerEpoch: -1,
  };
};

/** It adds all of its partitions or none. */
export const screenAddPartitionsToTxn: Screen<typeof AddPartitionsToTxn> = (request, access, serve) => {
  const topics = request.v3AndBelowTopics;
  const refuse = (faultOf: (name: string, index: number) => number): Reply<typeof AddPartitionsToTxn> => ({
    resultsByTopicV3AndBelow: topics.map(({ name, partitions }) => ({
      name,
      resultsByPartition: partitions.map((partitionIndex) => ({
        partitionIndex,
        partitionErrorCode: faultOf(name, partitionIndex),
      })),
    })),
  });
  if (!access.may('WRITE', 'TRANSACTIONAL_ID', request.v3AndBelowTransactionalId))
    return refuse(() => codeOf(DENIED.TRANSACTIONAL_ID));
  const [, refused] = access.split(topics, ({ name }) =>
    !isReservedTopic(name) && access.may('WRITE', 'TOPIC', name) ? undefined : name,
  );
  if (refused.length === 0) return serve(request);
  const refusedNames = new Set(refused);
  return refuse((name, index) => {
    if (refusedNames.has(name)) return codeOf(DENIED.TOPIC);
    const exists = access.image.topicNamed(name)?.partitions[index] !== undefined;
    return exists ? ErrorCode.OPERATION_NOT_ATTEMPTED : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  });
};

export const screenAddOffsetsToTxn = both(
  onTransactionalId<typeof AddOffsetsToTxn>(justCode),
  onGroup('READ', justCode),
);

export const screenEndTxn = onTransactionalId<typeof EndTxn>(justCode);

export const NO_TRANSACTION = {
  transactionState: '',
  transactionTimeoutMs: 0,
  transactionStartTimeMs: 0,
  producerId: 0n,
  producerEpoch: 0,
  topics: [],
};

export const screenDescribeTransactions = both(
  onEach(DescribeTransactions, 'transactionalIds', 'transactionStates', (transactionalId, access) =>
    access.may('DESCRIBE', 'TRANSACTIONAL_ID', transactionalId)
      ? undefined
      : { ...NO_TRANSACTION, transactionalId, ...justCode(DENIED.TRANSACTIONAL_ID) },
  ),
  onReply(({ transactionStates }, access) => ({
    transactionStates: transactionStates.map((state) => ({
      ...state,
      topics: state.topics.filter(({ topic }) => access.has('DESCRIBE', 'TOPIC', topic)),
    })),
  })),
);

export const screenListTransactions = onReply<typeof ListTransactions>((reply, access) => ({
  ...reply,
  transactionStates: reply.transactionStates.filter(({ transactionalId }) =>
    access.has('DESCRIBE', 'TRANSACTIONAL_ID', transactionalId),
  ),
}));

export function refuseMarkers({
  markers,
}: RequestOf<typeof WriteTxnMarkers>): ResponseInput<typeof WriteTxnMarkers> {
  return {
    markers: markers.map(({ producerId, topics }) => ({
      producerId,
      topics: topics.map(({ name, partitionIndexes }) => ({
        name,
        partitions: partitionIndexes.map((partitionIndex) => ({
          partitionIndex,
          ...justCode(DENIED.CLUSTER),
        })),
      })),
    })),
  };
}
