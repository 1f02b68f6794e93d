import type { PartitionId } from './replica-fetch.ts';

/** By topic id and index. One map with both in a string would build and hash a key for every lookup. */
export class PartitionMap<Value> {
  private readonly byTopic = new Map<string, Map<number, Value>>();
  size = 0;

  get({ topicId, index }: PartitionId): Value | undefined {
    return this.byTopic.get(topicId)?.get(index);
  }

  set({ topicId, index }: PartitionId, value: Value): void {
    let byIndex = this.byTopic.get(topicId);
    if (byIndex === undefined) this.byTopic.set(topicId, (byIndex = new Map()));
    if (!byIndex.has(index)) this.size += 1;
    byIndex.set(index, value);
  }

  delete({ topicId, index }: PartitionId): void {
    const byIndex = this.byTopic.get(topicId);
    if (byIndex?.delete(index) !== true) return;
    this.size -= 1;
    if (byIndex.size === 0) this.byTopic.delete(topicId);
  }

  *values(): Generator<Value> {
    for (const byIndex of this.byTopic.values()) yield* byIndex.values();
  }
}
