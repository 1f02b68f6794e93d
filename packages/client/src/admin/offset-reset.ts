/** Works out a reset of a group's offsets, for the command line and the console alike. It changes nothing. */
import { OperatorError } from '@lograft/host';
import { ClientError } from '../client-error.ts';
import { Answers, chunksOf, groupBy, groupLabel, type TopicPartition } from '../cluster/topic.ts';
import type { Admin } from './admin.ts';
import type { OffsetSpec, PartitionOffset } from './types.ts';

/** All at once, thousands would wait for each other until they timed out. */
const TOPICS_AT_ONCE = 50;

export interface TopicChoice {
  readonly topic: string;
  /** Undefined for all. */
  readonly partitions: readonly number[] | undefined;
}

/** `current` keeps what there is, and gives the end to a partition that has no offset. */
export type ResetTarget = OffsetSpec | 'current' | { readonly offset: number } | { readonly shiftBy: number };

export interface Reset {
  readonly groupId: string;
  readonly to: ResetTarget;
  /** What `current` and a shift start from: the group's offsets, or a list that stands for them. */
  readonly from: readonly PartitionOffset[];
  /** The partitions of `from` if left out. */
  readonly choices?: readonly TopicChoice[] | undefined;
}

export async function checkInactive(admin: Admin, groupId: string): Promise<void> {
  const group = await admin.describeGroup(groupId).catch((error: unknown) => {
    if (!(error instanceof ClientError && error.code === 'GROUP_ID_NOT_FOUND')) throw error;
  });
  if (!group || group.state === 'Empty') return;
  throw new OperatorError(
    `The offsets of ${groupLabel(groupId)} can be reset only while it has no members, but it is ${group.state}.`,
  );
}

export async function planReset(
  admin: Admin,
  { groupId, to, from, choices }: Reset,
): Promise<PartitionOffset[]> {
  const places = await chosenPartitions(
    admin,
    choices ?? from.map(({ topic, partition }) => ({ topic, partitions: [partition] })),
  );
  const topics = [...new Set(places.map(({ topic }) => topic))];
  const lookUp = async (at: OffsetSpec): Promise<(place: TopicPartition) => number> => {
    const lists: PartitionOffset[][] = [];
    for (const some of chunksOf(topics, TOPICS_AT_ONCE))
      lists.push(...(await Promise.all(some.map((topic) => admin.listOffsets(topic, at)))));
    const found = indexed(lists.flat());
    return (place) => found.for(place) ?? 0;
  };
  const resetTo = (offsetOf: (place: TopicPartition) => number): PartitionOffset[] =>
    places.map((place) => ({ ...place, offset: offsetOf(place) }));

  if (to === 'earliest' || to === 'latest' || (to !== 'current' && 'timestamp' in to))
    return resetTo(await lookUp(to));
  const known = indexed(from);
  const [startOf, endOf] = [await lookUp('earliest'), await lookUp('latest')];
  if (to === 'current') return resetTo((place) => known.for(place) ?? endOf(place));
  const shifted = (place: TopicPartition, by: number): number => {
    const base = known.for(place);
    if (base !== undefined) return base + by;
    throw new OperatorError(
      `The ${groupLabel(groupId)} has no offset for ${place.topic}-${place.partition} to shift from.`,
    );
  };
  return resetTo((place) => {
    const wanted = 'offset' in to ? to.offset : shifted(place, to.shiftBy);
    // As in Kafka, an offset outside the log becomes its nearer end.
    return Math.max(startOf(place), Math.min(endOf(place), wanted));
  });
}

/** Each once, and all of them known to exist. */
export async function chosenPartitions(
  admin: Admin,
  choices: readonly TopicChoice[],
): Promise<TopicPartition[]> {
  const byName = groupBy(choices, ({ topic }) => topic);
  const topics = await admin.describeTopics([...byName.keys()].sort());
  return topics.flatMap(({ name, partitions: { length } }) => {
    const all = Array.from({ length }, (_, partition) => partition);
    const chosen = new Set(byName.get(name)?.flatMap(({ partitions }) => partitions ?? all));
    const unknown = [...chosen].find((partition) => partition >= length);
    if (unknown !== undefined)
      throw new OperatorError(
        `Topic ${name} has no partition ${unknown}: its partitions are 0 to ${length - 1}.`,
      );
    return all.filter((partition) => chosen.has(partition)).map((partition) => ({ topic: name, partition }));
  });
}

function indexed(offsets: readonly PartitionOffset[]): Answers<number> {
  const index = new Answers<number>();
  for (const { topic, partition, offset } of offsets) index.add(topic, partition, offset);
  return index;
}
