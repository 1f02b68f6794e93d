import { bool, defineApi, int8, int16, int32, string, structs } from '../schema/index.ts';

export const AlterConfigs = defineApi({
  name: 'AlterConfigs',
  key: 33,
  versions: { min: 0, max: 2 },
  flexibleFrom: 2,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, value: string.nullable() }),
    }),
    validateOnly: bool.default(false),
  },
  response: {
    throttleTimeMs: int32.default(0),
    responses: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      resourceType: int8,
      resourceName: string,
    }),
  },
});
