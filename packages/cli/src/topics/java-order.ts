/**
 * Kafka's topics tool prints topics and settings in the order that Java's HashMap happens to hold them.
 * To print the same bytes, this works that order out: by bucket, and within a bucket by insertion.
 */

const LOAD_FACTOR = 0.75;
const DEFAULT_CAPACITY = 16;

function spreadHash(key: string): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  return hash ^ (hash >>> 16);
}

function throughHashMap<Item extends { readonly name: string }>(
  items: readonly Item[],
  capacity: number,
): Item[] {
  let buckets = 1;
  while (buckets < capacity || items.length > Math.floor(buckets * LOAD_FACTOR)) buckets *= 2;
  return items
    .map((item) => ({ item, bucket: spreadHash(item.name) & (buckets - 1) }))
    .sort((a, b) => a.bucket - b.bucket)
    .map(({ item }) => item);
}

/** Takes all of a topic's settings, defaults too, in the order of the broker's reply, which for Lograft is by name. */
export function inSettingOrder<Item extends { readonly name: string }>(settings: readonly Item[]): Item[] {
  return throughHashMap(settings, DEFAULT_CAPACITY);
}

/** Takes topics sorted by name. They pass through a map sized for them, a copy of it as Java 17 sizes one, and a third. */
export function inTopicOrder<Item extends { readonly name: string }>(topics: readonly Item[]): Item[] {
  const count = topics.length;
  return [count, Math.floor(count / LOAD_FACTOR + 1), count].reduce(throughHashMap, [...topics]);
}
