import type { GroupSettings } from '@lograft/coordinator';
import { boolean, honoured, int, listOf, long, oneOf, short } from '@lograft/metadata/settings';
import type { GivenSettings } from './given-settings.ts';

const policy = oneOf('bidirectional', 'upgrade', 'downgrade', 'disabled');

export const groups = {
  maxGroups: honoured(
    'max.groups.per.broker',
    int(1),
    '100000',
    'A broker that coordinates this many groups refuses new ones with POLICY_VIOLATION.',
  ),
  dropsDisconnectedMembers: honoured(
    'group.drop.disconnected.members',
    boolean,
    'false',
    'Drop a dynamic member once all the connections that it has used have closed, without waiting for its session to end.',
  ),
  initialRebalanceDelayMs: honoured(
    'group.initial.rebalance.delay.ms',
    int(0),
    '3000',
    'How long an empty classic group waits for further members before its first rebalance.',
  ),
  minSessionTimeoutMs: honoured(
    'group.min.session.timeout.ms',
    int(),
    '6000',
    'The least session timeout that a classic member may ask for.',
  ),
  maxSessionTimeoutMs: honoured(
    'group.max.session.timeout.ms',
    int(),
    '1800000',
    'The greatest session timeout that a classic member may ask for.',
  ),
  maxSize: honoured('group.max.size', int(1), '10000', 'The most members of a classic group.'),
  consumerSessionTimeoutMs: honoured(
    'group.consumer.session.timeout.ms',
    int(1),
    '45000',
    'A member of a consumer-protocol group is removed after this long without a heartbeat.',
  ),
  consumerHeartbeatIntervalMs: honoured(
    'group.consumer.heartbeat.interval.ms',
    int(1),
    '5000',
    'How often members of a consumer-protocol group are told to send heartbeats.',
  ),
  consumerAssignmentIntervalMs: honoured(
    'group.consumer.assignment.interval.ms',
    int(0),
    '1000',
    'The least time between two assignments of a consumer-protocol group.',
  ),
  consumerMinSessionTimeoutMs: honoured(
    'group.consumer.min.session.timeout.ms',
    int(1),
    '45000',
    'The least consumer.session.timeout.ms that one group may be given.',
  ),
  consumerMaxSessionTimeoutMs: honoured(
    'group.consumer.max.session.timeout.ms',
    int(1),
    '60000',
    'The greatest consumer.session.timeout.ms that one group may be given.',
  ),
  consumerMinHeartbeatIntervalMs: honoured(
    'group.consumer.min.heartbeat.interval.ms',
    int(1),
    '5000',
    'The least consumer.heartbeat.interval.ms that one group may be given.',
  ),
  consumerMaxHeartbeatIntervalMs: honoured(
    'group.consumer.max.heartbeat.interval.ms',
    int(1),
    '15000',
    'The greatest consumer.heartbeat.interval.ms that one group may be given.',
  ),
  consumerMaxSize: honoured(
    'group.consumer.max.size',
    int(1),
    '10000',
    'The most members of a consumer-protocol group.',
  ),
  consumerAssignors: honoured(
    'group.consumer.assignors',
    listOf(oneOf('uniform', 'range')),
    'uniform,range',
    'The assignors that members of a consumer-protocol group may choose. The first is the default.',
  ),
  consumerMigrationPolicy: honoured(
    'group.consumer.migration.policy',
    policy,
    'bidirectional',
    'Which way a group that has members may change its protocol. An upgrade is from the classic one.',
  ),
  metadataMaxBytes: honoured(
    'offset.metadata.max.bytes',
    int(0),
    '4096',
    'The longest text that a commit may store with an offset.',
  ),
  commitTimeoutMs: honoured(
    'offsets.commit.timeout.ms',
    int(1),
    '5000',
    "How long a reply waits for the coordinator's records to be committed.",
  ),
  retentionMinutes: honoured(
    'offsets.retention.minutes',
    int(1),
    '10080',
    'How long offsets are kept once their group is empty or no longer reads their topic.',
  ),
  retentionCheckIntervalMs: honoured(
    'offsets.retention.check.interval.ms',
    long(1),
    '600000',
    'How often expired offsets, and groups with neither members nor offsets, are deleted.',
  ),
  topicPartitions: honoured(
    'offsets.topic.num.partitions',
    int(1),
    '50',
    'The partitions that __consumer_offsets is created with. Their number never changes.',
  ),
  topicReplicationFactor: honoured(
    'offsets.topic.replication.factor',
    short(1),
    null,
    "The replicas that __consumer_offsets is created with. When unset: 3, or the cluster's size if that is smaller.",
  ),
  topicSegmentBytes: honoured(
    'offsets.topic.segment.bytes',
    int(1024 * 1024),
    '104857600',
    'The segment.bytes that __consumer_offsets is created with. A new coordinator reads the whole of the last segment.',
  ),
};

export function resolveGroupSettings(given: GivenSettings): GroupSettings {
  const assignors = given.value(groups.consumerAssignors);
  if (assignors.length === 0)
    throw given.contradiction(
      [groups.consumerAssignors],
      'group.consumer.assignors needs uniform, range or both.',
    );
  return {
    maxGroups: given.value(groups.maxGroups),
    dropsDisconnectedMembers: given.value(groups.dropsDisconnectedMembers),
    classic: {
      initialRebalanceDelayMs: given.value(groups.initialRebalanceDelayMs),
      minSessionTimeoutMs: given.value(groups.minSessionTimeoutMs),
      maxSessionTimeoutMs: given.value(groups.maxSessionTimeoutMs),
      maxSize: given.value(groups.maxSize),
    },
    consumer: {
      sessionTimeoutMs: given.value(groups.consumerSessionTimeoutMs),
      heartbeatIntervalMs: given.value(groups.consumerHeartbeatIntervalMs),
      assignmentIntervalMs: given.value(groups.consumerAssignmentIntervalMs),
      maxSize: given.value(groups.consumerMaxSize),
      assignors,
      migrationPolicy: given.value(groups.consumerMigrationPolicy),
    },
    offsets: {
      topicPartitions: given.value(groups.topicPartitions),
      topicReplicationFactor: given.optional(groups.topicReplicationFactor),
      topicSegmentBytes: given.value(groups.topicSegmentBytes),
      commitTimeoutMs: given.value(groups.commitTimeoutMs),
      metadataMaxBytes: given.value(groups.metadataMaxBytes),
      retentionMs: given.value(groups.retentionMinutes) * 60_000,
      retentionCheckIntervalMs: given.value(groups.retentionCheckIntervalMs),
    },
  };
}
