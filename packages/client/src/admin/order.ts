import type { TopicPartition } from '../cluster/topic.ts';

/** By code unit, so that the order is the same in every locale. */
export function compareNames(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

export function comparePartitions(a: TopicPartition, b: TopicPartition): number {
  return compareNames(a.topic, b.topic) || a.partition - b.partition;
}
