import type { GroupCoordinator, TransactionCoordinator } from '@lograft/coordinator';
import type { Host } from '@lograft/host';
import type { AuthorizerConfig, Setting, Settings } from '@lograft/metadata';
import type { Partitions } from '@lograft/partition';
import type { ClusterView } from './cluster/cluster-view.ts';
import type { ControllerChannel } from './cluster/controller-channel.ts';
import type { HealthCheck } from './cluster/health-check.ts';
import type { ProducerIds } from './cluster/producer-ids.ts';
import type { Traffic } from './traffic.ts';
import type { TransactionPeers } from './transactions/transaction-peers.ts';

export interface BrokerConfig {
  readonly nodeId: number;
  readonly voters: readonly { readonly nodeId: number }[];
  readonly settings: Settings;
  readonly directory: string;
  readonly absoluteDirectory: string;
  readonly autoCreateTopics: boolean;
  readonly deleteTopics: boolean;
  readonly numPartitions: number;
  readonly defaultReplicationFactor: number | undefined;
  readonly maxPartitionsPerRequest: number;
  readonly maxPartitionsPerCluster: number;
  readonly maxPartitionsPerPage: number;
  readonly fetchMaxBytes: number;
  readonly authorization: AuthorizerConfig;
}

/** All that the client APIs stand on. Each asks for a `Pick` of it. */
export interface BrokerContext {
  readonly host: Host;
  readonly config: BrokerConfig;
  readonly cluster: ClusterView;
  readonly controller: ControllerChannel;
  readonly health: HealthCheck;
  readonly partitions: Partitions;
  readonly traffic: Traffic;
  /** Every setting that a node can have, but for the refused families, among which are all that could hold a secret. */
  readonly nodeSettings: readonly Setting[];
  readonly groups: GroupCoordinator;
  readonly producerIds: ProducerIds;
  readonly transactions: TransactionCoordinator;
  readonly transactionPeers: Pick<TransactionPeers, 'enlist' | 'ask'>;
}
