import { array, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const DeleteGroups = defineApi({
  name: 'DeleteGroups',
  key: 42,
  versions: { min: 0, max: 2 },
  flexibleFrom: 2,
  request: {
    groupsNames: array(string),
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ groupId: string, errorCode: int16 }),
  },
});
