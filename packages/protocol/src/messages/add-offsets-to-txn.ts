import { defineApi, id64, int16, int32, string } from '../schema/index.ts';

export const AddOffsetsToTxn = defineApi({
  name: 'AddOffsetsToTxn',
  key: 25,
  versions: { min: 0, max: 4 },
  flexibleFrom: 3,
  request: { transactionalId: string, producerId: id64, producerEpoch: int16, groupId: string },
  response: { throttleTimeMs: int32.default(0), errorCode: int16 },
});
