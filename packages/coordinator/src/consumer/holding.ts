import type { Assignment } from './assignors/assignor.ts';
import type { HeldTopic } from './records.ts';

/** By topic id and partition: the member epoch in which the partition was assigned. No topic is empty. */
export type Holding = ReadonlyMap<string, ReadonlyMap<number, number>>;

export type MutableHolding = Map<string, Map<number, number>>;

/** Partitions as messages and records list them. */
export type TopicPartitions = readonly { readonly topicId: string; readonly partitions: readonly number[] }[];

export const NOTHING: ReadonlyMap<string, never> = new Map<string, never>();

export function hold(holding: MutableHolding, topicId: string, partition: number, epoch: number): void {
  holding.set(topicId, (holding.get(topicId) ?? new Map<number, number>()).set(partition, epoch));
}

export function holds(holding: Holding, topicId: string, partition: number): boolean {
  return holding.get(topicId)?.has(partition) === true;
}

export function* entriesOf(
  ...holdings: Holding[]
): Generator<[topicId: string, partition: number, epoch: number]> {
  for (const holding of holdings)
    for (const [topicId, epochs] of holding)
      for (const [partition, epoch] of epochs) yield [topicId, partition, epoch];
}

export function isSameHolding(a: Holding, b: Holding): boolean {
  if (a === b) return true;
  if (a.size !== b.size) return false;
  for (const [topicId, epochs] of a) {
    const others = b.get(topicId);
    if (others?.size !== epochs.size) return false;
    for (const [partition, epoch] of epochs) if (others.get(partition) !== epoch) return false;
  }
  return true;
}

/** Partitions that come without epochs count from `fallbackEpoch`. */
export function holdingOf(
  topics: readonly (TopicPartitions[number] & { readonly epochs?: readonly number[] | null })[],
  fallbackEpoch: number,
): Holding {
  const holding: MutableHolding = new Map();
  for (const { topicId, partitions, epochs } of topics)
    for (const [at, partition] of partitions.entries())
      hold(holding, topicId, partition, epochs?.[at] ?? fallbackEpoch);
  return holding;
}

export function heldTopics(holding: Holding): HeldTopic[] {
  return [...holding].map(([topicId, epochs]) => ({
    topicId,
    partitions: [...epochs.keys()],
    epochs: [...epochs.values()],
  }));
}

export function listHeld(...holdings: Holding[]): { topicId: string; partitions: number[] }[] {
  const all: MutableHolding = new Map();
  for (const entry of entriesOf(...holdings)) hold(all, ...entry);
  return [...all].map(([topicId, epochs]) => ({
    topicId,
    partitions: [...epochs.keys()].sort((a, b) => a - b),
  }));
}

export function listAssigned(assignment: Assignment): { topicId: string; partitions: number[] }[] {
  return [...assignment].map(([topicId, partitions]) => ({ topicId, partitions: [...partitions] }));
}

export function isSameList<Item>(a: readonly Item[], b: readonly Item[] | undefined): boolean {
  return a === b || (a.length === b?.length && a.every((item, at) => item === b[at]));
}
