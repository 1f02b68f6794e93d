import type { Random } from '@lograft/host';
import type { PartitionDescription } from '../cluster/topic.ts';

const MIN_RECORD_BYTES = 7;
/** Java's batch size. A slow producer would take minutes to fill one of ours, while other consumers sat idle. */
const MIN_STAY_BYTES = 16 * 1024;
const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

/** Chooses partitions within one topic. A key goes where Java's producer sends it. */
export class Partitioner {
  private sticky = -1;
  private stickyBytes = 0;

  constructor(
    private readonly random: Random,
    private readonly batchBytes: number,
    private readonly hasOpenBatch: (partition: number) => boolean,
  ) {}

  choose(key: Buffer | null, valueBytes: number, partitions: readonly PartitionDescription[]): number {
    if (key !== null) return (murmur2(key) & 0x7fffffff) % partitions.length;
    // Records without a key stay on one partition for a batch's worth, so that batches fill.
    const isDone =
      this.stickyBytes >= this.batchBytes ||
      (this.stickyBytes >= MIN_STAY_BYTES && !this.hasOpenBatch(this.sticky));
    if (isDone || partitions[this.sticky]?.leader === undefined) {
      const led = partitions.filter(({ leader }) => leader !== undefined);
      const candidates = led.length > 0 ? led : partitions;
      const next =
        this.sticky < 0
          ? undefined
          : (candidates.find(({ partition }) => partition > this.sticky) ?? candidates[0]);
      this.sticky = (next ?? candidates[this.random.below(candidates.length)])?.partition ?? 0;
      this.stickyBytes = 0;
    }
    this.stickyBytes += MIN_RECORD_BYTES + valueBytes;
    return this.sticky;
  }
}

/** 32-bit MurmurHash2 with Kafka's seed. */
export function murmur2(bytes: Buffer): number {
  const tailBytes = bytes.length % 4;
  const tailAt = bytes.length - tailBytes;
  let hash = SEED ^ bytes.length;
  for (let at = 0; at < tailAt; at += 4) {
    const word = Math.imul(bytes.readInt32LE(at), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (tailBytes > 0) hash = Math.imul(hash ^ bytes.readUIntLE(tailAt, tailBytes), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return hash ^ (hash >>> 15);
}
