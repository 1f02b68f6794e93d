// Committing, fetching and deleting one group's offsets.
import type { Image } from '@lograft/metadata';
import {
  CONSUMER_PROTOCOL_TYPE,
  ErrorCode,
  type ErrorName,
  type OffsetCommit,
  type OffsetDelete,
  type OffsetFetch,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
  ZERO_UUID,
} from '@lograft/protocol';
import { type Groups, notFound } from '../groups.ts';
import type { InTransaction } from '../runtime/log-writer.ts';
import { type CommittedOffset, isOfDeletedTopic } from './committed-offsets.ts';

type CommitRequest = RequestOf<typeof OffsetCommit>;
type DeleteRequest = RequestOf<typeof OffsetDelete>;
export type FetchedTopics = NonNullable<ResponseInput<typeof OffsetFetch>['topics']>;
export type WantedOffsets = RequestOf<typeof OffsetFetch>['groups'][number];
type WantedTopics = NonNullable<WantedOffsets['topics']>;
export type PartitionOutcomes = ResponseInput<typeof OffsetCommit>['topics'];

/** A commit is one batch, and Kafka's limit for that is about the same. */
const MAX_COMMIT_BYTES = 1024 * 1024;
const RECORD_OVERHEAD_BYTES = 64;
const FIRST_GROUP_NOT_FOUND_VERSION = 9;

/** Judges each partition of a request, but for those that do not exist. */
export function judgePartitions<Partition extends { readonly partitionIndex: number }>(
  image: Pick<Image, 'topicNamed'>,
  topics: readonly { readonly name: string; readonly partitions: readonly Partition[] }[],
  judge: (topic: { id: string; name: string }, partition: Partition) => ErrorName,
): PartitionOutcomes {
  return topics.map(({ name, partitions }) => {
    const topic = image.topicNamed(name);
    const outcomes = partitions.map((partition) => {
      const { partitionIndex } = partition;
      const error = topic?.partitions[partitionIndex]
        ? judge(topic, partition)
        : 'UNKNOWN_TOPIC_OR_PARTITION';
      return { partitionIndex, errorCode: ErrorCode[error] };
    });
    return { name, partitions: outcomes };
  });
}

/** A refusal of the member, or of one partition as not the member's, refuses the whole commit. */
export function commitOffsets(
  groups: Groups,
  request: CommitRequest,
  version: number,
  producer?: InTransaction,
): PartitionOutcomes {
  const { image, settings, clock } = groups.around;
  const commitTimestamp = clock.wallMs();
  const expireTimestamp =
    request.retentionTimeMs === -1
      ? -1
      : Math.min(Math.max(0, commitTimestamp + request.retentionTimeMs), Number.MAX_SAFE_INTEGER);
  const check = checkCommitter(groups, request, version, producer !== undefined);
  const refuseAll = (error: ErrorName): PartitionOutcomes =>
    judgePartitions(image, request.topics, () =>
      // Producers know only the classic protocol's word for it.
      producer !== undefined && error === 'STALE_MEMBER_EPOCH' ? 'ILLEGAL_GENERATION' : error,
    );
  if (typeof check === 'string') return refuseAll(check);

  const accepted: [topic: string, partition: number, CommittedOffset][] = [];
  let fault: ErrorName | undefined;
  let sizeBytes = 0;
  const outcomes = judgePartitions(image, request.topics, (topic, partition) => {
    const metadata = partition.committedMetadata ?? '';
    if (metadata.length > settings.offsets.metadataMaxBytes) return 'OFFSET_METADATA_TOO_LARGE';
    const error = check(topic.id, partition.partitionIndex);
    if (error !== 'NONE') fault = error;
    sizeBytes += RECORD_OVERHEAD_BYTES + request.groupId.length + topic.name.length + metadata.length;
    const committed = { offset: partition.committedOffset, metadata, commitTimestamp, expireTimestamp };
    // The only version of the record that has an expiry has neither of these.
    const origin =
      expireTimestamp === -1
        ? { leaderEpoch: partition.committedLeaderEpoch, topicId: topic.id }
        : { leaderEpoch: -1, topicId: ZERO_UUID };
    accepted.push([topic.name, partition.partitionIndex, { ...committed, ...origin }]);
    return 'NONE';
  });
  if (fault !== undefined) return refuseAll(fault);
  if (sizeBytes > MAX_COMMIT_BYTES) return refuseAll('INVALID_COMMIT_OFFSET_SIZE');
  if (accepted.length === 0) return outcomes;

  const entry = groups.find(request.groupId) ?? groups.createClassic(request.groupId);
  const records = accepted.map((commit) => entry.offsets.record(...commit));
  if (producer === undefined) for (const record of records) groups.emit(record);
  else groups.emitInTransaction(records, producer);
  return outcomes;
}

