// What a cluster looks like once it has nothing left to catch up on.
import { NO_LEADER, type PartitionState } from '@lograft/metadata';
import type { Cluster } from './cluster.ts';

/** The first thing that is not yet so. */
export function unsettledIn(cluster: Cluster): string | undefined {
  const { controller } = cluster;
  if (controller === undefined) return 'there is no controller';
  const { lastIndex } = controller.raft!.log;
  const image = controller.image!;
  for (const node of cluster.nodes) {
    if (node.run === undefined) continue;
    if (!node.isReady) return `node ${node.id} is not ready`;
    if (node.raft?.log.appliedIndex !== lastIndex) return `node ${node.id} lacks the newest metadata`;
  }
  for (const { id, run } of cluster.brokers) {
    if (image.isLive(id) !== (run !== undefined)) return `broker ${id} is ${run ? 'fenced' : 'not fenced'}`;
  }
  for (const { id, run } of cluster.bookies) {
    const isLive = image.ledgers.bookies.get(id)?.isLive ?? false;
    if (isLive !== (run !== undefined)) return `bookie ${id} is taken to be ${run ? 'down' : 'up'}`;
  }
  for (const { name, partitions, isLedger } of image.topics.values()) {
    for (const state of partitions) {
      if (!isLed(cluster, state)) return `${name}-${state.index} has no leader`;
      const fault = (isLedger ? unsettledOwner : unsettledReplica)(cluster, state);
      if (fault !== undefined) return `${name}-${state.index} ${fault}`;
    }
  }
  return undefined;
}

/** Whether the leader of this epoch has taken up its role. */
export function isLed(cluster: Cluster, state: PartitionState): boolean {
  if (state.leader === NO_LEADER) return false;
  const node = cluster.node(state.leader);
  const owned = node.owned(state);
  return (owned?.isServing ? owned : node.replica(state)?.leader)?.leaderEpoch === state.leaderEpoch;
}

function unsettledOwner(cluster: Cluster, state: PartitionState): string | undefined {
  const { endOffset, highWatermark } = cluster.node(state.leader).owned(state)!;
  return highWatermark.offset === endOffset ? undefined : `is not committed up to ${endOffset}`;
}

function unsettledReplica(cluster: Cluster, state: PartitionState): string | undefined {
  const { endOffset } = cluster.node(state.leader).replica(state)!.leader!;
  for (const node of state.replicas.map((id) => cluster.node(id))) {
    if (node.run === undefined) continue;
    const copy = node.replica(state)?.copy;
    if (!state.isr.includes(node.id)) return `lacks broker ${node.id} in its ISR`;
    if (copy?.log.endOffset !== endOffset || copy.highWatermark !== endOffset)
      return `is not committed up to ${endOffset} on broker ${node.id}`;
  }
  const isWhole = state.replicas.every((id) => state.isr.includes(id));
  return isWhole && state.reassignment !== null ? 'is still being reassigned' : undefined;
}
