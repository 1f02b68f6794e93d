import type { TransactionSettings } from '@lograft/coordinator';
import { boolean, honoured, int, short } from '@lograft/metadata/settings';
import type { GivenSettings } from './given-settings.ts';

export const transactions = {
  maxIds: honoured(
    'max.transactional.ids.per.broker',
    int(1),
    '1000000',
    'A broker that coordinates this many transactional ids refuses new ones with POLICY_VIOLATION.',
  ),
  maxTimeoutMs: honoured(
    'transaction.max.timeout.ms',
    int(1),
    '900000',
    'The greatest transaction timeout that a producer may ask for.',
  ),
  timeoutCheckIntervalMs: honoured(
    'transaction.abort.timed.out.transaction.cleanup.interval.ms',
    int(1),
    '1000',
    'How often transactions that have outlived their timeout are aborted.',
  ),
  idExpirationMs: honoured(
    'transactional.id.expiration.ms',
    int(1),
    '604800000',
    'How long a transactional id is remembered after its last transaction.',
  ),
  idExpirationCheckIntervalMs: honoured(
    'transaction.remove.expired.transaction.cleanup.interval.ms',
    int(1),
    '3600000',
    'How often expired transactional ids are deleted.',
  ),
  verifiesPartitions: honoured(
    'transaction.partition.verification.enable',
    boolean,
    'true',
    "Check with the coordinator that an older client's write belongs to its transaction, so that a late one cannot hang. Offsets are always checked.",
  ),
  topicPartitions: honoured(
    'transaction.state.log.num.partitions',
    int(1),
    '50',
    'The partitions that __transaction_state is created with. Their number never changes.',
  ),
  topicReplicationFactor: honoured(
    'transaction.state.log.replication.factor',
    short(1),
    null,
    "The replicas that __transaction_state is created with. When unset: 3, or the cluster's size if that is smaller.",
  ),
  topicMinInsyncReplicas: honoured(
    'transaction.state.log.min.isr',
    int(1),
    null,
    'The min.insync.replicas that __transaction_state is created with. When unset: as for any other topic.',
  ),
  topicSegmentBytes: honoured(
    'transaction.state.log.segment.bytes',
    int(1024 * 1024),
    '104857600',
    'The segment.bytes that __transaction_state is created with. A new coordinator reads the whole of the last segment.',
  ),
};

export function resolveTransactionSettings(given: GivenSettings): TransactionSettings {
  return {
    maxIds: given.value(transactions.maxIds),
    maxTimeoutMs: given.value(transactions.maxTimeoutMs),
    timeoutCheckIntervalMs: given.value(transactions.timeoutCheckIntervalMs),
    idExpirationMs: given.value(transactions.idExpirationMs),
    idExpirationCheckIntervalMs: given.value(transactions.idExpirationCheckIntervalMs),
    verifiesPartitions: given.value(transactions.verifiesPartitions),
    topicPartitions: given.value(transactions.topicPartitions),
    topicReplicationFactor: given.optional(transactions.topicReplicationFactor),
    topicMinInsyncReplicas: given.optional(transactions.topicMinInsyncReplicas),
    topicSegmentBytes: given.value(transactions.topicSegmentBytes),
  };
}
