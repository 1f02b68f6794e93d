import { ListOffsets, OffsetQuery, type ResponseOf } from '@lograft/protocol';
import type { Broker } from './broker.ts';
import { Answers, byTopic, type TopicPartition } from './topic.ts';

const CONSUMER_REPLICA_ID = -1;

/** `latest` is the high watermark: the offset of the next record that a consumer will see. */
export type LogEnd = 'earliest' | 'latest';

export type OffsetAnswers = Answers<ResponseOf<typeof ListOffsets>['topics'][number]['partitions'][number]>;

/** A number is a time, for which the offset is -1 if no record is as new. */
export async function listOffsets(
  broker: Broker,
  partitions: readonly TopicPartition[],
  at: LogEnd | number,
  replicaId = CONSUMER_REPLICA_ID,
): Promise<OffsetAnswers> {
  const timestamp =
    typeof at === 'number' ? at : { earliest: OffsetQuery.EARLIEST, latest: OffsetQuery.LATEST }[at];
  const response = await broker.request(ListOffsets, {
    replicaId,
    timeoutMs: broker.promptTimeoutMs,
    topics: byTopic(partitions).map(([name, group]) => ({
      name,
      partitions: group.map(({ partition }) => ({ partitionIndex: partition, timestamp })),
    })),
  });
  const answers: OffsetAnswers = new Answers();
  for (const topic of response.topics) {
    for (const answer of topic.partitions) answers.add(topic.name, answer.partitionIndex, answer);
  }
  return answers;
}
