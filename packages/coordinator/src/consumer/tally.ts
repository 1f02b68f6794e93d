/** A multiset. What it holds depends on the sum of the changes, and not on their order. */
export class Tally<Key> {
  private readonly counts = new Map<Key, number>();

  get size(): number {
    return this.counts.size;
  }

  add(key: Key, change: 1 | -1): void {
    const count = this.count(key) + change;
    if (count === 0) this.counts.delete(key);
    else this.counts.set(key, count);
  }

  count(key: Key): number {
    return this.counts.get(key) ?? 0;
  }

  has(key: Key): boolean {
    return this.counts.has(key);
  }

  keys(): IterableIterator<Key> {
    return this.counts.keys();
  }
}