function checkCommitter(
  groups: Groups,
  { groupId, memberId, groupInstanceId: instanceId, generationIdOrMemberEpoch: epoch }: CommitRequest,
  version: number,
  isTransactional: boolean,
): ErrorName | ((topicId: string, partition: number) => ErrorName) {
  const group = groups.find(groupId)?.group;
  // Older producers do not say for which member they commit, and so cannot be fenced by the group.
  const isAnonymous = isTransactional && epoch === -1 && memberId === '' && instanceId === null;
  if (group !== undefined)
    return isAnonymous
      ? () => 'NONE'
      : group.checkCommit({ memberId, instanceId, epoch, version, isTransactional });
  if (epoch >= 0)
    return version >= FIRST_GROUP_NOT_FOUND_VERSION ? 'GROUP_ID_NOT_FOUND' : 'ILLEGAL_GENERATION';
  return groups.checkNew(groupId)?.error ?? (() => 'NONE');
}

export function fetchOffsets(
  groups: Groups,
  wanted: WantedOffsets,
  version: number,
  requireStable: boolean,
): FetchedTopics | Refusal {
  const entry = groups.find(wanted.groupId);
  const claim = { memberId: wanted.memberId ?? '', instanceId: null, epoch: wanted.memberEpoch, version };
  const error = entry?.group.checkFetch(claim) ?? 'NONE';
  if (error !== 'NONE') return refusal(error, 'The member may not fetch offsets.');

  const find = (topic: string, partition: number): CommittedOffset | undefined => {
    const committed = entry?.offsets.topics.get(topic)?.get(partition);
    return committed && !isOfDeletedTopic(groups.around.image, topic, committed) ? committed : undefined;
  };
  const topics =
    (wanted.topics && withoutRepeats(wanted.topics)) ??
    [...(entry?.offsets.topics ?? [])].flatMap(([name, partitions]) => {
      const partitionIndexes = [...partitions.keys()].filter((index) => find(name, index));
      return partitionIndexes.length === 0
        ? []
        : { name, partitionIndexes: partitionIndexes.sort((a, b) => a - b) };
    });
  return topics.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => {
      // A new owner that started from the last offset would repeat what the open transaction has processed.
      const isUnstable = requireStable && entry?.offsets.pending.has(name, partitionIndex) === true;
      const committed = isUnstable ? undefined : find(name, partitionIndex);
      const { offset = -1, leaderEpoch = -1, metadata = '' } = committed ?? {};
      const errorCode = isUnstable ? ErrorCode.UNSTABLE_OFFSET_COMMIT : ErrorCode.NONE;
      return {
        partitionIndex,
        committedOffset: offset,
        committedLeaderEpoch: leaderEpoch,
        metadata,
        errorCode,
      };
    }),
  }));
}

/** An answer carries the offset's metadata, so repeats would let a small request ask for a gigabyte. */
function withoutRepeats(topics: WantedTopics): WantedTopics {
  const seenByTopic = new Map<string, Set<number>>();
  return topics.map(({ name, partitionIndexes }) => {
    const seen = seenByTopic.get(name) ?? new Set<number>();
    seenByTopic.set(name, seen);
    const unseen = [...new Set(partitionIndexes)].filter((index) => !seen.has(index));
    for (const index of unseen) seen.add(index);
    return { name, partitionIndexes: unseen };
  });
}

export function deleteOffsets(groups: Groups, request: DeleteRequest): PartitionOutcomes | Refusal {
  const entry = groups.find(request.groupId);
  if (entry === undefined) return notFound(request.groupId);
  const { group, offsets } = entry;
  if (!group.isEmpty && group.protocolType !== CONSUMER_PROTOCOL_TYPE)
    return refusal('NON_EMPTY_GROUP', 'The group has members, and they are not consumers.');
  return judgePartitions(groups.around.image, request.topics, ({ name }, { partitionIndex }) => {
    if (group.isSubscribedTo(name)) return 'GROUP_SUBSCRIBED_TO_TOPIC';
    if (offsets.topics.get(name)?.has(partitionIndex) || offsets.pending.has(name, partitionIndex))
      groups.emit(offsets.record(name, partitionIndex, null));
    return 'NONE';
  });
}
