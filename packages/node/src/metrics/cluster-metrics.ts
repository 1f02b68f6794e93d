import { isWritable } from '@lograft/metadata';
import { family, type Metric, type Sample, single } from './metric.ts';
import type { PartitionCounts } from './partition-counts.ts';
import type { Reading } from './probe.ts';

/** Each node that follows a controller gives these, so that they outlast any one. */
const ofCluster = (metric: Metric<Reading>): Metric<Reading> => ({
  ...metric,
  samples: (reading) => (reading.partitionCounts === undefined ? [] : metric.samples(reading)),
});

const counted = (name: string, count: keyof PartitionCounts, help: string): Metric<Reading> =>
  single(name, help, ({ partitionCounts }) => partitionCounts?.[count]);

/** One that is decommissioned has left, or is leaving on purpose. */
const perBookie = (name: string, help: string, holds: typeof isWritable): Metric<Reading> =>
  family(name, ['bookie'], help, ({ node }) =>
    [...node.cluster.image.ledgers.bookies.values()]
      .filter(({ isDecommissioned }) => !isDecommissioned)
      .map((bookie): Sample => [{ bookie: bookie.id }, Number(holds(bookie))]),
  );

export const clusterMetrics: readonly Metric<Reading>[] = [
  family<Reading>(
    'lograft_cluster_broker_live',
    ['broker'],
    '1 for a registered broker, or 0 while it is fenced.',
    ({ node }) =>
      Array.from(node.cluster.image.brokers.values(), ({ id, isFenced }) => [
        { broker: id },
        Number(!isFenced),
      ]),
  ),
  single<Reading>(
    'lograft_cluster_topics',
    'Topics, with the internal ones.',
    ({ node }) => node.cluster.image.topics.size,
  ),
  counted('lograft_cluster_partitions', 'all', 'Their partitions.'),
  counted('lograft_cluster_offline_partitions', 'offline', 'Partitions that have no leader.'),
  counted(
    'lograft_cluster_under_min_isr_partitions',
    'underMinIsr',
    'Partitions with a leader, whose ISR is below min.insync.replicas.',
  ),
  counted(
    'lograft_cluster_under_replicated_partitions',
    'underReplicated',
    'Partitions with a leader, and a replica outside the ISR. One that a reassignment is still filling does not count.',
  ),
  counted('lograft_cluster_reassigning_partitions', 'reassigning', 'Partitions that are being reassigned.'),
  perBookie('lograft_cluster_bookie_live', '1 for a bookie, or 0 while it is down.', ({ isLive }) => isLive),
  perBookie('lograft_cluster_bookie_writable', '1 for a bookie that is up and has room, else 0.', isWritable),
  counted('lograft_cluster_ledgers', 'ledgers', 'Ledgers, open and sealed.'),
  counted(
    'lograft_cluster_under_replicated_ledgers',
    'underReplicatedLedgers',
    'Ledgers with entries on a bookie that is down or has lost its files.',
  ),
  counted(
    'lograft_cluster_unreadable_ledger_partitions',
    'unreadable',
    'Ledger partitions that may have records whose every bookie is down.',
  ),
  counted(
    'lograft_cluster_unwritable_ledger_partitions',
    'unwritable',
    'Ledger partitions for which too few bookies are up and have room.',
  ),
].map(ofCluster);
