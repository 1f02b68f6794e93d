// One request for each API that ACLs guard, with the rights that it needs.
import * as protocol from '@lograft/protocol';
import {
  AclOperation,
  AclPatternType,
  AclPermissionType,
  AclResourceType,
  type Api,
  buildBatch,
  CLUSTER_RESOURCE_NAME,
  ConfigOperation,
  ConfigResourceType,
  errorName,
  METADATA_TOPIC,
  OffsetQuery,
  type RequestInput,
} from '@lograft/protocol';
import { versionsOf } from '../../packages/protocol/src/schema/values.fixture.ts';

/** What the requests are about. An API that takes one of a kind takes the first. */
export interface Scene {
  readonly version: number;
  readonly topics: readonly { readonly name: string; readonly topicId: string }[];
  /** Topics to create. */
  readonly newTopics: readonly string[];
  readonly groups: readonly string[];
  readonly transactionalIds: readonly string[];
  readonly producer: { readonly producerId: bigint; readonly producerEpoch: number };
  /** Makes a request that would change something only validate, or fail for another reason, where it can. */
  readonly isTrial: boolean;
}

export type Need = `${keyof typeof AclOperation} ${keyof typeof AclResourceType}`;

export interface Guarded {
  readonly api: Api;
  readonly versions: readonly number[];
  /** Each is necessary, and together they are enough. Without any, the API refuses nobody. */
  readonly needs: readonly Need[];
  readonly request: (scene: Scene) => RequestInput<Api>;
}

function guarded<A extends Api>(
  api: A,
  needs: Need[],
  request: (scene: Scene) => RequestInput<A>,
  since = 0,
): Guarded {
  return { api, versions: versionsOf(api).filter((version) => version >= since), needs, request } as Guarded;
}

/** The principal may be `User:*`, and the name is literal unless it ends in `-`. */
export function aclOf(need: Need, name: string, principal: string, host = '*', isAllowed = true) {
  const [operation, type] = need.split(' ') as [keyof typeof AclOperation, keyof typeof AclResourceType];
  const isPrefix = type !== 'CLUSTER' && name.endsWith('-');
  return {
    resourceType: AclResourceType[type],
    resourceName: type === 'CLUSTER' ? CLUSTER_RESOURCE_NAME : name,
    resourcePatternType: isPrefix ? AclPatternType.PREFIXED : AclPatternType.LITERAL,
    principal,
    host,
    operation: AclOperation[operation],
    permissionType: isAllowed ? AclPermissionType.ALLOW : AclPermissionType.DENY,
  };
}

export const EVERY_ACL: RequestInput<typeof protocol.DescribeAcls> = {
  resourceTypeFilter: AclResourceType.ANY,
  resourceNameFilter: null,
  patternTypeFilter: AclPatternType.ANY,
  principalFilter: null,
  hostFilter: null,
  operation: AclOperation.ANY,
  permissionType: AclPermissionType.ANY,
};

/** The errors that a reply has at any depth, each once. */
export function errorsIn(reply: unknown): string[] {
  if (typeof reply !== 'object' || reply === null || Buffer.isBuffer(reply)) return [];
  const found = Object.entries(reply).flatMap(([name, value]) =>
    /^(partitionE|e)rrorCode$/.test(name) && value !== 0 ? errorName(value as number) : errorsIn(value),
  );
  return [...new Set(found)];
}

const ABSENT_VOTER = { clusterId: null, voterId: 9, voterDirectoryId: 'AAAAAAAAAAAAAAAAAAAAAg' };
const timeoutMs = 5000;
const each = <Partition>({ topics }: Scene, partition: Partition) =>
  topics.map(({ name, topicId }) => ({ name, topic: name, topicId, partitions: [partition] }));
const indexed = ({ topics }: Scene) => topics.map(({ name }) => ({ name, partitionIndexes: [0] }));
const offsets = (scene: Scene) =>
  each(scene, { partitionIndex: 0, committedOffset: 1, committedMetadata: '' });
