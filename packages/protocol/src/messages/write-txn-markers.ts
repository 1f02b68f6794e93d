import { array, bool, defineApi, id64, int8, int16, int32, string, structs } from '../schema/index.ts';

export const WriteTxnMarkers = defineApi({
  name: 'WriteTxnMarkers',
  key: 27,
  versions: { min: 1, max: 2 },
  flexibleFrom: 1,
  request: {
    markers: structs({
      producerId: id64,
      producerEpoch: int16,
      transactionResult: bool,
      topics: structs({ name: string, partitionIndexes: array(int32) }),
      coordinatorEpoch: int32,
      transactionVersion: int8.since(2),
    }),
  },
  response: {
    markers: structs({
      producerId: id64,
      topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
    }),
  },
});
