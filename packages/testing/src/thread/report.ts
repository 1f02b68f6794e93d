// The cluster's state as it is, for `partitions` and for a timeout's error.
import { NO_LEADER, type TopicState } from '@lograft/metadata';
import type { PartitionState } from '../types.ts';
import type { Fleet } from './fleet.ts';

const MAX_PARTITION_LINES = 20;

export function report(fleet: Fleet, firstTopic: string | undefined): string {
  const topics = [...(fleet.controller.node?.cluster.image.topics.values() ?? [])];
  const rank = ({ name }: TopicState): number => (name === firstTopic ? 0 : name.startsWith('__') ? 2 : 1);
  const partitions = topics
    .sort((a, b) => rank(a) - rank(b))
    .flatMap((topic) => partitionLines(fleet, topic));
  const omitted = partitions.splice(MAX_PARTITION_LINES).length;
  const { wallShiftMs } = fleet.site;
  const lines = [
    ...fleet.brokers.map(({ status }) => status),
    ...fleet.requestFaults.describe(),
    ...(wallShiftMs > 0 ? [`the clock is ${wallShiftMs} ms ahead`] : []),
    ...partitions,
    ...(omitted > 0 ? [`and ${omitted} more partitions`] : []),
  ];
  return lines.map((line) => `  ${line}`).join('\n');
}

export function describePartitions(fleet: Fleet, topic: TopicState): PartitionState[] {
  const heldBy = (id: number) => fleet.brokers[id]?.node?.broker?.context.partitions;
  return topic.partitions.map(({ index, leader, isr, replicas }) => {
    const led = heldBy(leader)?.led(topic.id, index);
    const served = led instanceof Promise ? undefined : led;
    return {
      partition: index,
      leader: leader === NO_LEADER ? undefined : leader,
      isr: [...isr],
      replicas: replicas.map((brokerId) => ({
        brokerId,
        logEndOffset: heldBy(brokerId)?.localEndOffset(topic.id, index),
      })),
      startOffset: served?.startOffset,
      highWatermark: served?.highWatermark.offset,
    };
  });
}

function partitionLines(fleet: Fleet, topic: TopicState): string[] {
  return describePartitions(fleet, topic).map((state) => {
    const { partition, leader, isr, replicas, startOffset, highWatermark } = state;
    const ends = replicas.map(
      ({ brokerId, logEndOffset }) => `${logEndOffset ?? 'unknown'} on broker ${brokerId}`,
    );
    const readable =
      highWatermark === undefined ? '' : `, start ${startOffset}, high watermark ${highWatermark}`;
    return `${topic.name}-${partition}: leader ${leader ?? 'none'}, ISR [${isr.join(', ')}]${readable}; ends at ${ends.join(', ')}`;
  });
}