const stranger = ({ groups }: Scene) => ({ groupId: groups[0]!, memberId: 'stranger', generationId: 1 });
const transactor = ({ transactionalIds, producer }: Scene) => ({
  transactionalId: transactionalIds[0]!,
  ...producer,
});

function produce(scene: Scene, isTransactional: boolean): RequestInput<typeof protocol.Produce> {
  const record = { key: null, value: Buffer.from('v'), timestamp: 1 };
  const records = buildBatch(
    [record],
    isTransactional ? { ...scene.producer, baseSequence: 0, isTransactional } : {},
  );
  return {
    transactionalId: isTransactional ? scene.transactionalIds[0]! : null,
    acks: -1,
    timeoutMs,
    topicData: scene.topics.map(({ name }) => ({ name, partitionData: [{ index: 0, records }] })),
  };
}

function fetch(scene: Scene): RequestInput<typeof protocol.Fetch> {
  const topics = each(scene, { partition: 0, fetchOffset: 0, partitionMaxBytes: 1 });
  return { maxWaitMs: 0, minBytes: 0, maxBytes: 1, topics };
}

/** The three APIs for settings, on one type of resource. */
function settingsOf(
  type: 'TOPIC' | 'GROUP' | 'CLUSTER',
  name: string,
  namesIn: (scene: Scene) => readonly string[],
) {
  const resourceType = ConfigResourceType[type === 'CLUSTER' ? 'BROKER' : type];
  // Kafka does not let AlterConfigs remove it.
  const kept = type === 'CLUSTER' ? [{ name: 'min.insync.replicas', value: '1' }] : [];
  const request = (value: string) => (scene: Scene) => ({
    resources: namesIn(scene).map((resourceName) => ({
      resourceType,
      resourceName,
      configurationKeys: [name],
      configs: [{ name, value }, ...kept].map((config) => ({
        ...config,
        configOperation: ConfigOperation.SET,
      })),
    })),
    validateOnly: scene.isTrial,
  });
  return [
    guarded(protocol.DescribeConfigs, [`DESCRIBE_CONFIGS ${type}`], request('')),
    guarded(protocol.AlterConfigs, [`ALTER_CONFIGS ${type}`], request('50000')),
    guarded(protocol.IncrementalAlterConfigs, [`ALTER_CONFIGS ${type}`], request('55000')),
  ];
}

