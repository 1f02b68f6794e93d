// A reply that refuses all of a request, made from the API's table: it names what the request named, each with the error.
import {
  type Api,
  ErrorCode,
  type ErrorName,
  Fetch,
  type Fields,
  type FieldSpec,
  ZERO_UUID,
} from '@lograft/protocol';

type Struct = Record<string, unknown>;

/** By API: for each list in the reply, the lists in the request that it answers. Any other list stays empty. */
const ANSWERED: Readonly<Record<string, Readonly<Record<string, readonly string[]>>>> = {
  AddPartitionsToTxn: { resultsByTopicV3AndBelow: ['v3AndBelowTopics'], resultsByPartition: ['partitions'] },
  AlterConfigs: { responses: ['resources'] },
  AlterPartitionReassignments: { responses: ['topics'], partitions: ['partitions'] },
  ConsumerGroupDescribe: { groups: ['groupIds'] },
  CreateAcls: { results: ['creations'] },
  CreatePartitions: { results: ['topics'] },
  CreateTopics: { topics: ['topics'] },
  DeleteAcls: { filterResults: ['filters'] },
  DeleteGroups: { results: ['groupsNames'] },
  DeleteRecords: { topics: ['topics'], partitions: ['partitions'] },
  DeleteTopics: { responses: ['topics', 'topicNames'] },
  DescribeConfigs: { results: ['resources'] },
  DescribeGroups: { groups: ['groups'] },
  DescribeProducers: { topics: ['topics'], partitions: ['partitionIndexes'] },
  DescribeTopicPartitions: { topics: ['topics'] },
  DescribeTransactions: { transactionStates: ['transactionalIds'] },
  ElectLeaders: { replicaElectionResults: ['topicPartitions'], partitionResult: ['partitions'] },
  Fetch: { responses: ['topics'], partitions: ['partitions'] },
  FindCoordinator: { coordinators: ['coordinatorKeys'] },
  IncrementalAlterConfigs: { responses: ['resources'] },
  ListOffsets: { topics: ['topics'], partitions: ['partitions'] },
  OffsetCommit: { topics: ['topics'], partitions: ['partitions'] },
  OffsetFetch: { groups: ['groups'], topics: ['topics'], partitions: ['partitionIndexes'] },
  OffsetForLeaderEpoch: { topics: ['topics'], partitions: ['partitions'] },
  Produce: { responses: ['topicData'], partitionResponses: ['partitionData'] },
  TxnOffsetCommit: { topics: ['topics'], partitions: ['partitions'] },
};

/** The fields that say what an entry is about. A request may have one under another name of its group. */
const SUBJECTS = [
  ['name', 'topic'],
  ['partitionIndex', 'partition', 'partitionId', 'index'],
  ['topicId'],
  ['groupId'],
  ['memberId'],
  ['transactionalId'],
  ['key'],
  ['resourceType'],
  ['resourceName'],
];

/** Whether every version of its reply has a place for the error. */
export function canFail({ name, response }: Api): boolean {
  return name in ANSWERED || response.fields.errorCode?.spec.minVersion === 0;
}

export function errorReply(api: Api, request: Struct, error: ErrorName): Struct {
  const lists = ANSWERED[api.name] ?? {};

  /** `asked` is a struct of the request, or one element of a list of names or numbers. */
  function answer(fields: Fields, asked: unknown): Struct {
    const source = typeof asked === 'object' ? (asked as Struct) : undefined;
    const firstSubject = Object.keys(fields).find((name) => SUBJECTS.flat().includes(name));
    const valueOf = (name: string, spec: FieldSpec): unknown => {
      if (name === 'errorCode' || name === 'partitionErrorCode') return ErrorCode[error];
      if (name === 'errorMessage') return 'The test failed this request on purpose.';
      if (name === 'throttleTimeMs') return 0;
      if (source === undefined) return name === firstSubject ? asked : blank(spec);
      const { type } = spec;
      if (type.kind === 'array' && type.element.kind === 'struct' && name in lists) {
        const { fields: inner } = type.element;
        return lists[name]?.flatMap((list) => source[list] ?? []).map((each) => answer(inner, each));
      }
      const given = SUBJECTS.find((names) => names.includes(name))?.find((each) => each in source);
      return (given && source[given]) ?? blank(spec);
    };
    return Object.fromEntries(Object.entries(fields).map(([name, { spec }]) => [name, valueOf(name, spec)]));
  }

  const reply = answer(api.response.fields, request);
  // Its own code is about the fetch session, and clients look for any other in the partitions.
  return api === Fetch ? { ...reply, errorCode: ErrorCode.NONE, sessionId: 0 } : reply;
}

/** What Kafka puts in a field that has no answer. */
function blank({ type, fallback, tag }: FieldSpec): unknown {
  if (fallback !== undefined || tag !== undefined) return fallback;
  switch (type.kind) {
    case 'array':
    case 'records':
      return [];
    case 'struct':
      return null;
    case 'string':
      return '';
    case 'bytes':
      return Buffer.alloc(0);
    case 'uuid':
      return ZERO_UUID;
    case 'bool':
      return false;
    case 'id64':
      return -1n;
    case 'uint16':
      return 0;
    default:
      return -1;
  }
}
