import { array, bool, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const AlterPartitionReassignments = defineApi({
  name: 'AlterPartitionReassignments',
  key: 45,
  versions: { min: 0, max: 1 },
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60_000),
    allowReplicationFactorChange: bool.since(1).default(true),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        /** Null cancels the partition's reassignment. */
        replicas: array(int32).nullable().default(null),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    allowReplicationFactorChange: bool.since(1).default(true),
    errorCode: int16,
    errorMessage: string.nullable(),
    responses: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});

export const ListPartitionReassignments = defineApi({
  name: 'ListPartitionReassignments',
  key: 46,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60_000),
    /** Null asks for every partition. */
    topics: structs({ name: string, partitionIndexes: array(int32) })
      .nullable()
      .default(null),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: string.nullable(),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        replicas: array(int32),
        addingReplicas: array(int32),
        removingReplicas: array(int32),
      }),
    }),
  },
});