/** In an order in which each finds what it needs, if all are allowed. */
export const GUARDED_REQUESTS: readonly Guarded[] = [
  guarded(protocol.Produce, ['WRITE TOPIC'], (scene) => produce(scene, false)),
  guarded(protocol.Fetch, ['READ TOPIC'], fetch),
  guarded(protocol.ListOffsets, ['DESCRIBE TOPIC'], (scene) => ({
    replicaId: -1,
    topics: each(scene, { partitionIndex: 0, timestamp: OffsetQuery.LATEST }),
  })),
  guarded(protocol.OffsetForLeaderEpoch, ['DESCRIBE TOPIC'], (scene) => ({
    replicaId: -1,
    topics: each(scene, { partition: 0, leaderEpoch: 0 }),
  })),
  guarded(protocol.DescribeProducers, ['READ TOPIC'], (scene) => ({ topics: indexed(scene) })),
  guarded(protocol.DeleteRecords, ['DELETE TOPIC'], (scene) => ({
    topics: each(scene, { partitionIndex: 0, offset: scene.isTrial ? 0 : 1 }),
    timeoutMs,
  })),

  guarded(protocol.Metadata, ['DESCRIBE TOPIC'], ({ topics, version, isTrial }) => ({
    // Before version 4, a topic that is absent would be created.
    topics: topics.flatMap(({ name }) => (isTrial && version < 4 && name.endsWith('absent') ? [] : { name })),
    allowAutoTopicCreation: false,
    includeClusterAuthorizedOperations: true,
    includeTopicAuthorizedOperations: true,
  })),
  guarded(protocol.DescribeTopicPartitions, ['DESCRIBE TOPIC'], ({ topics }) => ({ topics })),
  guarded(protocol.CreateTopics, ['CREATE TOPIC'], ({ newTopics, isTrial }) => ({
    topics: newTopics.map((name) => ({
      name,
      numPartitions: 1,
      replicationFactor: 1,
      assignments: [],
      configs: [],
    })),
    timeoutMs,
    validateOnly: isTrial,
  })),
  guarded(protocol.CreatePartitions, ['ALTER TOPIC'], ({ topics, isTrial }) => ({
    topics: topics.map(({ name }) => ({ name, count: 2, assignments: null })),
    timeoutMs,
    validateOnly: isTrial,
  })),
  ...settingsOf('TOPIC', 'delete.retention.ms', ({ topics }) => topics.map(({ name }) => name)),
  ...settingsOf('GROUP', 'consumer.session.timeout.ms', ({ groups }) => groups),
  ...settingsOf('CLUSTER', 'log.cleaner.delete.retention.ms', () => ['']),
  guarded(protocol.ListConfigResources, ['DESCRIBE_CONFIGS CLUSTER'], () => ({
    resourceTypes: [ConfigResourceType.BROKER],
  })),

  guarded(protocol.FindCoordinator, ['DESCRIBE GROUP'], ({ groups }) => ({
    key: groups[0]!,
    coordinatorKeys: groups,
  })),
  guarded(protocol.OffsetCommit, ['READ GROUP', 'READ TOPIC'], (scene) => ({
    groupId: scene.groups[0]!,
    topics: offsets(scene),
  })),
  guarded(protocol.OffsetFetch, ['DESCRIBE GROUP', 'DESCRIBE TOPIC'], (scene) => ({
    groupId: scene.groups[0]!,
    topics: indexed(scene),
    groups: scene.groups.map((groupId) => ({ groupId, topics: indexed(scene) })),
  })),
  guarded(
    protocol.OffsetFetch,
    ['DESCRIBE GROUP'],
    ({ groups }) => ({
      groupId: groups[0]!,
      topics: null,
      groups: groups.map((groupId) => ({ groupId, topics: null })),
    }),
    2,
  ),
  guarded(protocol.DescribeGroups, ['DESCRIBE GROUP'], ({ groups }) => ({
    groups,
    includeAuthorizedOperations: true,
  })),
  guarded(protocol.ConsumerGroupDescribe, ['DESCRIBE GROUP'], ({ groups }) => ({
    groupIds: groups,
    includeAuthorizedOperations: true,
  })),
  guarded(protocol.DescribeGroupHistory, ['DESCRIBE GROUP'], stranger),
  guarded(protocol.ListGroups, [], () => ({})),
  guarded(protocol.OffsetDelete, ['DELETE GROUP', 'READ TOPIC'], (scene) => ({
    groupId: scene.groups[0]!,
    topics: each(scene, { partitionIndex: scene.isTrial ? 1 : 0 }),
  })),
  guarded(protocol.DeleteGroups, ['DELETE GROUP'], ({ groups, isTrial }) => ({
    groupsNames: isTrial ? groups.slice(1) : groups,
  })),
  guarded(protocol.SyncGroup, ['READ GROUP'], (scene) => ({
    ...stranger(scene),
    protocolType: 'any',
    protocolName: 'any',
    assignments: [],
  })),
  guarded(protocol.Heartbeat, ['READ GROUP'], stranger),
  guarded(protocol.LeaveGroup, ['READ GROUP'], (scene) => ({
    ...stranger(scene),
    members: [stranger(scene)],
  })),
  guarded(protocol.JoinGroup, ['READ GROUP'], ({ groups, isTrial }) => ({
    groupId: `${groups[0]}-classic`,
    memberId: isTrial ? 'stranger' : '',
    groupInstanceId: isTrial ? null : 'static',
    sessionTimeoutMs: 1_000_000,
    rebalanceTimeoutMs: 1_000_000,
    protocolType: 'any',
    protocols: [{ name: 'any', metadata: Buffer.of() }],
  })),
  guarded(
    protocol.ConsumerGroupHeartbeat,
    ['READ GROUP', 'DESCRIBE TOPIC'],
    ({ groups, topics, isTrial }) => ({
      groupId: `${groups[0]}-consumer`,
      memberId: 'stranger',
      memberEpoch: isTrial ? 5 : 0,
      rebalanceTimeoutMs: 1000,
      subscribedTopicNames: topics.map(({ name }) => name),
      topicPartitions: [],
    }),
  ),

  guarded(
    protocol.FindCoordinator,
    ['DESCRIBE TRANSACTIONAL_ID'],
    ({ transactionalIds }) => ({
      keyType: 1,
      key: transactionalIds[0]!,
      coordinatorKeys: transactionalIds,
    }),
    1,
  ),
  guarded(protocol.InitProducerId, ['IDEMPOTENT_WRITE CLUSTER'], () => ({
    transactionalId: null,
    transactionTimeoutMs: 0,
  })),
  guarded(protocol.AddPartitionsToTxn, ['WRITE TRANSACTIONAL_ID', 'WRITE TOPIC'], (scene) => ({
    v3AndBelowTransactionalId: scene.transactionalIds[0]!,
    v3AndBelowProducerId: scene.producer.producerId,
    v3AndBelowProducerEpoch: scene.producer.producerEpoch,
    v3AndBelowTopics: each(scene, 0),
  })),
  guarded(protocol.Produce, ['WRITE TRANSACTIONAL_ID', 'WRITE TOPIC'], (scene) => produce(scene, true)),
  guarded(protocol.AddOffsetsToTxn, ['WRITE TRANSACTIONAL_ID', 'READ GROUP'], (scene) => ({
    ...transactor(scene),
    groupId: scene.groups[0]!,
  })),
  guarded(protocol.TxnOffsetCommit, ['WRITE TRANSACTIONAL_ID', 'READ GROUP', 'READ TOPIC'], (scene) => ({
    ...transactor(scene),
    groupId: scene.groups[0]!,
    topics: offsets(scene),
  })),
  guarded(protocol.DescribeTransactions, ['DESCRIBE TRANSACTIONAL_ID'], ({ transactionalIds }) => ({
    transactionalIds,
  })),
  guarded(protocol.ListTransactions, [], () => ({ stateFilters: [], producerIdFilters: [] })),
  guarded(protocol.EndTxn, ['WRITE TRANSACTIONAL_ID'], (scene) => ({
    ...transactor(scene),
    committed: true,
  })),
  guarded(protocol.InitProducerId, ['WRITE TRANSACTIONAL_ID'], ({ transactionalIds, isTrial }) => ({
    transactionalId: transactionalIds[0]!,
    transactionTimeoutMs: isTrial ? -5 : 600_000,
  })),
  guarded(protocol.WriteTxnMarkers, ['ALTER CLUSTER'], (scene) => ({
    markers: [
      {
        producerId: scene.producer.producerId,
        producerEpoch: 100,
        coordinatorEpoch: 100,
        transactionResult: false,
        topics: indexed(scene).filter(({ name }) => !scene.isTrial || name.endsWith('absent')),
      },
    ],
  })),

  guarded(protocol.DescribeCluster, [], () => ({ includeClusterAuthorizedOperations: true })),
  guarded(protocol.DescribeLogDirs, ['DESCRIBE CLUSTER'], () => ({ topics: [] })),
  guarded(protocol.DescribeQuorum, ['DESCRIBE CLUSTER'], () => ({
    topics: [{ topicName: METADATA_TOPIC, partitions: [{ partitionIndex: 0 }] }],
  })),
  guarded(protocol.AddRaftVoter, ['ALTER CLUSTER'], () => ({
    ...ABSENT_VOTER,
    timeoutMs,
    listeners: [{ name: 'CONTROLLER', host: 'node9', port: 1 }],
  })),
  guarded(protocol.RemoveRaftVoter, ['ALTER CLUSTER'], () => ABSENT_VOTER),
  guarded(protocol.DescribeHealth, ['DESCRIBE CLUSTER'], () => ({})),
  guarded(protocol.ElectLeaders, ['ALTER CLUSTER'], (scene) => ({
    topicPartitions: each(scene, 0),
    timeoutMs,
  })),
  guarded(protocol.UnregisterBroker, ['ALTER CLUSTER'], () => ({ brokerId: 201 })),
  guarded(protocol.AlterPartitionReassignments, ['ALTER CLUSTER'], ({ topics }) => ({
    topics: topics.map(({ name }) => ({ name, partitions: [{ partitionIndex: 0, replicas: null }] })),
    timeoutMs,
  })),
  guarded(protocol.ListPartitionReassignments, ['DESCRIBE CLUSTER'], () => ({ topics: null, timeoutMs })),
  guarded(protocol.AlterReplicaLogDirs, ['ALTER CLUSTER'], ({ topics }) => ({
    dirs: [{ path: '/nowhere', topics: topics.map(({ name }) => ({ name, partitions: [0] })) }],
  })),
  guarded(protocol.DescribeClientQuotas, ['DESCRIBE_CONFIGS CLUSTER'], () => ({
    components: [],
    strict: false,
  })),
  guarded(protocol.AlterUserScramCredentials, ['ALTER CLUSTER'], ({ isTrial }) => ({
    deletions: [{ name: 'nobody', mechanism: 1 }],
    upsertions: [
      {
        name: 'new',
        mechanism: 1,
        iterations: isTrial ? 1 : 4096,
        salt: Buffer.of(1),
        saltedPassword: Buffer.alloc(32),
      },
    ],
  })),
  guarded(protocol.DescribeUserScramCredentials, ['DESCRIBE CLUSTER'], () => ({ users: [{ name: 'new' }] })),
  guarded(protocol.CreateAcls, ['ALTER CLUSTER'], ({ isTrial }) => ({
    creations: [aclOf('READ TOPIC', isTrial ? '' : 'new', 'User:new')],
  })),
  guarded(protocol.DescribeAcls, ['DESCRIBE CLUSTER'], () => ({ ...EVERY_ACL, principalFilter: 'User:new' })),
  guarded(protocol.DeleteAcls, ['ALTER CLUSTER'], () => ({
    filters: [{ ...EVERY_ACL, principalFilter: 'User:new' }],
  })),

  guarded(protocol.DescribeBookies, ['DESCRIBE CLUSTER'], () => ({})),
  guarded(protocol.DescribeLedgers, ['DESCRIBE CLUSTER'], () => ({})),
  guarded(protocol.SealLedgers, ['ALTER TOPIC'], ({ topics }) => ({ topic: topics.at(-1)!.name, timeoutMs })),
  guarded(protocol.MovePartition, ['ALTER CLUSTER'], ({ topics }) => ({
    topic: topics.at(-1)!.name,
    partition: 0,
    brokerId: 2,
    timeoutMs,
  })),
  guarded(protocol.DecommissionBookie, ['ALTER CLUSTER'], () => ({ bookieId: 201, timeoutMs })),

  guarded(protocol.DeleteTopics, ['DELETE TOPIC'], ({ topics, isTrial }) => {
    const names = topics.flatMap(({ name }) => (isTrial && !name.endsWith('absent') ? [] : name));
    return { topics: names.map((name) => ({ name })), topicNames: names, timeoutMs };
  }),
];
