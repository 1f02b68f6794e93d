// What Metadata and DescribeCluster both say.
import type { Operation } from '@lograft/metadata';
import { AclOperation } from '@lograft/protocol';
import type { ClusterView } from './cluster/cluster-view.ts';

const COMMON = ['DESCRIBE', 'DESCRIBE_CONFIGS', 'ALTER_CONFIGS'] as const;

/** What Kafka defines for each type of resource. With ACLs off, a caller is told that it may do all of it. */
export const OPERATIONS = {
  TOPIC: [...COMMON, 'READ', 'WRITE', 'CREATE', 'DELETE', 'ALTER'],
  GROUP: [...COMMON, 'READ', 'DELETE'],
  CLUSTER: [...COMMON, 'CREATE', 'ALTER', 'CLUSTER_ACTION', 'IDEMPOTENT_WRITE'],
} as const;

export function bitsOf(operations: readonly Operation[]): number {
  return operations.reduce((bits, operation) => bits | (1 << AclOperation[operation]), 0);
}

export const ALL_TOPIC_OPERATIONS = bitsOf(OPERATIONS.TOPIC);
export const ALL_GROUP_OPERATIONS = bitsOf(OPERATIONS.GROUP);
export const ALL_CLUSTER_OPERATIONS = bitsOf(OPERATIONS.CLUSTER);

/** Where clients should send admin requests. Any live broker will do, but with none named, Java's client loops. */
export function controllerIdForClients({ image, quorum }: ClusterView, nodeId: number): number {
  const candidates = [quorum.leader?.nodeId ?? -1, nodeId, ...image.brokers.keys()];
  return candidates.find((id) => image.isLive(id)) ?? -1;
}
