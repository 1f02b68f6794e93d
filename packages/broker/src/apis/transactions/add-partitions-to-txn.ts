import { isReservedTopic } from '@lograft/metadata';
import { AddPartitionsToTxn, ErrorCode } from '@lograft/protocol';
import { screenAddPartitionsToTxn } from '../../access/screens/transactions.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { codeOf, type Context } from './calls.ts';

/** AddPartitionsToTxn names, under the older protocol, where a transaction will write. It adds all of them or none. */
export function addPartitionsToTxn(context: Context): Handler {
  const checkPartition = (topic: string, index: number): number | undefined => {
    if (isReservedTopic(topic)) return ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    const exists = context.cluster.image.topicNamed(topic)?.partitions[index] !== undefined;
    return exists ? undefined : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  };
  return defineHandler(AddPartitionsToTxn, screenAddPartitionsToTxn, async (request, { version }) => {
    const topics = request.v3AndBelowTopics;
    limitPartitions(
      context,
      topics.map(({ partitions }) => partitions),
    );
    const producer = {
      transactionalId: request.v3AndBelowTransactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
    };
    const added = topics.flatMap(({ name, partitions }) =>
      partitions.map((index) => ({ topic: name, index, fault: checkPartition(name, index) })),
    );
    const errorCode = added.some(({ fault }) => fault !== undefined)
      ? ErrorCode.OPERATION_NOT_ATTEMPTED
      : codeOf(await context.transactions.addPartitions(producer, added), version);
    let position = 0;
    const resultsByTopicV3AndBelow = topics.map(({ name, partitions }) => ({
      name,
      resultsByPartition: partitions.map((partitionIndex) => ({
        partitionIndex,
        partitionErrorCode: added[position++]?.fault ?? errorCode,
      })),
    }));
    return { resultsByTopicV3AndBelow };
  });
}
