import { bytes, int32, int64, type ReadStruct, string, structs } from '@lograft/protocol';
import { RecordType } from '../runtime/record-type.ts';

const value = {
  protocolType: string,
  generation: int32,
  protocol: string.nullable(),
  leader: string.nullable(),
  stateTimestamp: int64.since(2).default(-1),
  members: structs({
    memberId: string,
    instanceId: string.nullable().since(3).default(null),
    clientId: string,
    clientHost: string,
    rebalanceTimeoutMs: int32.since(1).default(-1),
    sessionTimeoutMs: int32,
    subscription: bytes,
    assignment: bytes,
  }),
};

export type ClassicGroupValue = ReadStruct<typeof value>;

/** Kafka's GroupMetadata: the last generation that was completed. */
export const ClassicGroupRecord = new RecordType({
  id: 2,
  key: { groupId: string },
  value,
  counter: 'generation',
  version: 3,
  flexibleFrom: 4,
});
