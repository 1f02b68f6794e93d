// What brokers ask of each other about transactions. Each request is a list of items, and each gets an error code.
import {
  array,
  bool,
  defineApi,
  FIRST_PRIVATE_KEY,
  id64,
  int16,
  int32,
  int64,
  type ReadStruct,
  string,
  struct,
  structs,
} from '@lograft/protocol';

const FIRST_KEY = FIRST_PRIVATE_KEY + 80;

/** The connection that a request was sent on. Of a broker's connections, the later has the greater epoch or number. */
const link = { brokerId: int32, brokerEpoch: int64, number: int64 };

const enlistment = {
  transactionalId: string,
  producerId: id64,
  producerEpoch: int16,
  topic: string,
  index: int32,
  /** The least that the coordinator must have. */
  coordinatorEpoch: int32,
  /** Otherwise it is only verified. */
  mayAdd: bool,
};

const markerOrder = {
  topic: string,
  index: int32,
  /** -1 for any. */
  leaderEpoch: int32,
  marker: struct({
    producerId: id64,
    producerEpoch: int16,
    coordinatorEpoch: int32,
    isCommit: bool,
    bumpsEpoch: bool,
  }),
};

export type LinkId = ReadStruct<typeof link>;
export type Enlistment = ReadStruct<typeof enlistment>;
export type MarkerOrder = ReadStruct<typeof markerOrder>;

/** From a partition's leader to a transaction's coordinator, before the transaction's first write there. */
export const EnlistPartitions = defineApi({
  name: 'EnlistPartitions',
  key: FIRST_KEY,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: { items: structs(enlistment) },
  response: { errorCodes: array(int16) },
});

/** From a transaction's coordinator to the leaders of its partitions. */
export const AppendMarkers = defineApi({
  name: 'AppendMarkers',
  key: FIRST_KEY + 1,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: { link: struct(link), items: structs(markerOrder) },
  response: { errorCodes: array(int16) },
});
