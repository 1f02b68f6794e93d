// What members tell their leader and hear from it, in the bytes that Java's consumer and librdkafka use.
import {
  ConsumerAssignment,
  ConsumerSubscription,
  type JoinGroup,
  ProtocolError,
  type ResponseOf,
} from '@lograft/protocol';
import { FinalError } from '../../client-error.ts';
import { byTopic, type TopicPartition } from '../../cluster/topic.ts';
import type { PartitionCounts } from '../subscription.ts';

/** Far more than a cluster has, and few enough to hold. */
const MAX_ASSIGNED_PARTITIONS = 200_000;
const GENERATION_BYTES = 4;

export interface Subscriber {
  readonly memberId: string;
  readonly topics: ReadonlySet<string>;
  /** What it still reads, and the generation that gave it that. */
  readonly owned: readonly TopicPartition[];
  readonly generationId: number;
}

/** `members` come in the order of `subscribersOf`. */
export type Assignor = (
  members: readonly Subscriber[],
  counts: PartitionCounts,
) => Map<Subscriber, TopicPartition[]>;

export function encodeSubscription(
  assignor: string,
  topics: readonly string[],
  owned: readonly TopicPartition[],
  generationId: number,
): Buffer {
  // A Java leader older than 3.4 looks for the generation here.
  const userData = assignor === 'cooperative-sticky' ? Buffer.alloc(GENERATION_BYTES) : null;
  userData?.writeInt32BE(generationId);
  return ConsumerSubscription.encode({ topics, userData, ownedPartitions: nest(owned), generationId });
}

/** Static members come first, by instance id, so that they get the same partitions after a restart. */
export function subscribersOf(members: ResponseOf<typeof JoinGroup>['members']): Subscriber[] {
  const rank = ({ groupInstanceId, memberId }: (typeof members)[number]): string =>
    groupInstanceId === null ? `1${memberId}` : `0${groupInstanceId}`;
  return members
    .toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1))
    .map(({ memberId, metadata }) => ({ memberId, ...decodeSubscription(metadata) }));
}

export function encodeAssignment(partitions: readonly TopicPartition[]): Buffer {
  return ConsumerAssignment.encode({ assignedPartitions: nest(partitions) });
}

export function decodeAssignment(bytes: Buffer, groupLabel: string): TopicPartition[] {
  // A coordinator gives no bytes to a member that the leader left out.
  if (bytes.length === 0) return [];
  try {
    const partitions = flatten(ConsumerAssignment.decode(bytes).assignedPartitions);
    if (partitions.length > MAX_ASSIGNED_PARTITIONS) throw new ProtocolError('it has too many partitions');
    return partitions;
  } catch (cause) {
    if (!(cause instanceof ProtocolError)) throw cause;
    throw new FinalError(
      'INVALID_RESPONSE',
      `The assignment from ${groupLabel} cannot be read (${cause.message}).`,
      { cause },
    );
  }
}

/** A member that cannot be understood gets nothing, rather than stopping the whole group. */
function decodeSubscription(bytes: Buffer): Omit<Subscriber, 'memberId'> {
  try {
    const { topics, ownedPartitions, generationId, userData, version } = ConsumerSubscription.decode(bytes);
    const isInUserData = version < 2 && userData?.length === GENERATION_BYTES;
    return {
      topics: new Set(topics),
      owned: flatten(ownedPartitions),
      generationId: isInUserData ? userData.readInt32BE() : generationId,
    };
  } catch (error) {
    if (!(error instanceof ProtocolError)) throw error;
    return { topics: new Set(), owned: [], generationId: -1 };
  }
}

interface TopicPartitions {
  readonly topic: string;
  readonly partitions: readonly number[];
}

function nest(partitions: readonly TopicPartition[]): TopicPartitions[] {
  return byTopic(partitions).map(([topic, group]) => ({
    topic,
    partitions: group.map(({ partition }) => partition),
  }));
}

function flatten(topics: readonly TopicPartitions[]): TopicPartition[] {
  return topics.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })));
}
