import { alterPartitionReassignments } from './alter-partition-reassignments.ts';
import { alterReplicaLogDirs } from './alter-replica-log-dirs.ts';
import { listPartitionReassignments } from './list-partition-reassignments.ts';

export const reassignmentApis = [
  alterPartitionReassignments,
  listPartitionReassignments,
  alterReplicaLogDirs,
];
