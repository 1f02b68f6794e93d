// The screens of the APIs that write, read and delete records.
import { DENIED } from '@lograft/metadata';
import {
  DeleteRecords,
  DescribeProducers,
  ErrorCode,
  errorFields,
  type Fetch,
  isTransactionalBatch,
  ListOffsets,
  OffsetForLeaderEpoch,
  type Produce,
  ProtocolError,
  type RequestOf,
  type ResponseInput,
  ZERO_UUID,
} from '@lograft/protocol';
import { codeOf, onEach, type Screen } from '../screen.ts';

type Fetched = ResponseInput<typeof Fetch>['responses'][number];

const errorCode = codeOf(DENIED.TOPIC);
const FIRST_TOPIC_ID_VERSION = 13;

export const screenProduce: Screen<typeof Produce> = (request, access, serve) => {
  const { transactionalId, acks } = request;
  const mayTransact =
    !hasTransactionalBatch(request) ||
    (transactionalId !== null && access.may('WRITE', 'TRANSACTIONAL_ID', transactionalId));
  const denial = mayTransact ? DENIED.TOPIC : DENIED.TRANSACTIONAL_ID;
  const [topicData, refused] = access.split(request.topicData, ({ name, partitionData }) =>
    mayTransact && access.may('WRITE', 'TOPIC', name)
      ? undefined
      : {
          name,
          partitionResponses: partitionData.map(({ index }) => ({
            index,
            errorCode: codeOf(denial),
            baseOffset: -1,
          })),
        },
  );
  if (refused.length === 0) return serve(request);
  return serve({ ...request, topicData }).then((reply) => {
    // There is no reply to carry the refusal, so the producer is told as it is of any other failure.
    if (acks === 0) throw new ProtocolError(`a produce with acks=0 failed with ${denial.error}`);
    return reply && { ...reply, responses: [...reply.responses, ...refused] };
  });
};

function hasTransactionalBatch({ topicData }: RequestOf<typeof Produce>): boolean {
  return topicData.some(({ partitionData }) =>
    partitionData.some(({ records }) => records !== null && isTransactionalBatch(records)),
  );
}

/** One that gives a replica id is still served as a consumer is, but as in Kafka, only a node may give one. */
export const screenFetch: Screen<typeof Fetch> = async (request, access, serve) => {
  const { image } = access;
  const isReplica = request.replicaId >= 0 || request.replicaState.replicaId >= 0;
  const faultOf = ({ topic, topicId = ZERO_UUID }: Omit<Fetched, 'partitions'>): number | undefined => {
    if (isReplica) return access.mayActAsNode() ? undefined : errorCode;
    const name = access.version >= FIRST_TOPIC_ID_VERSION ? image.topics.get(topicId)?.name : topic;
    // Answered here, since the id could be a topic's by the time that the handler came to it.
    if (name === undefined) return ErrorCode.UNKNOWN_TOPIC_ID;
    return access.may('READ', 'TOPIC', name) ? undefined : errorCode;
  };
  const [topics, refused] = access.split(request.topics, (wanted) => {
    const fault = faultOf(wanted);
    const indexes = fault === undefined ? [] : wanted.partitions.map(({ partition }) => partition);
    return fault === undefined ? undefined : refuseFetch(wanted, indexes, fault);
  });
  const { changeCount } = image.acls;
  const reply = await serve(refused.length === 0 ? request : { ...request, topics });
  if (reply === undefined || reply.errorCode) return reply;
  // A fetch may wait for days, and must not bring what was written after its right was taken away.
  const recheck = (fetched: Fetched): Fetched => {
    const fault = faultOf(fetched);
    const indexes = fetched.partitions.map(({ partitionIndex }) => partitionIndex);
    return fault === undefined ? fetched : refuseFetch(fetched, indexes, fault);
  };
  const served = image.acls.changeCount === changeCount ? reply.responses : reply.responses.map(recheck);
  return { ...reply, responses: [...served, ...refused] };
};

function refuseFetch(
  { topic, topicId }: Omit<Fetched, 'partitions'>,
  indexes: readonly number[],
  fault: number,
): Fetched {
  const nothing = { errorCode: fault, highWatermark: -1, abortedTransactions: [], records: [] };
  return { topic, topicId, partitions: indexes.map((partitionIndex) => ({ partitionIndex, ...nothing })) };
}

export const screenListOffsets = onEach(ListOffsets, 'topics', 'topics', ({ name, partitions }, access) =>
  access.may('DESCRIBE', 'TOPIC', name)
    ? undefined
    : { name, partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode })) },
);

export const screenOffsetForLeaderEpoch = onEach(
  OffsetForLeaderEpoch,
  'topics',
  'topics',
  ({ topic, partitions }, access) =>
    access.isNode() || access.may('DESCRIBE', 'TOPIC', topic)
      ? undefined
      : { topic, partitions: partitions.map(({ partition }) => ({ partition, errorCode })) },
);

export const screenDeleteRecords = onEach(DeleteRecords, 'topics', 'topics', ({ name, partitions }, access) =>
  access.may('DELETE', 'TOPIC', name)
    ? undefined
    : {
        name,
        partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode, lowWatermark: -1 })),
      },
);

export const screenDescribeProducers = onEach(
  DescribeProducers,
  'topics',
  'topics',
  ({ name, partitionIndexes }, access) =>
    access.may('READ', 'TOPIC', name)
      ? undefined
      : {
          name,
          partitions: partitionIndexes.map((partitionIndex) => ({
            partitionIndex,
            ...errorFields(DENIED.TOPIC),
            activeProducers: [],
          })),
        },
);
