import { ElectPartitionLeaders, SyncMetadata } from '@lograft/metadata';
import { ElectionType, ElectLeaders, ErrorCode, errorFields, ZERO_UUID } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenElectLeaders } from '../access/screens/cluster.ts';
import { adminTimeoutMs } from '../admin-timeout.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

/** ElectLeaders gives partitions back to their preferred leaders, or gives leaderless ones to any live replica. */
export function electLeaders({
  host,
  cluster,
  controller,
}: Pick<BrokerContext, 'host' | 'cluster' | 'controller'>): Handler {
  return defineHandler(
    ElectLeaders,
    caughtUp({ controller }, screenElectLeaders),
    async (request, { caller }) => {
      const { image } = cluster;
      const { electionType, topicPartitions } = request;
      const isUnclean = electionType === ElectionType.UNCLEAN;
      if (!isUnclean && electionType !== ElectionType.PREFERRED) {
        return { errorCode: ErrorCode.INVALID_REQUEST, replicaElectionResults: [] };
      }
      const timeoutMs = adminTimeoutMs(request.timeoutMs);
      const deadlineMs = host.clock.monotonicMs() + timeoutMs;
      const synced = await controller.call(SyncMetadata, {}, timeoutMs);

      const wanted =
        topicPartitions ??
        [...image.topics.values()].map(({ name, partitions }) => ({
          topic: name,
          partitions: [...partitions.keys()],
        }));
      const partitions = wanted.flatMap(({ topic, partitions: indexes }) =>
        indexes.map((index) => ({ topicId: image.topicNamed(topic)?.id ?? ZERO_UUID, index })),
      );
      const elected = synced.ok
        ? await controller.call(
            ElectPartitionLeaders,
            { origin: caller, isUnclean, partitions },
            deadlineMs - host.clock.monotonicMs(),
          )
        : synced;

      let position = 0;
      const nextOutcome = (): ReturnType<typeof errorFields> =>
        (elected.ok && elected.reply.outcomes[position++]) || errorFields(elected);
      const replicaElectionResults = wanted.map(({ topic, partitions: indexes }) => ({
        topic,
        partitionResult: indexes
          .map((partitionId) => ({ partitionId, ...nextOutcome() }))
          // Asked about every partition, Kafka reports only those that needed an election.
          .filter(({ errorCode }) => topicPartitions !== null || errorCode !== ErrorCode.ELECTION_NOT_NEEDED),
      }));
      return { errorCode: errorFields(elected).errorCode, replicaElectionResults };
    },
  );
}
