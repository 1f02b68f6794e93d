import { array, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const ListGroups = defineApi({
  name: 'ListGroups',
  key: 16,
  versions: { min: 0, max: 5 },
  flexibleFrom: 3,
  request: {
    statesFilter: array(string).since(4),
    typesFilter: array(string).since(5),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    groups: structs({
      groupId: string,
      protocolType: string,
      groupState: string.since(4),
      groupType: string.since(5),
    }),
  },
});
