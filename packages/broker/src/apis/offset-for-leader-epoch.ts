import { ErrorCode, OffsetForLeaderEpoch } from '@lograft/protocol';
import { screenOffsetForLeaderEpoch } from '../access/screens/records.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, locate } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

/** OffsetForLeaderEpoch tells a consumer where an epoch ended, so that it can notice that the log was cut. */
export function offsetForLeaderEpoch(
  context: Pick<BrokerContext, 'config' | 'cluster' | 'partitions'>,
): Handler {
  return defineHandler(OffsetForLeaderEpoch, screenOffsetForLeaderEpoch, async (request) => {
    limitPartitions(
      context,
      request.topics.map(({ partitions }) => partitions),
    );
    const topics = [];
    for (const { topic, partitions: wantedPartitions } of request.topics) {
      const partitions = [];
      for (const { partition, currentLeaderEpoch, leaderEpoch } of wantedPartitions) {
        const located = await locate(
          context,
          context.cluster.image.topicNamed(topic),
          partition,
          currentLeaderEpoch,
        );
        const end = located.ok ? located.partition.endOfEpoch(leaderEpoch) : undefined;
        const errorCode = located.ok ? ErrorCode.NONE : ErrorCode[located.error];
        partitions.push({ partition, errorCode, leaderEpoch: end?.epoch, endOffset: end?.endOffset });
      }
      topics.push({ topic, partitions });
    }
    return { topics };
  });
}
