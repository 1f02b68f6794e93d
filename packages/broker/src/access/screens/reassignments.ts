// The screens of the APIs that move replicas.
import {
  type AlterPartitionReassignments,
  type AlterReplicaLogDirs,
  errorFields,
  type ListPartitionReassignments,
} from '@lograft/protocol';
import { codeOf, onCluster } from '../screen.ts';

export const screenAlterReassignments = onCluster<typeof AlterPartitionReassignments>(
  'ALTER',
  (denial, { topics }) => ({
    ...errorFields(denial),
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...errorFields(denial) })),
    })),
  }),
);

export const screenListReassignments = onCluster<typeof ListPartitionReassignments>('DESCRIBE', (denial) => ({
  ...errorFields(denial),
  topics: [],
}));

export const screenAlterReplicaLogDirs = onCluster<typeof AlterReplicaLogDirs>(
  'ALTER',
  (denial, { dirs }) => ({
    results: dirs
      .flatMap(({ topics }) => topics)
      .map(({ name, partitions }) => ({
        topicName: name,
        partitions: partitions.map((partitionIndex) => ({ partitionIndex, errorCode: codeOf(denial) })),
      })),
  }),
);
