import { bool, defineApi, id64, int16, int32, string } from '../schema/index.ts';

export const EndTxn = defineApi({
  name: 'EndTxn',
  key: 26,
  versions: { min: 0, max: 5 },
  flexibleFrom: 3,
  request: { transactionalId: string, producerId: id64, producerEpoch: int16, committed: bool },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    producerId: id64.since(5).default(-1n),
    producerEpoch: int16.since(5).default(-1),
  },
});
