// The screens of the APIs that concern the cluster as a whole.
import {
  type AddRaftVoter,
  type CreateAcls,
  type DecommissionBookie,
  type DeleteAcls,
  type DescribeAcls,
  type DescribeBookies,
  type DescribeCluster,
  type DescribeHealth,
  type DescribeLedgers,
  type DescribeLogDirs,
  type DescribeQuorum,
  type ElectLeaders,
  errorFields,
  type MovePartition,
  type RemoveRaftVoter,
  type UnregisterBroker,
} from '@lograft/protocol';
import { codeOf, onCluster, onReply } from '../screen.ts';

/** Anybody may know the brokers, as from Metadata. */
export const screenDescribeCluster = onReply<typeof DescribeCluster>((reply, access) =>
  reply.clusterAuthorizedOperations === undefined
    ? reply
    : { ...reply, clusterAuthorizedOperations: access.operationsOn('CLUSTER') },
);

export const screenDescribeLogDirs = onCluster<typeof DescribeLogDirs>('DESCRIBE', (denial) => ({
  errorCode: codeOf(denial),
  results: [],
}));

export const screenDescribeQuorum = onCluster<typeof DescribeQuorum>('DESCRIBE', (denial) => ({
  ...errorFields(denial),
  topics: [],
}));

export const screenAddRaftVoter = onCluster<typeof AddRaftVoter>('ALTER', errorFields);

export const screenRemoveRaftVoter = onCluster<typeof RemoveRaftVoter>('ALTER', errorFields);

export const screenDescribeHealth = onCluster<typeof DescribeHealth>('DESCRIBE', errorFields);

export const screenElectLeaders = onCluster<typeof ElectLeaders>('ALTER', (denial, { topicPartitions }) => ({
  errorCode: codeOf(denial),
  replicaElectionResults: (topicPartitions ?? []).map(({ topic, partitions }) => ({
    topic,
    partitionResult: partitions.map((partitionId) => ({ partitionId, ...errorFields(denial) })),
  })),
}));

export const screenUnregisterBroker = onCluster<typeof UnregisterBroker>('ALTER', errorFields);

export const screenDescribeAcls = onCluster<typeof DescribeAcls>('DESCRIBE', (denial) => ({
  ...errorFields(denial),
  resources: [],
}));

export const screenCreateAcls = onCluster<typeof CreateAcls>('ALTER', (denial, { creations }) => ({
  results: creations.map(() => errorFields(denial)),
}));

export const screenDeleteAcls = onCluster<typeof DeleteAcls>('ALTER', (denial, { filters }) => ({
  filterResults: filters.map(() => ({ ...errorFields(denial), matchingAcls: [] })),
}));

export const screenDescribeBookies = onCluster<typeof DescribeBookies>('DESCRIBE', (denial) => ({
  ...errorFields(denial),
  bookies: [],
}));

export const screenDescribeLedgers = onCluster<typeof DescribeLedgers>('DESCRIBE', (denial) => ({
  ...errorFields(denial),
  ledgers: [],
}));

export const screenDecommissionBookie = onCluster<typeof DecommissionBookie>('ALTER', errorFields);

export const screenMovePartition = onCluster<typeof MovePartition>('ALTER', errorFields);
