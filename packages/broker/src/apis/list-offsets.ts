import type { TopicState } from '@lograft/metadata';
import { type FoundOffset, NOT_LEADER, type Partition } from '@lograft/partition';
import {
  DEBUGGING_REPLICA_ID,
  ErrorCode,
  ListOffsets,
  OffsetQuery,
  READ_COMMITTED,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import { screenListOffsets } from '../access/screens/records.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate } from '../locate.ts';
import { repeatsIn } from '../repeats.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'config' | 'cluster' | 'partitions'>;
type Answer = ResponseInput<typeof ListOffsets>['topics'][number]['partitions'][number];
type Wanted = RequestOf<typeof ListOffsets>['topics'][number]['partitions'][number];

const FIRST_VERSION_OF_QUERY = new Map<number, number>([
  [OffsetQuery.LATEST, 1],
  [OffsetQuery.EARLIEST, 1],
  [OffsetQuery.MAX_TIMESTAMP, 7],
  [OffsetQuery.EARLIEST_LOCAL, 8],
  [OffsetQuery.LATEST_TIERED, 9],
]);

/** ListOffsets finds a partition's first or last offset, or the first at or after a time. */
export function listOffsets(context: Context): Handler {
  return defineHandler(ListOffsets, screenListOffsets, async (request, { version }) => {
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    const repeated = repeatedPartitions(request.topics);
    const topics = [];
    for (const { name, partitions: wantedPartitions } of request.topics) {
      const topic = context.cluster.image.topicNamed(name);
      const partitions = [];
      // Kafka answers once for a partition that is named twice.
      for (const wanted of new Map(wantedPartitions.map((each) => [each.partitionIndex, each])).values()) {
        const { partitionIndex } = wanted;
        const found = repeated.get(name)?.has(partitionIndex)
          ? refusal('INVALID_REQUEST', 'The request names this partition twice.')
          : await find(context, topic, wanted, request, version);
        partitions.push(answer(partitionIndex, found));
      }
      topics.push({ name, partitions });
    }
    return { topics };
  });
}

function answer(partitionIndex: number, found: FoundOffset | Refusal): Answer {
  if (!found.ok) return { partitionIndex, errorCode: ErrorCode[found.error] };
  const { offset, timestamp, leaderEpoch } = found;
  return { partitionIndex, errorCode: ErrorCode.NONE, offset, timestamp, leaderEpoch };
}

/** By topic, across the whole request: otherwise each few bytes more would buy another search of the same log. */
function repeatedPartitions(topics: RequestOf<typeof ListOffsets>['topics']): Map<string, Set<number>> {
  const named = new Map<string, number[]>();
  for (const { name, partitions } of topics) {
    const indexes = named.get(name) ?? [];
    for (const { partitionIndex } of partitions) indexes.push(partitionIndex);
    named.set(name, indexes);
  }
  return new Map([...named].map(([name, indexes]) => [name, repeatsIn(indexes)]));
}

async function find(
  context: Context,
  topic: TopicState | undefined,
  { partitionIndex, currentLeaderEpoch, timestamp }: Wanted,
  { replicaId, isolationLevel }: RequestOf<typeof ListOffsets>,
  version: number,
): Promise<FoundOffset | Refusal> {
  if (timestamp < 0 && version < (FIRST_VERSION_OF_QUERY.get(timestamp) ?? Infinity)) {
    return refusal('UNSUPPORTED_VERSION', `Version ${version} has no query ${timestamp}.`);
  }
  if (
    topic?.partitions[partitionIndex] &&
    replicaId === DEBUGGING_REPLICA_ID &&
    timestamp === OffsetQuery.LATEST
  ) {
    const offset = context.partitions.localEndOffset(topic.id, partitionIndex);
    const { leaderEpoch } = topic.partitions[partitionIndex];
    return offset === undefined ? NOT_LEADER : { ok: true, offset, timestamp: -1, leaderEpoch };
  }
  const located = await locate(context, topic, partitionIndex, currentLeaderEpoch);
  if (!located.ok) return located;
  const { partition } = located;
  const found = await (isolationLevel === READ_COMMITTED
    ? findStable(partition, timestamp)
    : partition.findOffset(timestamp));
  // Clients older than version 5 do not know this error, and would not retry it.
  if (!found.ok && found.error === 'OFFSET_NOT_AVAILABLE' && version < 5)
    return refusal('LEADER_NOT_AVAILABLE', found.message);
  return found;
}

async function findStable(partition: Partition, timestamp: number): Promise<FoundOffset | Refusal> {
  const found = await partition.findOffset(timestamp);
  const { offset } = partition.lastStableOffset;
  if (!found.ok || found.offset < offset) return found;
  if (timestamp === OffsetQuery.LATEST) return { ...found, offset };
  if (timestamp === OffsetQuery.EARLIEST || timestamp === OffsetQuery.EARLIEST_LOCAL) return found;
  // A new leader's last stable offset may be below one that clients have seen, and then so is its latest.
  const latest = await partition.findOffset(OffsetQuery.LATEST);
  return latest.ok ? { ok: true, offset: -1, timestamp: -1, leaderEpoch: -1 } : latest;
}
