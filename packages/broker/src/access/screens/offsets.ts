// The screens of the APIs for committed offsets, which need a right on the group and another on each topic.
import { DENIED } from '@lograft/metadata';
import {
  OffsetCommit,
  type OffsetDelete,
  type OffsetFetch,
  type Refusal,
  type RequestOf,
  type ResponseInput,
  TxnOffsetCommit,
} from '@lograft/protocol';
import type { Access } from '../access.ts';
import { both, codeOf, onEach, type Screen } from '../screen.ts';
import { onGroup } from './groups.ts';
import { onTransactionalId } from './transactions.ts';

type Topic = RequestOf<typeof OffsetDelete>['topics'][number];
type Outcome = ResponseInput<typeof OffsetDelete>['topics'][number];
type WantedGroup = RequestOf<typeof OffsetFetch>['groups'][number];
type WantedTopic = NonNullable<WantedGroup['topics']>[number];
type FetchedGroup = NonNullable<ResponseInput<typeof OffsetFetch>['groups']>[number];
type FetchedTopic = FetchedGroup['topics'][number];

const FIRST_GROUP_ERROR_VERSION = 2;
const FIRST_BATCHED_VERSION = 8;

function refuseTopic({ name, partitions }: Topic, denial: Refusal): Outcome {
  const errorCode = codeOf(denial);
  return { name, partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode })) };
}

function refuseAll(
  denial: Refusal,
  { topics }: { readonly topics: readonly Topic[] },
): { topics: Outcome[] } {
  return { topics: topics.map((topic) => refuseTopic(topic, denial)) };
}

function refuseUnreadable(topic: Topic, access: Access): Outcome | undefined {
  return access.may('READ', 'TOPIC', topic.name) ? undefined : refuseTopic(topic, DENIED.TOPIC);
}

export const screenOffsetCommit = both(
  onGroup<typeof OffsetCommit>('READ', refuseAll),
  onEach(OffsetCommit, 'topics', 'topics', refuseUnreadable),
);

export const screenTxnOffsetCommit = both(
  both(onTransactionalId<typeof TxnOffsetCommit>(refuseAll), onGroup('READ', refuseAll)),
  onEach(TxnOffsetCommit, 'topics', 'topics', refuseUnreadable),
);

export const screenOffsetDelete: Screen<typeof OffsetDelete> = async (request, access, serve) => {
  if (!access.may('DELETE', 'GROUP', request.groupId)) return { errorCode: codeOf(DENIED.GROUP), topics: [] };
  const [topics, refused] = access.split(request.topics, (topic) => refuseUnreadable(topic, access));
  const reply = await serve({ ...request, topics });
  return reply?.errorCode === 0 ? { ...reply, topics: [...reply.topics, ...refused] } : reply;
};

export const screenOffsetFetch: Screen<typeof OffsetFetch> = async (request, access, serve) => {
  const isBatched = access.version >= FIRST_BATCHED_VERSION;
  const { groupId: soleId } = request;
  const wanted = isBatched
    ? request.groups
    : [{ groupId: soleId, topics: request.topics, memberId: null, memberEpoch: -1 }];
  const [allowed, refused] = access.split(wanted, ({ groupId, topics }): FetchedGroup | undefined => {
    if (access.may('DESCRIBE', 'GROUP', groupId)) return undefined;
    const named = access.version < FIRST_GROUP_ERROR_VERSION ? (topics ?? []) : [];
    const errorCode = codeOf(DENIED.GROUP);
    return { groupId, errorCode, topics: named.map((topic) => withoutOffsets(topic, DENIED.GROUP)) };
  });
  if (allowed.length === 0) return isBatched ? { groups: refused } : { ...refused[0] };

  // Reading changes nothing, so the topics can be screened on the way out.
  const reply = await serve(isBatched ? { ...request, groups: allowed } : request);
  const wantsAll = new Map(allowed.map(({ groupId, topics }) => [groupId, topics === null]));
  const show = (groupId: string, topics: readonly FetchedTopic[] = []): FetchedTopic[] => {
    if (wantsAll.get(groupId)) return topics.filter(({ name }) => access.has('DESCRIBE', 'TOPIC', name));
    const [shown, hidden] = access.split(topics, ({ name, partitions }) =>
      access.may('DESCRIBE', 'TOPIC', name)
        ? undefined
        : withoutOffsets(
            { name, partitionIndexes: partitions.map((each) => each.partitionIndex) },
            DENIED.TOPIC,
          ),
    );
    return [...shown, ...hidden];
  };
  if (!isBatched) return { ...reply, topics: show(soleId, reply?.topics) };
  const served = (reply?.groups ?? []).map((group) => ({
    ...group,
    topics: show(group.groupId, group.topics),
  }));
  return { groups: [...served, ...refused] };
};

function withoutOffsets({ name, partitionIndexes }: WantedTopic, denial: Refusal): FetchedTopic {
  const nothing = { committedOffset: -1, metadata: '', errorCode: codeOf(denial) };
  return { name, partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, ...nothing })) };
}
