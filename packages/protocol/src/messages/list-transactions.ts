import { array, defineApi, id64, int16, int32, int64, string, structs } from '../schema/index.ts';

export const ListTransactions = defineApi({
  name: 'ListTransactions',
  key: 66,
  versions: { min: 0, max: 2 },
  flexibleFrom: 0,
  request: {
    stateFilters: array(string),
    producerIdFilters: array(id64),
    durationFilter: int64.since(1).default(-1),
    transactionalIdPattern: string.nullable().since(2).default(null),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    unknownStateFilters: array(string),
    transactionStates: structs({ transactionalId: string, producerId: id64, transactionState: string }),
  },
});
