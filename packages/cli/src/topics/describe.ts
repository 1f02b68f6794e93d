/** The lines of Kafka's `--describe`, as it prints them for a broker without DescribeTopicPartitions. */
import type { PartitionDescription, ReplicaPositions, TopicConfig, TopicDescription } from '@lograft/client';
import { PARTITION_FILTERS, type TopicsFlags } from './flags.ts';
import { inSettingOrder } from './java-order.ts';

interface Described {
  readonly topic: TopicDescription;
  readonly settings: readonly TopicConfig[];
  /** Only with `--replicas`. */
  readonly positions: readonly ReplicaPositions[] | undefined;
}

type Filter = (partition: PartitionDescription, minIsr: number) => boolean;

const FILTERS: Record<(typeof PARTITION_FILTERS)[number], Filter> = {
  'under-replicated-partitions': ({ isr, replicas }) => isr.length < replicas.length,
  'unavailable-partitions': ({ leader }) => leader === undefined,
  'under-min-isr-partitions': ({ leader, isr }, minIsr) => leader === undefined || isr.length < minIsr,
  'at-min-isr-partitions': ({ isr }, minIsr) => isr.length === minIsr,
};

export function describeLines({ topic, settings, positions }: Described, flags: TopicsFlags): string[] {
  const overrides = inSettingOrder(settings).filter(({ source }) => source !== 'DEFAULT_CONFIG');
  if (flags['topics-with-overrides']) return overrides.length > 0 ? [topicLine(topic, overrides)] : [];

  const minIsr = Number(settings.find(({ name }) => name === 'min.insync.replicas')?.value);
  const filters = PARTITION_FILTERS.filter((name) => flags[name]).map((name) => FILTERS[name]);
  const lines = topic.partitions
    .filter((partition) => filters.length === 0 || filters.some((passes) => passes(partition, minIsr)))
    .map((partition) => {
      const line = partitionLine(topic.name, partition);
      return positions === undefined
        ? line
        : line + replicaColumns(partition, positions[partition.partition]);
    });
  return filters.length === 0 ? [topicLine(topic, overrides), ...lines] : lines;
}

function topicLine({ name, id, partitions }: TopicDescription, overrides: readonly TopicConfig[]): string {
  return [
    `Topic: ${name}`,
    `TopicId: ${id}`,
    `PartitionCount: ${partitions.length}`,
    `ReplicationFactor: ${partitions[0]?.replicas.length ?? 0}`,
    `Configs: ${overrides.map((setting) => `${setting.name}=${setting.value}`).join(',')}`,
  ].join('\t');
}

function partitionLine(topic: string, { partition, leader, replicas, isr }: PartitionDescription): string {
  return [
    `\tTopic: ${topic}`,
    `Partition: ${partition}`,
    `Leader: ${leader ?? 'none'}`,
    `Replicas: ${replicas.join(',')}`,
    `Isr: ${isr.join(',')}`,
    'Elr: N/A',
    'LastKnownElr: N/A',
  ].join('\t');
}

function replicaColumns(
  { replicas, isr }: PartitionDescription,
  positions: ReplicaPositions | undefined,
): string {
  const logEnd = (id: number): number | undefined =>
    positions?.replicas.find(({ brokerId }) => brokerId === id)?.logEndOffset;
  return [
    `\tOsr: ${replicas.filter((id) => !isr.includes(id)).join(',')}`,
    `Leo: ${replicas.map((id) => `${id}=${logEnd(id) ?? 'N/A'}`).join(',')}`,
    `Hw: ${positions?.highWatermark ?? 'N/A'}`,
  ].join('\t');
}
