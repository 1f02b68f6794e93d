import { array, defineApi, int8, int16, int32, string, structs } from '../schema/index.ts';

export const ListConfigResources = defineApi({
  name: 'ListConfigResources',
  key: 74,
  versions: { min: 0, max: 1 },
  flexibleFrom: 0,
  request: {
    resourceTypes: array(int8).since(1),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    configResources: structs({ resourceName: string, resourceType: int8.since(1).default(16) }),
  },
});
