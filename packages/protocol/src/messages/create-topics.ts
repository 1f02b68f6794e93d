import { array, bool, defineApi, int8, int16, int32, string, structs, uuid } from '../schema/index.ts';

export const CreateTopics = defineApi({
  name: 'CreateTopics',
  key: 19,
  versions: { min: 2, max: 7 },
  flexibleFrom: 5,
  request: {
    topics: structs({
      name: string,
      numPartitions: int32,
      replicationFactor: int16,
      assignments: structs({ partitionIndex: int32, brokerIds: array(int32) }),
      configs: structs({ name: string, value: string.nullable() }),
    }),
    timeoutMs: int32.default(60_000),
    validateOnly: bool.default(false),
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      name: string,
      topicId: uuid.since(7),
      errorCode: int16,
      errorMessage: string.nullable(),
      topicConfigErrorCode: int16.tag(0),
      numPartitions: int32.since(5).default(-1),
      replicationFactor: int16.since(5).default(-1),
      configs: structs({
        name: string,
        value: string.nullable(),
        readOnly: bool,
        configSource: int8.default(-1),
        isSensitive: bool,
      })
        .nullable()
        .since(5),
    }),
  },
});
