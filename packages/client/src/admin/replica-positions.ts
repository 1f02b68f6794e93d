import { DEBUGGING_REPLICA_ID, ErrorCode } from '@lograft/protocol';
import { ClientError } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { listOffsets, type OffsetAnswers } from '../cluster/list-offsets.ts';
import type { PartitionDescription, TopicDescription } from '../cluster/topic.ts';
import type { ReplicaPositions } from './types.ts';

/** People ask for this when a broker is in trouble, and should not have to wait for that broker. */
const PATIENCE_MS = 1500;

interface Report {
  readonly highWatermarks?: OffsetAnswers;
  readonly logEnds?: OffsetAnswers;
}

export async function replicaPositions(
  cluster: Cluster,
  topic: TopicDescription,
): Promise<ReplicaPositions[]> {
  const brokerIds = new Set(topic.partitions.flatMap(({ replicas }) => replicas));
  const reports = new Map(
    await Promise.all(Array.from(brokerIds, async (id) => [id, await reportOf(cluster, topic, id)] as const)),
  );
  return topic.partitions.map(({ partition, leader, replicas }) => {
    const offsetIn = (answers: OffsetAnswers | undefined): number | undefined => {
      const answer = answers?.for({ topic: topic.name, partition });
      return answer?.errorCode === ErrorCode.NONE ? answer.offset : undefined;
    };
    return {
      partition,
      highWatermark: leader === undefined ? undefined : offsetIn(reports.get(leader)?.highWatermarks),
      replicas: replicas.map((brokerId) => ({
        brokerId,
        logEndOffset: offsetIn(reports.get(brokerId)?.logEnds),
      })),
    };
  });
}

function reportOf(cluster: Cluster, topic: TopicDescription, brokerId: number): Promise<Report> {
  const ask = (
    holds: (partition: PartitionDescription) => boolean,
    replicaId?: number,
  ): Promise<OffsetAnswers> => {
    const partitions = topic.partitions
      .filter(holds)
      .map(({ partition }) => ({ topic: topic.name, partition }));
    return listOffsets(cluster.broker(brokerId), partitions, 'latest', { replicaId });
  };
  const askBoth = async (): Promise<Report> => ({
    // In this order, so that a leader's log end is never shown below its high watermark.
    highWatermarks: await ask(({ leader }) => leader === brokerId),
    logEnds: await ask(({ replicas }) => replicas.includes(brokerId), DEBUGGING_REPLICA_ID),
  });
  return cluster.retries
    .run(`ask broker ${brokerId}`, PATIENCE_MS, () => askBoth().catch(unknown))
    .catch(unknown);
}

function unknown(error: unknown): Report {
  if (error instanceof ClientError && error.code !== 'CLIENT_CLOSED') return {};
  throw error;
}
