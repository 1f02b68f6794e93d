import { aclApis } from './apis/acls/index.ts';
import { alterConfigs } from './apis/alter-configs.ts';
import { createPartitions } from './apis/create-partitions.ts';
import { createTopics } from './apis/create-topics.ts';
import { deleteRecords } from './apis/delete-records.ts';
import { deleteTopics } from './apis/delete-topics.ts';
import { describeCluster } from './apis/describe-cluster.ts';
import { describeConfigs } from './apis/describe-configs.ts';
import { describeHealth } from './apis/describe-health.ts';
import { describeLogDirs } from './apis/describe-log-dirs.ts';
import { describeProducers } from './apis/describe-producers.ts';
import { describeQuorum } from './apis/describe-quorum.ts';
import { describeTopicPartitions } from './apis/describe-topic-partitions.ts';
import { electLeaders } from './apis/elect-leaders.ts';
import { fetch } from './apis/fetch.ts';
import { findCoordinator } from './apis/find-coordinator.ts';
import { groupApis } from './apis/groups/index.ts';
import { incrementalAlterConfigs } from './apis/incremental-alter-configs.ts';
import { initProducerId } from './apis/init-producer-id.ts';
import { ledgerApis } from './apis/ledgers/index.ts';
import { listConfigResources } from './apis/list-config-resources.ts';
import { listOffsets } from './apis/list-offsets.ts';
import { metadata } from './apis/metadata.ts';
import { offsetForLeaderEpoch } from './apis/offset-for-leader-epoch.ts';
import { produce } from './apis/produce.ts';
import { addRaftVoter, removeRaftVoter } from './apis/raft-voters.ts';
import { reassignmentApis } from './apis/reassignments/index.ts';
import { transactionApis } from './apis/transactions/index.ts';
import { unregisterBroker } from './apis/unregister-broker.ts';
import { userApis } from './apis/users/index.ts';
import type { BrokerContext } from './context.ts';
import type { Handler } from './server/handler.ts';

/** Every API that clients can use. The ApiVersions reply is made from this list. */
export function clientHandlers(context: BrokerContext): Handler[] {
  const apis: ((context: BrokerContext) => Handler)[] = [
    produce,
    fetch,
    listOffsets,
    metadata,
    findCoordinator,
    ...groupApis,
    createTopics,
    deleteTopics,
    initProducerId,
    ...transactionApis,
    offsetForLeaderEpoch,
    describeConfigs,
    alterConfigs,
    incrementalAlterConfigs,
    listConfigResources,
    createPartitions,
    describeTopicPartitions,
    deleteRecords,
    describeLogDirs,
    describeProducers,
    electLeaders,
    ...reassignmentApis,
    describeQuorum,
    addRaftVoter,
    removeRaftVoter,
    describeCluster,
    unregisterBroker,
    describeHealth,
    ...aclApis,
    ...userApis,
    ...ledgerApis,
  ];
  return apis.map((api) => api(context));
}
