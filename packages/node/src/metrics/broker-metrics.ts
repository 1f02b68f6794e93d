import type { BrokerContext } from '@lograft/broker';
import type { PartitionState } from '@lograft/metadata';
import type { Partition } from '@lograft/partition';
import type { GroupLag } from './group-lag.ts';
import { family, type Metric, type Sample, single } from './metric.ts';
import { partitionsOf } from './partition-counts.ts';
import type { Reading } from './probe.ts';

type Count = keyof BrokerContext['traffic']['total'];

function ofBroker(
  name: string,
  labels: readonly string[],
  help: string,
  samples: (broker: BrokerContext) => Iterable<Sample>,
): Metric<Reading> {
  return family(name, labels, help, ({ node }) => (node.broker ? samples(node.broker.context) : []));
}

/** In all, which anybody may see, and by topic. */
function traffic(unit: string, count: Count, what: string): Metric<Reading>[] {
  return [
    single(`lograft_${unit}_total`, `${what}.`, ({ node }) => node.broker?.context.traffic.total[count]),
    ofBroker(`lograft_topic_${unit}_total`, ['topic'], `${what}, by topic.`, function* (broker) {
      for (const topic of Array.from(broker.cluster.image.topics.values())) {
        const counts = broker.traffic.of(topic);
        if (counts !== undefined) yield [{ topic: topic.name }, counts[count]];
      }
    }),
  ];
}

function perReplica(
  name: string,
  help: string,
  read: (state: PartitionState, broker: BrokerContext) => number | undefined,
): Metric<Reading> {
  return ofBroker(name, ['topic', 'partition'], help, function* (broker) {
    for (const [topic, state] of partitionsOf(broker.cluster.image)) {
      const value = state.replicas.includes(broker.config.nodeId) ? read(state, broker) : undefined;
      if (value !== undefined) yield [{ topic: topic.name, partition: state.index }, value];
    }
  });
}

function perLead(
  name: string,
  help: string,
  read: (partition: Partition, state: PartitionState) => number,
): Metric<Reading> {
  return perReplica(name, `On the leader: ${help}`, (state, { partitions }) => {
    const partition = partitions.led(state.topicId, state.index);
    return partition === undefined || partition instanceof Promise ? undefined : read(partition, state);
  });
}

function perLag(name: string, help: string, read: (lag: GroupLag) => number | undefined): Metric<Reading> {
  return family(name, ['group', 'topic'], help, function* ({ lags }) {
    for (const lag of lags) {
      const value = read(lag);
      if (value !== undefined) yield [{ group: lag.group, topic: lag.topic }, value];
    }
  });
}

export const trafficMetrics: readonly Metric<Reading>[] = [
  ...traffic('produced_records', 'producedRecords', 'Records that clients have written'),
  ...traffic('produced_bytes', 'producedBytes', 'Bytes of batches that clients have written'),
  ...traffic('fetched_bytes', 'fetchedBytes', 'Bytes of batches that clients have read'),
];

/** The offsets are read in this order, so that no scrape shows one beyond the next. */
export const partitionMetrics: readonly Metric<Reading>[] = [
  perLead(
    'lograft_partition_log_start_offset',
    'the first offset that is kept.',
    ({ startOffset }) => startOffset,
  ),
  perLead(
    'lograft_partition_high_watermark',
    'the HW, below which records are committed.',
    ({ highWatermark }) => highWatermark.offset,
  ),
  perReplica(
    'lograft_partition_log_end_offset',
    'On each replica: its LEO.',
    ({ topicId, index }, { partitions }) => partitions.localEndOffset(topicId, index),
  ),
  perLead('lograft_partition_replicas', 'how many replicas there are.', (_, { replicas }) => replicas.length),
  perLead('lograft_partition_in_sync_replicas', 'how many are in the ISR.', (_, { isr }) => isr.length),
  ofBroker(
    'lograft_topic_size_bytes',
    ['topic'],
    "The size of a topic's logs on this broker. Ledgers are not in it.",
    ({ partitions }) => {
      const sizes = new Map<string, number>();
      for (const { topic, sizeBytes } of partitions.localLogs())
        sizes.set(topic, (sizes.get(topic) ?? 0) + sizeBytes);
      return Array.from(sizes, ([topic, sizeBytes]) => [{ topic }, sizeBytes]);
    },
  ),
];

export const groupMetrics: readonly Metric<Reading>[] = [
  ofBroker('lograft_group_members', ['group'], "A group's members.", function* ({ groups }) {
    for (const { groupId, group } of groups.current())
      yield [{ group: groupId }, [...group.memberIds()].length];
  }),
  perLag(
    'lograft_group_lag_records',
    'The HW less the committed offset, summed over the partitions.',
    ({ records }) => records,
  ),
  perLag(
    'lograft_group_lag_seconds',
    'The age of the next record to be read, in the partition where that is greatest.',
    ({ seconds }) => seconds,
  ),
  perLag(
    'lograft_group_lag_unknown_partitions',
    'Partitions whose lag could not be measured in full, as when they have no leader.',
    ({ unknownPartitions }) => unknownPartitions,
  ),
];
