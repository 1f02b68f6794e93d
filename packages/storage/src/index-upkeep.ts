import type { Host, Timer } from '@lograft/host';
import { LRUCache } from 'lru-cache';
import type { IndexPrefix } from './index-file.ts';

const CACHE_BYTES = 32 * 1024 * 1024;
const CACHE_OVERHEAD_BYTES = 256;
const SWEEP_INTERVAL_MS = 1000;
/** Each costs six trips through the thread pool, and a checkpoint will write its entries anyway. */
const SEGMENTS_PER_SWEEP = 4;

interface Indexed {
  writeIndexes(): Promise<void>;
}

/**
 * What the indexes of a node share: a cache of the entries read back from disk, and a slow sweep that writes new
 * ones out. Nothing depends on the sweep but people who look at the files of a running broker.
 */
export class IndexUpkeep {
  readonly cache = new LRUCache<IndexPrefix, Buffer>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (bytes) => bytes.length + CACHE_OVERHEAD_BYTES,
  });
  private readonly unwritten = new Set<Indexed>();
  private timer: Timer | undefined;

  constructor(private readonly host: Pick<Host, 'clock' | 'fail'>) {}

  writeLater(segment: Indexed): void {
    this.unwritten.add(segment);
    this.timer ??= this.schedule();
  }

  forget(segment: Indexed): void {
    this.unwritten.delete(segment);
    if (this.unwritten.size > 0) return;
    this.timer?.cancel();
    this.timer = undefined;
  }

  private schedule(): Timer {
    return this.host.clock.after(SWEEP_INTERVAL_MS, () => {
      const due: Indexed[] = [];
      for (const segment of this.unwritten) if (due.push(segment) === SEGMENTS_PER_SWEEP) break;
      for (const segment of due) this.unwritten.delete(segment);
      this.timer = this.unwritten.size > 0 ? this.schedule() : undefined;
      this.write(due).catch(this.host.fail);
    });
  }

  private async write(segments: readonly Indexed[]): Promise<void> {
    for (const segment of segments) await segment.writeIndexes();
  }
}
