// Of two commits for one partition, the one whose record is later in the log wins, whichever marker comes first.
// That is the one that compaction keeps, so the offsets are the same before and after a reload.
import type { CommittedOffset } from './committed-offsets.ts';

export interface PendingOffset {
  readonly producerId: bigint;
  readonly topic: string;
  readonly partition: number;
  readonly offset: CommittedOffset;
}

interface Entry extends PendingOffset {
  /** A later commit has taken effect already. */
  isOvertaken: boolean;
}

const keyOf = (topic: string, partition: number): string => `${partition}:${topic}`;

/** One group's offsets in transactions that have not ended. */
export class PendingOffsets {
  /** Each list is in the order of the log, and has at most one entry for a producer. */
  private readonly byPartition = new Map<string, Entry[]>();

  get isEmpty(): boolean {
    return this.byPartition.size === 0;
  }

  has(topic: string, partition: number): boolean {
    return !this.isEmpty && this.byPartition.has(keyOf(topic, partition));
  }

  all(): PendingOffset[] {
    return [...this.byPartition.values()].flat();
  }

  add(pending: PendingOffset): void {
    const key = keyOf(pending.topic, pending.partition);
    const others = this.byPartition.get(key)?.filter(({ producerId }) => producerId !== pending.producerId);
    this.byPartition.set(key, [...(others ?? []), { ...pending, isOvertaken: false }]);
  }

  /** A commit outside any transaction has come. */
  overtake(topic: string, partition: number): void {
    if (this.isEmpty) return;
    for (const entry of this.byPartition.get(keyOf(topic, partition)) ?? []) entry.isOvertaken = true;
  }

  delete(topic: string, partition: number): void {
    this.byPartition.delete(keyOf(topic, partition));
  }

  /** Forgets the producer's offsets, and gives those that now take effect. */
  end(producerId: bigint, isCommit: boolean): PendingOffset[] {
    const effective: PendingOffset[] = [];
    for (const [key, entries] of this.byPartition) {
      const position = entries.findIndex((entry) => entry.producerId === producerId);
      const [own] = position < 0 ? [] : entries.splice(position, 1);
      if (entries.length === 0) this.byPartition.delete(key);
      if (own === undefined || !isCommit || own.isOvertaken) continue;
      for (const earlier of entries.slice(0, position)) earlier.isOvertaken = true;
      effective.push(own);
    }
    return effective;
  }
}
