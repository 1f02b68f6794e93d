import { crc32c } from '@lograft/protocol';
import { bisect } from './bisect.ts';
import type { EntryLayout } from './index-entries.ts';
import type { LogDisk } from './log-disk.ts';

const NO_BYTES = Buffer.alloc(0);
const FIRST_CAPACITY_ENTRIES = 16;

/** Identifies the first entries of an index. Kafka's layout has no checksum, so checkpoints hold this one. */
export interface IndexPrefix {
  readonly entryCount: number;
  readonly crc: number;
}

export interface Neighbours<Entry> {
  readonly before: Entry | undefined;
  readonly after: Entry | undefined;
}

/** Not from Node's shared pool, where each idle partition's few entries would keep 8 KiB alive. */
function ownCopy(bytes: Buffer, capacityBytes = bytes.length): Buffer<ArrayBuffer> {
  const copy = Buffer.alloc(capacityBytes);
  copy.set(bytes);
  return copy;
}

/**
 * One index of one segment. Its settled entries are synced and left to the file; the recent ones, added since,
 * stay in memory. The owner runs one asynchronous method at a time.
 */
export class IndexFile<Entry> {
  /** Only ever appended to or replaced, so a view of it stays true. */
  private memory = NO_BYTES;
  private recentBytes = 0;
  private writtenRecentBytes = 0;

  constructor(
    private readonly disk: LogDisk,
    readonly path: string,
    private readonly layout: EntryLayout<Entry>,
    private readonly baseOffset: number,
    public settled: IndexPrefix,
  ) {}

  get recent(): Buffer {
    return this.memory.subarray(0, this.recentBytes);
  }

  bytesIn(prefix: IndexPrefix): number {
    return prefix.entryCount * this.layout.sizeBytes;
  }

  add(entry: Entry): void {
    if (this.recentBytes === this.memory.length) {
      const capacity = Math.max(2 * this.recentBytes, FIRST_CAPACITY_ENTRIES * this.layout.sizeBytes);
      this.memory = ownCopy(this.memory, capacity);
    }
    this.layout.write(this.memory, this.recentBytes, this.baseOffset, entry);
    this.recentBytes += this.layout.sizeBytes;
  }

  /** The checksum of all the entries so far. */
  crc(): number {
    return this.recentBytes === 0 ? this.settled.crc : crc32c(this.recent, this.settled.crc);
  }

  /** The entries on either side of the point where `passes` turns true. */
  around(settled: Buffer, recent: Buffer, passes: (entry: Entry) => boolean): Neighbours<Entry> {
    const { layout, baseOffset } = this;
    const entryAt = (index: number): Entry => {
      const at = index * layout.sizeBytes;
      return at < settled.length
        ? layout.read(settled, at, baseOffset)
        : layout.read(recent, at - settled.length, baseOffset);
    };
    const count = (settled.length + recent.length) / layout.sizeBytes;
    const first = bisect(count, (index) => passes(entryAt(index)));
    return {
      before: first > 0 ? entryAt(first - 1) : undefined,
      after: first < count ? entryAt(first) : undefined,
    };
  }

  /** The prefix, if the bytes start with it. */
  verified(bytes: Buffer, prefix: IndexPrefix): Buffer | undefined {
    const start = bytes.subarray(0, this.bytesIn(prefix));
    if (start.length < this.bytesIn(prefix)) return undefined;
    return start.length === 0 || crc32c(start) === prefix.crc ? start : undefined;
  }

  /** Undefined if the file is damaged. */
  async read(prefix: IndexPrefix): Promise<Buffer | undefined> {
    const bytes = Buffer.allocUnsafeSlow(this.bytesIn(prefix));
    const readBytes = await this.disk.withFile(this.path, (file) => file.read(bytes, 0));
    return this.verified(bytes.subarray(0, readBytes), prefix);
  }

  /** Cuts off what an earlier run wrote past the settled entries. False if some of those are missing. */
  async align(): Promise<boolean> {
    const settledBytes = this.bytesIn(this.settled);
    const sizeBytes = await this.disk.size(this.path);
    if (sizeBytes === settledBytes) return true;
    if ((sizeBytes ?? 0) < settledBytes) return false;
    await this.disk.withFile(this.path, (file) => file.truncate(settledBytes));
    return true;
  }

  repair(prefixBytes: Buffer): Promise<void> {
    return this.disk.withFile(this.path, async (file) => {
      await file.write([prefixBytes], 0);
      await file.sync();
    });
  }

  async writeRecent(): Promise<void> {
    const { recent, writtenRecentBytes } = this;
    if (writtenRecentBytes === recent.length) return;
    const position = this.bytesIn(this.settled) + writtenRecentBytes;
    await this.disk.withFile(this.path, (file) =>
      file.write([recent.subarray(writtenRecentBytes)], position),
    );
    this.writtenRecentBytes = recent.length;
  }

  /** Makes the prefix durable and lets go of its memory. */
  async settle(prefix: IndexPrefix): Promise<void> {
    const settlingBytes = this.bytesIn(prefix) - this.bytesIn(this.settled);
    if (settlingBytes === 0) return;
    await this.writeRecent();
    await this.disk.withFile(this.path, (file) => file.sync());
    this.memory =
      settlingBytes === this.recentBytes ? NO_BYTES : ownCopy(this.recent.subarray(settlingBytes));
    this.recentBytes -= settlingBytes;
    this.writtenRecentBytes -= settlingBytes;
    this.settled = prefix;
  }
}
