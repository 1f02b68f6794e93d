import { array, defineApi, int16, int32, string, structs } from '../schema/index.ts';

export const AlterReplicaLogDirs = defineApi({
  name: 'AlterReplicaLogDirs',
  key: 34,
  versions: { min: 1, max: 2 },
  flexibleFrom: 2,
  request: {
    dirs: structs({ path: string, topics: structs({ name: string, partitions: array(int32) }) }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ topicName: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
