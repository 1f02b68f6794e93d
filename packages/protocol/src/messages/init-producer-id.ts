import { defineApi, id64, int16, int32, string } from '../schema/index.ts';

export const InitProducerId = defineApi({
  name: 'InitProducerId',
  key: 22,
  versions: { min: 0, max: 5 },
  flexibleFrom: 2,
  request: {
    transactionalId: string.nullable(),
    transactionTimeoutMs: int32,
    producerId: id64.since(3).default(-1n),
    producerEpoch: int16.since(3).default(-1),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    producerId: id64.default(-1n),
    producerEpoch: int16,
  },
});
