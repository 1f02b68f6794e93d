import { defineApi, int16, int32, string } from '../schema/index.ts';

export const UnregisterBroker = defineApi({
  name: 'UnregisterBroker',
  key: 64,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: { brokerId: int32 },
  response: { throttleTimeMs: int32.default(0), errorCode: int16, errorMessage: string.nullable() },
});
