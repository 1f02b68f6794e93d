import { ListOffsets, OffsetQuery, type ResponseOf } from '@lograft/protocol';
import type { Broker } from './broker.ts';
import { Answers, byTopic, type TopicPartition } from './topic.ts';

export const CONSUMER_REPLICA_ID = -1;

export type IsolationLevel = 'read_uncommitted' | 'read_committed';

export const ISOLATION_LEVELS: Readonly<Record<IsolationLevel, number>> = {
  read_uncommitted: 0,
  read_committed: 1,
};

interface Asker {
  readonly replicaId?: number;
  readonly isolationLevel?: IsolationLevel | undefined;
}

/** `latest` is the high watermark, or with `read_committed` the last stable offset: where a consumer would wait. */
export type LogEnd = 'earliest' | 'latest';

export type OffsetAnswers = Answers<ResponseOf<typeof ListOffsets>['topics'][number]['partitions'][number]>;

/** A number is a time, for which the offset is -1 if no record is as new. */
export async function listOffsets<Place extends TopicPartition & { readonly currentLeaderEpoch?: number }>(
  broker: Broker,
  partitions: readonly Place[],
  at: LogEnd | number | ((place: Place) => LogEnd | number),
  { replicaId = CONSUMER_REPLICA_ID, isolationLevel = 'read_uncommitted' }: Asker = {},
): Promise<OffsetAnswers> {
  const timestampOf = (place: Place): number => {
    const query = typeof at === 'function' ? at(place) : at;
    return query === 'earliest' ? OffsetQuery.EARLIEST : query === 'latest' ? OffsetQuery.LATEST : query;
  };
  const response = await broker.request(ListOffsets, {
    replicaId,
    isolationLevel: ISOLATION_LEVELS[isolationLevel],
    timeoutMs: broker.promptTimeoutMs,
    topics: byTopic(partitions).map(([name, group]) => ({
      name,
      partitions: group.map((place) => ({
        partitionIndex: place.partition,
        currentLeaderEpoch: place.currentLeaderEpoch ?? -1,
        timestamp: timestampOf(place),
      })),
    })),
  });
  const answers: OffsetAnswers = new Answers();
  for (const topic of response.topics) {
    for (const answer of topic.partitions) answers.add(topic.name, answer.partitionIndex, answer);
  }
  return answers;
}
