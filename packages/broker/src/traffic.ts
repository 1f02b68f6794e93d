import type { TopicState } from '@lograft/metadata';

/** Bytes are those of record batches, as clients send and get them. */
export class TrafficCounts {
  producedRecords = 0;
  producedBytes = 0;
  fetchedBytes = 0;
}

/** What clients have written to this broker and read from it since it started. Replication is no part of it. */
export class Traffic {
  readonly total = new TrafficCounts();
  /** Weak, so that a topic's counts go with it. */
  private readonly byTopic = new WeakMap<TopicState, TrafficCounts>();

  of(topic: TopicState): Readonly<TrafficCounts> | undefined {
    return this.byTopic.get(topic);
  }

  countProduced(topic: TopicState, recordCount: number, sizeBytes: number): void {
    const counts = this.countsOf(topic);
    counts.producedRecords += recordCount;
    counts.producedBytes += sizeBytes;
    this.total.producedRecords += recordCount;
    this.total.producedBytes += sizeBytes;
  }

  countFetched(topic: TopicState, sizeBytes: number): void {
    this.countsOf(topic).fetchedBytes += sizeBytes;
    this.total.fetchedBytes += sizeBytes;
  }

  private countsOf(topic: TopicState): TrafficCounts {
    let counts = this.byTopic.get(topic);
    if (counts === undefined) this.byTopic.set(topic, (counts = new TrafficCounts()));
    return counts;
  }
}
