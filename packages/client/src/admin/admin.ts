import { DescribeCluster } from '@lograft/protocol';
import { accepted } from '../client-error.ts';
import { Cluster } from '../cluster/cluster.ts';
import { type TopicDescription, topicLabel, type TopicPartition } from '../cluster/topic.ts';
import { checkOptions, flag, text } from '../option-rules.ts';
import { type ClientHost, type ClientOptions, clientRules, clientSettings } from '../options.ts';
import { createAcls, deleteAcls, listAcls } from './acls.ts';
import { checkName } from './arguments.ts';
import { describeLogDirs, electLeaders, unregisterBroker } from './brokers.ts';
import { Calls } from './calls.ts';
import type { ClusterHealth, ClusterProblem, QuorumMember } from './cluster-types.ts';
import { alterConfigs, describeConfigs } from './configs.ts';
import {
  alterGroupOffsets,
  deleteGroupOffsets,
  describeGroupLag,
  listGroupOffsets,
} from './group-offsets.ts';
import { deleteGroup, describeGroup, describeGroupHistory, listGroups } from './groups.ts';
import { describeHealth, findStopBlockers } from './health.ts';
import type { BookieDescription, LedgerDescription, LedgerFilter } from './ledger-types.ts';
import {
  decommissionBookie,
  describeBookies,
  describeLedgers,
  movePartition,
  sealLedgers,
} from './ledgers.ts';
import { deleteRecords, listOffsets } from './offsets.ts';
import { abortHanging, describeOpenTransactions, describeProducers } from './open-transactions.ts';
import type {
  NewPartitionReassignment,
  PartitionReassignment,
  ReassignmentOptions,
} from './reassignment-types.ts';
import { alterPartitionReassignments, listPartitionReassignments } from './reassignments.ts';
import { replicaPositions } from './replica-positions.ts';
import type { Acl, AclFilter, NewAcl, PasswordOptions, UserListing, UserOptions } from './security-types.ts';
import { createPartitions, createTopic, deleteTopic, describeTopics, listTopics } from './topics.ts';
import type {
  ActiveProducer,
  OpenTransaction,
  TransactionDescription,
  TransactionFilter,
  TransactionListing,
  TransactionToAbort,
} from './transaction-types.ts';
import { describeTransaction, fenceProducer, listTransactions } from './transactions.ts';
import type {
  ChangeOptions,
  ClusterDescription,
  ConfigChanges,
  ConfigEntry,
  ConfigResource,
  CreatedTopic,
  GroupDescription,
  GroupListing,
  GroupOffset,
  LogDirectory,
  NewPartitions,
  NewTopic,
  OffsetSpec,
  PartitionLag,
  PartitionOffset,
  Rebalance,
  ReplicaPositions,
} from './types.ts';
import { addRaftVoter, removeRaftVoter } from './voters.ts';
import { deleteUser, listUsers, setUserPassword } from './users.ts';

/**
 * Each call connects if it must, and retries until `timeoutMs`. An unknown topic fails at once. A call that is given
 * several partitions rejects if any is refused, and the others may have been changed: all such calls can be repeated.
 */
export class Admin {
  private readonly calls: Calls;

  constructor(host: ClientHost, options: ClientOptions) {
    checkOptions('Admin', options, clientRules);
    this.calls = new Calls(new Cluster(host, clientSettings(options)));
  }

  /** If an answer is lost, the retry may find the topic that the first attempt made: TOPIC_ALREADY_EXISTS. */
  createTopic(topic: NewTopic): Promise<CreatedTopic> {
    return createTopic(this.calls, topic);
  }

  /** Records stay where they are, but from now on a key may go to another partition. */
  createPartitions(topic: string, partitions: NewPartitions): Promise<void> {
    return createPartitions(this.calls, topic, partitions);
  }

  deleteTopic(topic: string): Promise<void> {
    return deleteTopic(this.calls, topic);
  }

  /** Sorted, with the internal topics. */
  listTopics(): Promise<string[]> {
    return listTopics(this.calls);
  }

  /** The named topics in the order given, or all of them sorted by name. */
  describeTopics(topics?: readonly string[]): Promise<TopicDescription[]> {
    return describeTopics(this.calls, topics);
  }

  /** Asks each replica for its own log end, and each leader for its high watermark. It waits for none. */
  async describeReplicas(topic: string): Promise<ReplicaPositions[]> {
    checkName('topic', topic);
    const { calls } = this;
    return replicaPositions(
      calls.cluster,
      await calls.read(`describe ${topicLabel(topic)}`, () => calls.freshTopic(topic)),
    );
  }

  /**
   * Starts moves, gives those under way another target, or cancels them, and waits for no copying. A cancel that
   * finds no move, because it came too late or is a repeat: NO_REASSIGNMENT_IN_PROGRESS.
   */
  alterPartitionReassignments(
    moves: readonly NewPartitionReassignment[],
    options: ReassignmentOptions = {},
  ): Promise<void> {
    return alterPartitionReassignments(this.calls, moves, options);
  }

