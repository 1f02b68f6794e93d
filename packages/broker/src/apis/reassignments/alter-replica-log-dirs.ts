import { AlterReplicaLogDirs, ErrorCode } from '@lograft/protocol';
import { screenAlterReplicaLogDirs } from '../../access/screens/reassignments.ts';
import type { BrokerContext } from '../../context.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

/**
 * AlterReplicaLogDirs succeeds for a replica that is to be in the broker's one directory. Kafka's tool names that
 * directory in the plan that it prints for a rollback.
 */
export function alterReplicaLogDirs(context: Pick<BrokerContext, 'config' | 'cluster'>): Handler {
  const { config, cluster } = context;

  function place(path: string, name: string, index: number): number {
    if (path !== config.absoluteDirectory) return ErrorCode.LOG_DIR_NOT_FOUND;
    const topic = cluster.image.topicNamed(name);
    const state = topic?.partitions[index];
    if (state === undefined) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    const isHere = topic?.isLedger === false && state.replicas.includes(config.nodeId);
    return isHere ? ErrorCode.NONE : ErrorCode.REPLICA_NOT_AVAILABLE;
  }

  return defineHandler(AlterReplicaLogDirs, screenAlterReplicaLogDirs, ({ dirs }) => {
    limitPartitions(
      context,
      dirs.flatMap(({ topics }) => topics.map(({ partitions }) => partitions)),
    );
    const results = dirs.flatMap(({ path, topics }) =>
      topics.map(({ name, partitions }) => ({
        topicName: name,
        partitions: partitions.map((index) => ({
          partitionIndex: index,
          errorCode: place(path, name, index),
        })),
      })),
    );
    return { results };
  });
}
