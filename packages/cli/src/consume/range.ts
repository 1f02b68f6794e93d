/** Which records the flags ask for: where to start in which partitions, and where to stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Admin,
  type ClientOptions,
  ClientError,
  type ConsumedRecord,
  Consumer,
  type ConsumerOptions,
  type PartitionPosition,
  type TopicDescription,
  type TopicPartition,
} from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import type { ConsumeFlags } from './flags.ts';
import { offsetOfLast } from './last-records.ts';

/** A topic that was made a moment ago may not have reached the broker that we ask. */
const TOPIC_LOOKUPS = 10;
const TOPIC_LOOKUP_PAUSE_MS = 100;

type OffsetOf = (partition: TopicPartition) => number;

export interface Range {
  readonly start: Pick<
    ConsumerOptions,
    'groupId' | 'topics' | 'partitions' | 'autoOffsetReset' | 'isolationLevel'
  >;
  /** Only with `--until-end`. */
  readonly endOf: OffsetOf | undefined;
  readonly isWanted: (record: ConsumedRecord) => boolean;
}

/** It asks before any reading, or `--timeout-ms` would pass off a missing broker or topic as an empty one. */
export async function findRange(flags: ConsumeFlags, options: ClientOptions): Promise<Range> {
  const { key } = flags;
  const isWanted = (record: ConsumedRecord): boolean => key === undefined || record.key?.equals(key) === true;
  const level = { isolationLevel: flags['isolation-level'] };
  const admin = new Admin(options);
  try {
    const topics = await findTopics(admin, flags);
    const partitions = partitionsOf(topics, flags.partition);
    if (flags.last === undefined) {
      const endOf = flags['until-end'] ? await listOffsets(admin, topics, 'latest', level) : undefined;
      return { start: { ...startOf(partitions, flags), ...level }, endOf, isWanted };
    }
    const startOffsetOf = await listOffsets(admin, topics, 'earliest', level);
    const endOf = await listOffsets(admin, topics, 'latest', level);
    const reader = new Consumer({ ...options, ...level });
    const positions: PartitionPosition[] = [];
    for (const partition of partitions) {
      const log = {
        startOffset: startOffsetOf(partition),
        endOffset: endOf(partition),
        fetch: (offset: number) => reader.fetch({ ...partition, offset }),
      };
      positions.push({ ...partition, offset: await offsetOfLast(log, flags.last, isWanted) });
    }
    await reader.close();
    return {
      start: { partitions: positions, autoOffsetReset: 'earliest', ...level },
      endOf: flags['until-end'] ? endOf : undefined,
      isWanted,
    };
  } finally {
    await admin.close();
  }
}

function startOf(partitions: readonly TopicPartition[], flags: ConsumeFlags): Range['start'] {
  const { topic, include, group: groupId, offset, 'from-time': timestamp } = flags;
  if (timestamp !== undefined)
    return { partitions: partitions.map((each) => ({ ...each, timestamp })), autoOffsetReset: 'earliest' };
  if (typeof offset === 'number')
    return { partitions: partitions.map((each) => ({ ...each, offset })), autoOffsetReset: 'none' };
  const autoOffsetReset = offset ?? (flags['from-beginning'] || flags['until-end'] ? 'earliest' : 'latest');
  // Named one by one, partitions that are deleted meanwhile give an error, and are not waited for.
  const isFixed = flags.partition !== undefined || (flags['until-end'] && groupId === undefined);
  if (isFixed) return { partitions, autoOffsetReset };
  return { groupId, topics: topic === undefined ? include : [topic], autoOffsetReset };
}

async function findTopics(admin: Admin, flags: ConsumeFlags): Promise<TopicDescription[]> {
  const { topic, include } = flags;
  if (topic === undefined) {
    const all = await admin.describeTopics();
    const found = all.filter(({ name, isInternal }) => !isInternal && include?.test(name));
    // Otherwise one may yet be created.
    const needsOneNow = flags['until-end'] || flags.last !== undefined || flags['from-time'] !== undefined;
    if (found.length === 0 && needsOneNow) throw new OperatorError('No topic matches --include.');
    return found;
  }
  for (let lookup = 1; ; lookup++) {
    try {
      return await admin.describeTopics([topic]);
    } catch (error) {
      const isUnknown = error instanceof ClientError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION';
      if (!isUnknown || lookup === TOPIC_LOOKUPS) throw error;
    }
    await sleep(TOPIC_LOOKUP_PAUSE_MS);
  }
}

function partitionsOf(topics: readonly TopicDescription[], only: number | undefined): TopicPartition[] {
  return topics.flatMap(({ name: topic, partitions }) => {
    if (only === undefined) return partitions.map(({ partition }) => ({ topic, partition }));
    if (only < partitions.length) return [{ topic, partition: only }];
    throw new OperatorError(
      `The partitions of ${JSON.stringify(topic)} are 0 to ${partitions.length - 1}, not ${only}.`,
    );
  });
}

/** A partition that is made later was empty at this moment. */
async function listOffsets(
  admin: Admin,
  topics: readonly TopicDescription[],
  end: 'earliest' | 'latest',
  level: Pick<ConsumerOptions, 'isolationLevel'>,
): Promise<OffsetOf> {
  const offsets = new Map<string, number>();
  for (const { name: topic } of topics) {
    for (const { partition, offset } of await admin.listOffsets(topic, end, level))
      offsets.set(nameOf({ topic, partition }), offset);
  }
  return (partition) => offsets.get(nameOf(partition)) ?? 0;
}

export function nameOf({ topic, partition }: TopicPartition): string {
  return `${topic}-${partition}`;
}
