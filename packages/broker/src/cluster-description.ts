// What Metadata and DescribeCluster both say.
import type { ClusterView } from './cluster/cluster-view.ts';

const bitsOf = (operations: readonly number[]): number =>
  operations.reduce((bits, operation) => bits | (1 << operation), 0);

/** With no ACLs, a caller may do all that Kafka defines for a resource. The numbers are its AclOperation codes. */
export const ALL_TOPIC_OPERATIONS = bitsOf([3, 4, 5, 6, 7, 8, 10, 11]);
export const ALL_GROUP_OPERATIONS = bitsOf([3, 6, 8, 10, 11]);
export const ALL_CLUSTER_OPERATIONS = bitsOf([5, 7, 8, 9, 10, 11, 12]);

/** Where clients should send admin requests. Any live broker will do, but with none named, Java's client loops. */
export function controllerIdForClients({ image, quorum }: ClusterView, nodeId: number): number {
  const candidates = [quorum.leader?.nodeId ?? -1, nodeId, ...image.brokers.keys()];
  return candidates.find((id) => image.isLive(id)) ?? -1;
}
