import { array, defineApi, int8, int16, int32, string, structs } from '../schema/index.ts';

export const ElectionType = { PREFERRED: 0, UNCLEAN: 1 } as const;

export const ElectLeaders = defineApi({
  name: 'ElectLeaders',
  key: 43,
  versions: { min: 0, max: 2 },
  flexibleFrom: 2,
  request: {
    electionType: int8.since(1),
    /** Null asks for every partition. */
    topicPartitions: structs({ topic: string, partitions: array(int32) }).nullable(),
    timeoutMs: int32.default(60_000),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16.since(1),
    replicaElectionResults: structs({
      topic: string,
      partitionResult: structs({ partitionId: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});
