// The screens of the APIs that describe, create and delete topics. A name is refused alike whether or not it exists.
import { DENIED, isReservedTopic } from '@lograft/metadata';
import {
  CreatePartitions,
  CreateTopics,
  type DeleteTopics,
  type DescribeTopicPartitions,
  errorFields,
  type Metadata,
  type Refusal,
  type ResponseInput,
  type SealLedgers,
  ZERO_UUID,
} from '@lograft/protocol';
import { UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from '../../locate.ts';
import type { Access } from '../access.ts';
import { both, codeOf, onEach, onReply, onResource, type Screen } from '../screen.ts';

type Described = ResponseInput<typeof Metadata>['topics'][number];
type Deleted = ResponseInput<typeof DeleteTopics>['responses'][number];

const errorCode = codeOf(DENIED.TOPIC);

const mayCreate = (access: Access, name: string): boolean =>
  access.has('CREATE', 'CLUSTER') || access.may('CREATE', 'TOPIC', name);

export function screenMetadata(autoCreateTopics: boolean): Screen<typeof Metadata> {
  return async (request, access, serve) => {
    const wanted = request.topics ?? [];
    const isAll = request.topics === null || (access.version === 0 && wanted.length === 0);
    const isById = wanted.some(({ topicId }) => topicId !== ZERO_UUID);
    const isCreating = autoCreateTopics && request.allowAutoTopicCreation;
    const names = isById ? [] : [...new Set(wanted.map(({ name }) => name ?? ''))];
    const [allowed, refused] = access.split(names, (name): Described | undefined => {
      if (!access.may('DESCRIBE', 'TOPIC', name)) return { errorCode, name, partitions: [] };
      if (!isCreating || access.image.topicNamed(name) || mayCreate(access, name)) return undefined;
      return { errorCode, name, isInternal: isReservedTopic(name), partitions: [] };
    });
    const topics = allowed.map((name) => ({ name, topicId: ZERO_UUID }));
    const reply = await serve(refused.length === 0 ? request : { ...request, topics });
    if (reply === undefined) return undefined;

    const show = (topic: Described): Described | Described[] => {
      const { name, topicId } = topic;
      if (name === null) return topic;
      if (isAll && !access.has('DESCRIBE', 'TOPIC', name)) return [];
      if (isById && !access.may('DESCRIBE', 'TOPIC', name))
        return { errorCode, name: null, topicId, partitions: [] };
      return request.includeTopicAuthorizedOperations
        ? { ...topic, topicAuthorizedOperations: access.operationsOn('TOPIC', name) }
        : topic;
    };
    // In version 0, the empty list that is left when all were refused asks for every topic.
    const served = isAll || isById || allowed.length > 0 ? reply.topics.flatMap(show) : [];
    return {
      ...reply,
      topics: [...served, ...refused],
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations
        ? access.operationsOn('CLUSTER')
        : undefined,
    };
  };
}

/** The handler leaves out what is hidden before it cuts a page, since the cursor names the topic that comes next. */
export const screenDescribeTopicPartitions: Screen<typeof DescribeTopicPartitions> = async (
  request,
  access,
  serve,
) => {
  const names = new Set(request.topics.map(({ name }) => name));
  const [, refused] = access.split([...names], (name) =>
    name < (request.cursor?.topicName ?? '') || access.may('DESCRIBE', 'TOPIC', name)
      ? undefined
      : { errorCode, name, topicId: ZERO_UUID, partitions: [] },
  );
  const reply = await serve(request, access.topicFilter());
  const served = (reply?.topics ?? []).map((topic) =>
    topic.topicAuthorizedOperations === undefined
      ? topic
      : { ...topic, topicAuthorizedOperations: access.operationsOn('TOPIC', topic.name ?? '') },
  );
  const answered = new Set(served.map(({ name }) => name));
  return { ...reply, topics: [...served, ...refused.filter(({ name }) => !answered.has(name))] };
};

export const screenCreateTopics = both(
  onEach(CreateTopics, 'topics', 'topics', ({ name }, access) =>
    mayCreate(access, name) ? undefined : { name, errorCode, errorMessage: 'Authorization failed.' },
  ),
  onReply((reply, access) => ({
    topics: reply.topics.map((topic) => {
      const { name, topicId, errorCode: outcome, errorMessage } = topic;
      return topic.configs === undefined || access.has('DESCRIBE_CONFIGS', 'TOPIC', name)
        ? topic
        : { name, topicId, errorCode: outcome, errorMessage, topicConfigErrorCode: errorCode };
    }),
  })),
);

export const screenCreatePartitions = onEach(CreatePartitions, 'topics', 'results', ({ name }, access) =>
  access.may('ALTER', 'TOPIC', name) ? undefined : { name, errorCode },
);

export const screenDeleteTopics: Screen<typeof DeleteTopics> = async (request, access, serve) => {
  const [topics, refusedTopics] = access.split(request.topics, ({ name, topicId }) =>
    refuseDeletion(access, name, topicId),
  );
  const [topicNames, refusedNames] = access.split(request.topicNames, (name) =>
    refuseDeletion(access, name, ZERO_UUID),
  );
  const reply =
    topics.length + topicNames.length > 0 ? await serve({ ...request, topics, topicNames }) : undefined;
  return { responses: [...(reply?.responses ?? []), ...refusedTopics, ...refusedNames] };
};

function refuseDeletion(access: Access, givenName: string | null, topicId: string): Deleted | undefined {
  // The handler refuses both or neither, without looking them up.
  if ((givenName === null) === (topicId === ZERO_UUID) || access.has('DELETE', 'CLUSTER')) return undefined;
  const refuse = (name: string | null, fault: Refusal): Deleted => ({ name, topicId, ...errorFields(fault) });
  const name = givenName ?? access.image.topics.get(topicId)?.name;
  if (name === undefined) return refuse(null, UNKNOWN_TOPIC_ID);
  const mayDelete = access.may('DELETE', 'TOPIC', name);
  if (givenName === null)
    return mayDelete ? undefined : refuse(access.has('DESCRIBE', 'TOPIC', name) ? name : null, DENIED.TOPIC);
  if (!access.may('DESCRIBE', 'TOPIC', name)) return refuse(name, DENIED.TOPIC);
  return mayDelete ? undefined : refuse(name, access.image.topicNamed(name) ? DENIED.TOPIC : UNKNOWN_TOPIC);
}

export const screenSealLedgers = onResource<typeof SealLedgers>(
  'ALTER',
  'TOPIC',
  ({ topic }) => topic,
  (denial) => ({ ...errorFields(denial), ledgerIds: [] }),
);