  /** The moves under way, of these partitions or of all, sorted by topic and partition. */
  listPartitionReassignments(partitions?: readonly TopicPartition[]): Promise<PartitionReassignment[]> {
    return listPartitionReassignments(this.calls, partitions);
  }

  /** Every setting, with the defaults, in the broker's order. Of the broker `default`, only what was set for it. */
  describeConfigs(resource: ConfigResource): Promise<ConfigEntry[]> {
    return describeConfigs(this.calls, resource);
  }

  /** Makes all of the changes or none, and leaves the other settings as they are. */
  alterConfigs(resource: ConfigResource, changes: ConfigChanges, options: ChangeOptions = {}): Promise<void> {
    return alterConfigs(this.calls, resource, changes, options);
  }

  /**
   * One offset for each of a topic's partitions, in order. It waits for those that have no leader. With
   * `read_committed`, a partition ends at its last stable offset.
   */
  listOffsets(
    topic: string,
    at: OffsetSpec,
    options: { readonly isolationLevel?: 'read_uncommitted' | 'read_committed' | undefined } = {},
  ): Promise<PartitionOffset[]> {
    return listOffsets(this.calls, topic, at, options);
  }

  /** Deletes the records before these offsets, and gives each partition's first offset. */
  deleteRecords(before: readonly PartitionOffset[]): Promise<PartitionOffset[]> {
    return deleteRecords(this.calls, before);
  }

  /** Sorted by id. */
  listGroups(): Promise<GroupListing[]> {
    return listGroups(this.calls);
  }

  describeGroup(groupId: string): Promise<GroupDescription> {
    return describeGroup(this.calls, groupId);
  }

  /** For each partition that the group has committed an offset for, or has assigned. It waits for no leader. */
  describeGroupLag(groupId: string): Promise<PartitionLag[]> {
    return describeGroupLag(this.calls, groupId);
  }

  /** The group's recent rebalances, oldest first. Apache Kafka keeps none: UNSUPPORTED_VERSION. */
  describeGroupHistory(groupId: string): Promise<Rebalance[]> {
    return describeGroupHistory(this.calls, groupId);
  }

  /** Deletes a group that has no members, and its offsets. */
  deleteGroup(groupId: string): Promise<void> {
    return deleteGroup(this.calls, groupId);
  }

  /** Sorted by topic and partition. A group that does not exist has none. */
  listGroupOffsets(groupId: string): Promise<GroupOffset[]> {
    return listGroupOffsets(this.calls, groupId);
  }

  /** Commits offsets for a group that has no members, and creates the group if it must. */
  alterGroupOffsets(groupId: string, offsets: readonly GroupOffset[]): Promise<void> {
    return alterGroupOffsets(this.calls, groupId, offsets);
  }

  /** No member may be subscribed to these partitions' topics. */
  deleteGroupOffsets(groupId: string, partitions: readonly TopicPartition[]): Promise<void> {
    return deleteGroupOffsets(this.calls, groupId, partitions);
  }

  /** Every transactional id that has not expired, sorted. */
  listTransactions(filter: TransactionFilter = {}): Promise<TransactionListing[]> {
    return listTransactions(this.calls, filter);
  }

  describeTransaction(transactionalId: string): Promise<TransactionDescription> {
    return describeTransaction(this.calls, transactionalId);
  }

  describeProducers(partitions: readonly TopicPartition[]): Promise<ActiveProducer[]> {
    return describeProducers(this.calls, partitions);
  }

  /** Sorted by partition and then by start, so the first of each partition is the one that holds it back. */
  describeOpenTransactions(partitions: readonly TopicPartition[]): Promise<OpenTransaction[]> {
    return describeOpenTransactions(this.calls, partitions);
  }

  /** By its id, which also fences its producer; or in one partition, which is refused unless it hangs. */
  async abortTransaction(target: TransactionToAbort): Promise<void> {
    if (!Object.hasOwn(Object(target) as object, 'transactionalId'))
      return abortHanging(this.calls, target as Exclude<TransactionToAbort, { transactionalId: string }>);
    checkOptions('abortTransaction', target, { transactionalId: text });
    return fenceProducer(this.calls, (target as { transactionalId: string }).transactionalId);
  }

  /** One that exists already is no error. A cluster without ACLs answers this and the next two with SECURITY_DISABLED. */
  createAcls(acls: readonly NewAcl[]): Promise<void> {
    return createAcls(this.calls, acls);
  }

  /** Sorted by resource, and then by principal. */
  listAcls(filter: AclFilter = {}): Promise<Acl[]> {
    return listAcls(this.calls, filter);
  }

