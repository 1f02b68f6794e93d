import { array, defineApi, id64, int16, int32, int64, string, structs } from '../schema/index.ts';

export const DescribeTransactions = defineApi({
  name: 'DescribeTransactions',
  key: 65,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: { transactionalIds: array(string) },
  response: {
    throttleTimeMs: int32.default(0),
    transactionStates: structs({
      errorCode: int16,
      transactionalId: string,
      transactionState: string,
      transactionTimeoutMs: int32,
      transactionStartTimeMs: int64,
      producerId: id64,
      producerEpoch: int16,
      topics: structs({ topic: string, partitions: array(int32) }),
    }),
  },
});
