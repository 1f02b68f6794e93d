import { array, defineApi, int16, int32, string, structs, uuid } from '../schema/index.ts';

export const DeleteTopics = defineApi({
  name: 'DeleteTopics',
  key: 20,
  versions: { min: 1, max: 6 },
  flexibleFrom: 4,
  request: {
    topics: structs({ name: string.nullable().default(null), topicId: uuid.since(6) }).since(6),
    topicNames: array(string).until(5),
    timeoutMs: int32,
  },
  response: {
    throttleTimeMs: int32.default(0),
    responses: structs({
      name: string.nullable(6),
      topicId: uuid.since(6),
      errorCode: int16,
      errorMessage: string.nullable().since(5).default(null),
    }),
  },
});