  /** Deletes those that match any of the filters, and gives them. An ACL is a filter for itself. */
  deleteAcls(filters: readonly AclFilter[]): Promise<Acl[]> {
    return deleteAcls(this.calls, filters);
  }

  /** Creates a SCRAM user, or changes its password. Connections that are logged in stay so. */
  setUserPassword(name: string, password: string, options: PasswordOptions = {}): Promise<void> {
    return setUserPassword(this.calls, name, password, options);
  }

  /** The SCRAM users, sorted by name. */
  listUsers(): Promise<UserListing[]> {
    return listUsers(this.calls);
  }

  /** Its ACLs stay. If it has no password for any of the mechanisms: RESOURCE_NOT_FOUND. */
  deleteUser(name: string, options: UserOptions = {}): Promise<void> {
    return deleteUser(this.calls, name, options);
  }

  /** Sorted by id. Like the four calls that follow, it fails on Apache Kafka with UNSUPPORTED_VERSION. */
  describeBookies(): Promise<BookieDescription[]> {
    return describeBookies(this.calls);
  }

  /** Resolves once the cluster has begun to move the bookie's ledgers. `describeBookies` shows how many are left. */
  decommissionBookie(
    bookieId: number,
    options: ChangeOptions & { readonly cancel?: boolean | undefined } = {},
  ): Promise<void> {
    return decommissionBookie(this.calls, bookieId, options);
  }

  /** Sorted by id, each with what its bookies say that they hold. */
  describeLedgers(filter: LedgerFilter = {}): Promise<LedgerDescription[]> {
    return describeLedgers(this.calls, filter);
  }

  /** Seals each of the topic's open ledgers that has an entry, and gives their ids. */
  sealLedgers(topic: string): Promise<number[]> {
    return sealLedgers(this.calls, topic);
  }

  /** Makes a broker the owner of a partition that is stored in ledgers. No record is copied. */
  movePartition(partition: TopicPartition, brokerId: number): Promise<void> {
    return movePartition(this.calls, partition, brokerId);
  }

  async describeCluster(
    options: { readonly includeFencedBrokers?: boolean | undefined } = {},
  ): Promise<ClusterDescription> {
    checkOptions('describeCluster', options, { includeFencedBrokers: flag });
    const { includeFencedBrokers = false } = options;
    const request = { includeClusterAuthorizedOperations: false, includeFencedBrokers };
    return this.calls.read('describe the cluster', async () => {
      const response = await this.calls.cluster.askAny(DescribeCluster, request, {
        min: includeFencedBrokers ? 2 : 0,
      });
      const brokers = accepted(response, 'the cluster').brokers.map(
        ({ brokerId, host, port, rack, isFenced }) => ({
          id: brokerId,
          host,
          port,
          rack: rack ?? undefined,
          isFenced,
        }),
      );
      return { clusterId: response.clusterId, brokers: brokers.sort((a, b) => a.id - b.id) };
    });
  }

  /** The size of each replica on a live broker, and the room on its disks. */
  describeLogDirs(brokerId: number): Promise<LogDirectory[]> {
    return describeLogDirs(this.calls, brokerId);
  }

  /** Hands each partition to its preferred leader, and gives those whose preferred leader is down or out of sync. */
  electLeaders(partitions: readonly TopicPartition[]): Promise<TopicPartition[]> {
    return electLeaders(this.calls, partitions);
  }

  /** Forgets a broker that has stopped for good. If an answer is lost, the retry may give BROKER_ID_NOT_REGISTERED. */
  unregisterBroker(brokerId: number): Promise<void> {
    return unregisterBroker(this.calls, brokerId);
  }

  /** The nodes, the quorum, and what is wrong. Like the next call, it fails on Apache Kafka with UNSUPPORTED_VERSION. */
  describeHealth(): Promise<ClusterHealth> {
    return describeHealth(this.calls);
  }

  /** What clients would suffer if the node stopped now. If there is nothing, it can. */
  findStopBlockers(nodeId: number): Promise<ClusterProblem[]> {
    return findStopBlockers(this.calls, nodeId);
  }

  /** Gives a vote to an observer from `describeHealth`. If an answer is lost, the retry may give DUPLICATE_VOTER. */
  addRaftVoter(voter: Pick<QuorumMember, 'nodeId' | 'directoryId' | 'host' | 'port'>): Promise<void> {
    return addRaftVoter(this.calls, voter);
  }

  /** Refused if it would lose the quorum. If an answer is lost, the retry may give VOTER_NOT_FOUND. */
  removeRaftVoter(voter: Pick<QuorumMember, 'nodeId' | 'directoryId'>): Promise<void> {
    return removeRaftVoter(this.calls, voter);
  }

  /** Calls in progress fail with CLIENT_CLOSED. */
  async close(): Promise<void> {
    this.calls.cluster.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
