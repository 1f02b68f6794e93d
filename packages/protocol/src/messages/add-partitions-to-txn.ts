import { array, defineApi, id64, int16, int32, string, structs } from '../schema/index.ts';

/** Kafka's brokers speak versions 4 and 5 to each other, and no client should. The fields' names date from them. */
export const AddPartitionsToTxn = defineApi({
  name: 'AddPartitionsToTxn',
  key: 24,
  versions: { min: 0, max: 3 },
  flexibleFrom: 3,
  request: {
    v3AndBelowTransactionalId: string,
    v3AndBelowProducerId: id64,
    v3AndBelowProducerEpoch: int16,
    v3AndBelowTopics: structs({ name: string, partitions: array(int32) }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    resultsByTopicV3AndBelow: structs({
      name: string,
      resultsByPartition: structs({ partitionIndex: int32, partitionErrorCode: int16 }),
    }),
  },
});
