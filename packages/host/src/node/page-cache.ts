// Which reads can skip the thread pool, whose trip costs more than copying 256 KiB. No portable call says whether
// bytes are in the page cache, so this goes by what was written lately. A wrong guess costs one wait for the disk.

const MAX_AGE_MS = 30_000;
/** More would keep the event loop from its other work. */
const MAX_BYTES_PER_TURN = 16 * 1024 * 1024;

interface Mark {
  readonly position: number;
  readonly timeMs: number;
  /** What the node had written in all by then. */
  readonly writtenBytes: number;
}

/** What the files of one node share. */
export class PageCache {
  writtenBytes = 0;
  private turnBytes = 0;

  /** Bytes are taken for evicted once `capacityBytes` more have been written. */
  constructor(private readonly capacityBytes: number) {}

  /** From 0, for what has just been written, to 1 and over for what may be gone. */
  ageOf({ timeMs, writtenBytes }: Mark): number {
    return Math.max(
      (performance.now() - timeMs) / MAX_AGE_MS,
      (this.writtenBytes - writtenBytes) / this.capacityBytes,
    );
  }

  takeFromTurn(sizeBytes: number): boolean {
    if (this.turnBytes + sizeBytes > MAX_BYTES_PER_TURN) return false;
    if (this.turnBytes === 0) setImmediate(() => (this.turnBytes = 0));
    this.turnBytes += sizeBytes;
    return true;
  }
}

/** The latest run of appends to one file. Everything from a mark to the run's end is younger than that mark. */
export class RecentAppends {
  private older: Mark | undefined;
  private newer: Mark | undefined;
  private endPosition = -1;

  constructor(private readonly cache: PageCache) {}

  add(position: number, sizeBytes: number): void {
    const { cache } = this;
    if (position !== this.endPosition) this.newer = undefined;
    if (this.newer === undefined || cache.ageOf(this.newer) > 0.5) {
      this.older = this.newer;
      this.newer = { position, timeMs: performance.now(), writtenBytes: cache.writtenBytes };
    }
    this.endPosition = position + sizeBytes;
    cache.writtenBytes += sizeBytes;
  }

  mayReadInline(position: number, sizeBytes: number): boolean {
    const mark = this.newer !== undefined && position >= this.newer.position ? this.newer : this.older;
    return (
      mark !== undefined &&
      position >= mark.position &&
      position + sizeBytes <= this.endPosition &&
      this.cache.ageOf(mark) < 1 &&
      this.cache.takeFromTurn(sizeBytes)
    );
  }
}
