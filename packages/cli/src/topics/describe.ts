/** The lines of Kafka's `--describe`, and the same facts for `--json`. */
import type {
  ConfigValue,
  PartitionDescription,
  PartitionReassignment,
  ReplicaPositions,
  TopicDescription,
} from '@lograft/client/node';
import { PARTITION_FILTERS, type TopicsFlags } from './flags.ts';
import { inSettingOrder } from './java-order.ts';
import { ledgerStorageLines, ledgerStorageOf } from './ledger-storage.ts';

export interface Described {
  readonly topic: TopicDescription;
  readonly settings: readonly ConfigValue[];
  /** Only with `--replicas`. */
  readonly positions: readonly ReplicaPositions[] | undefined;
  /** The topic's moves that are under way. */
  readonly moves?: readonly PartitionReassignment[] | undefined;
}

type Partition = PartitionDescription &
  Partial<Pick<PartitionReassignment, 'addingReplicas' | 'removingReplicas'>>;
type Filter = (partition: Partition, minIsr: number) => boolean;

const FILTERS: Record<(typeof PARTITION_FILTERS)[number], Filter> = {
  'under-replicated-partitions': (partition) => partition.isr.length < replicationFactorOf(partition),
  'unavailable-partitions': ({ leader }) => leader === undefined,
  'under-min-isr-partitions': ({ leader, isr }, minIsr) => leader === undefined || isr.length < minIsr,
  'at-min-isr-partitions': ({ isr }, minIsr) => isr.length === minIsr,
};

interface Shown {
  readonly overrides: readonly ConfigValue[];
  readonly showsTopic: boolean;
  readonly partitions: readonly Partition[];
}

function replicationFactorOf(partition: Partition | undefined): number {
  return (partition?.replicas.length ?? 0) - (partition?.addingReplicas?.length ?? 0);
}

function partitionsOf({ topic, moves = [] }: Described): Partition[] {
  const byPartition = new Map(moves.map((move) => [move.partition, move]));
  return topic.partitions.map((partition) => {
    const move = byPartition.get(partition.partition);
    // A move may have begun since the topic was described.
    if (move?.replicas.join() !== partition.replicas.join()) return partition;
    return { ...partition, addingReplicas: move.addingReplicas, removingReplicas: move.removingReplicas };
  });
}

function select(described: Described, flags: TopicsFlags): Shown {
  const { settings } = described;
  const overrides = inSettingOrder(settings).filter(({ source }) => source !== 'DEFAULT_CONFIG');
  if (flags['topics-with-overrides']) return { overrides, showsTopic: overrides.length > 0, partitions: [] };
  const minIsr = Number(settings.find(({ name }) => name === 'min.insync.replicas')?.value);
  const filters = PARTITION_FILTERS.filter((name) => flags[name]).map((name) => FILTERS[name]);
  const partitions = partitionsOf(described).filter(
    (partition) => filters.length === 0 || filters.some((passes) => passes(partition, minIsr)),
  );
  return { overrides, showsTopic: filters.length === 0, partitions };
}

export function describeLines(described: Described, flags: TopicsFlags): string[] {
  const { topic, positions } = described;
  const { overrides, showsTopic, partitions } = select(described, flags);
  const lines = partitions.map(
    (partition) =>
      partitionLine(topic.name, partition) +
      (positions ? replicaColumns(partition, positions[partition.partition]) : ''),
  );
  const storage = ledgerStorageLines(topic.name, ledgerStorageOf(described.settings));
  return showsTopic ? [topicLine(described, overrides), ...lines, ...storage] : lines;
}

/** Undefined if the flags leave nothing of the topic. */
export function describeData(described: Described, flags: TopicsFlags): object | undefined {
  const { topic, positions } = described;
  const { overrides, showsTopic, partitions } = select(described, flags);
  if (!showsTopic && partitions.length === 0) return undefined;
  const ledgerStorage = ledgerStorageOf(described.settings);
  return {
    name: topic.name,
    id: topic.id,
    isInternal: topic.isInternal,
    partitionCount: topic.partitions.length,
    replicationFactor: replicationFactorOf(partitionsOf(described)[0]),
    configs: Object.fromEntries(overrides.map(({ name, value }) => [name, value])),
    ...(ledgerStorage && { ledgerStorage }),
    partitions: partitions.map((partition) => {
      const position = positions?.[partition.partition];
      return {
        ...partition,
        ...(position && { highWatermark: position.highWatermark, logEnds: position.replicas }),
      };
    }),
  };
}

function topicLine(described: Described, overrides: readonly ConfigValue[]): string {
  const { name, id, partitions } = described.topic;
  return [
    `Topic: ${name}`,
    `TopicId: ${id}`,
    `PartitionCount: ${partitions.length}`,
    `ReplicationFactor: ${replicationFactorOf(partitionsOf(described)[0])}`,
    `Configs: ${overrides.map((setting) => `${setting.name}=${setting.value}`).join(',')}`,
  ].join('\t');
}

function partitionLine(topic: string, described: Partition): string {
  const { addingReplicas, removingReplicas = [] } = described;
  const { partition, leader, replicas, isr, eligibleReplicas, lastKnownEligibleReplicas } = described;
  return [
    `\tTopic: ${topic}`,
    `Partition: ${partition}`,
    `Leader: ${leader ?? 'none'}`,
    `Replicas: ${replicas.join(',')}`,
    `Isr: ${isr.join(',')}`,
    ...(addingReplicas
      ? [`Adding Replicas: ${addingReplicas.join(',')}`, `Removing Replicas: ${removingReplicas.join(',')}`]
      : []),
    `Elr: ${eligibleReplicas?.join(',') ?? 'N/A'}`,
    `LastKnownElr: ${lastKnownEligibleReplicas?.join(',') ?? 'N/A'}`,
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
