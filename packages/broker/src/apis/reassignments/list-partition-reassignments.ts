import { addingReplicas, type PartitionState, removingReplicas, SyncMetadata } from '@lograft/metadata';
import { errorFields, ListPartitionReassignments } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenListReassignments } from '../../access/screens/reassignments.ts';
import type { BrokerContext } from '../../context.ts';
import { limitPartitions } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

/** Describing a topic lists its moves, and must work without a controller. The broker then goes by what it has. */
const CATCH_UP_MS = 1000;

/** ListPartitionReassignments gives the moves that are under way. Any other partition, known or not, is left out. */
export function listPartitionReassignments(
  context: Pick<BrokerContext, 'config' | 'cluster' | 'controller'>,
): Handler {
  const { cluster, controller } = context;
  return defineHandler(
    ListPartitionReassignments,
    caughtUp({ controller }, screenListReassignments),
    async (request) => {
      limitPartitions(context, request.topics?.map(({ partitionIndexes }) => partitionIndexes) ?? []);
      await controller.call(SyncMetadata, {}, CATCH_UP_MS);
      const asked = request.topics?.map(({ name, partitionIndexes }) => ({
        name,
        partitions: partitionIndexes.flatMap(
          (index) => cluster.image.topicNamed(name)?.partitions[index] ?? [],
        ),
      }));
      const topics = (asked ?? [...cluster.image.topics.values()])
        .map(({ name, partitions }) => ({ name, partitions: movesAmong(partitions) }))
        .filter(({ partitions }) => partitions.length > 0);
      return { ...errorFields({ ok: true }), topics };
    },
  );
}

function movesAmong(
  partitions: readonly PartitionState[],
): { partitionIndex: number; replicas: number[]; addingReplicas: number[]; removingReplicas: number[] }[] {
  return partitions
    .filter(({ reassignment }) => reassignment !== null)
    .map((state) => ({
      partitionIndex: state.index,
      replicas: state.replicas,
      addingReplicas: addingReplicas(state).sort((a, b) => a - b),
      removingReplicas: removingReplicas(state),
    }));
}
