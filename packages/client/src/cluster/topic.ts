import { type Metadata, type ResponseOf, ZERO_UUID } from '@lograft/protocol';

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export interface PartitionDescription {
  readonly partition: number;
  /** Undefined while the partition has none. */
  readonly leader: number | undefined;
  readonly leaderEpoch: number;
  readonly replicas: readonly number[];
  readonly isr: readonly number[];
  readonly offlineReplicas: readonly number[];
  /** Out of the ISR, but with every committed record. Brokers before Kafka 3.8 tell neither this nor the next. */
  readonly eligibleReplicas?: readonly number[];
  /** Were in the ISR or eligible when they crashed. */
  readonly lastKnownEligibleReplicas?: readonly number[];
}

export interface TopicDescription {
  readonly name: string;
  readonly id: string;
  readonly isInternal: boolean;
  /** In order, so a partition's number is its index. */
  readonly partitions: readonly PartitionDescription[];
}

export function describeTopic(topic: ResponseOf<typeof Metadata>['topics'][number]): TopicDescription {
  const partitions = topic.partitions.map((partition) => ({
    partition: partition.partitionIndex,
    leader: partition.leaderId < 0 ? undefined : partition.leaderId,
    leaderEpoch: partition.leaderEpoch,
    replicas: partition.replicaNodes,
    isr: partition.isrNodes,
    offlineReplicas: partition.offlineReplicas,
  }));
  partitions.sort((a, b) => a.partition - b.partition);
  return { name: topic.name ?? '', id: topic.topicId, isInternal: topic.isInternal, partitions };
}

/** A lagging broker must not send us back to a deposed leader, which may not know that it is one. */
export function newestOf(known: TopicDescription | undefined, heard: TopicDescription): TopicDescription {
  // Without ids, a topic that was made anew, with its epochs back at 0, looks the same as old news.
  if (known?.id !== heard.id || heard.id === ZERO_UUID) return heard;
  const partitions = heard.partitions.map((partition, index) => {
    const earlier = known.partitions[index];
    return earlier !== undefined && earlier.leaderEpoch > partition.leaderEpoch ? earlier : partition;
  });
  return { ...heard, partitions };
}

export function topicLabel(topic: string): string {
  return `topic ${JSON.stringify(topic)}`;
}

export function groupLabel(groupId: string): string {
  return `group ${JSON.stringify(groupId)}`;
}

export function transactionalIdLabel(transactionalId: string): string {
  return `transactional id ${JSON.stringify(transactionalId)}`;
}

export function partitionLabel({ topic, partition }: TopicPartition): string {
  return `partition ${partition} of ${topicLabel(topic)}`;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return groups;
}

/** Partitions as requests list them. */
export function byTopic<Item extends TopicPartition>(items: Iterable<Item>): [string, Item[]][] {
  return [...groupBy(items, ({ topic }) => topic)];
}

/** The parts of a response, by partition. A broker may list them in any order. */
export class Answers<Answer> {
  private readonly answers = new Map<string, Answer>();

  add(topic: string, partition: number, answer: Answer): void {
    this.answers.set(`${partition} ${topic}`, answer);
  }

  for({ topic, partition }: TopicPartition): Answer | undefined {
    return this.answers.get(`${partition} ${topic}`);
  }
}

export function chunksOf<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
}
