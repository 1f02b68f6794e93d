// The newest batches of every log, kept in memory for followers and caught-up consumers under one budget.
// The cache holds each chunk's lease once, and so does every read that has a view of it.
import type { BatchHeader, BufferPool, Lease } from '@lograft/protocol';
import type { LogSlice, ReadRange } from './types.ts';

const MAX_CHUNK_BYTES = 256 * 1024;
/** The pool has nothing smaller. */
const MIN_OWN_CHUNK_BYTES = 4 * 1024;
/** A log's own chunk is at most this part of what it has in the cache, which bounds the room that it may leave unused. */
const OWN_CHUNK_SHARE = 1 / 8;
/** Rough heap costs. They count against the budget, or tiny batches would take several times it. */
const SLICE_OVERHEAD_BYTES = 256;
const BATCH_OVERHEAD_BYTES = 24;

export const NO_CHUNKS: LogSlice = { chunks: [], sizeBytes: 0, endOffset: -1, release: () => {} };

interface Chunk {
  readonly lease: Lease;
  readonly isShared: boolean;
  readonly slices: Slice[];
  usedBytes: number;
  chargedBytes: number;
}

/** Consecutive batches of one log that lie in one chunk, perhaps with other logs' between them. */
interface Slice {
  readonly tail: Tail;
  readonly chunk: Chunk;
  readonly startOffset: number;
  sizeBytes: number;
  /** Three numbers a batch, to spare an object each: its end offset, and its start and end in the chunk. */
  readonly batches: number[];
}

export class TailCache {
  private readonly chunkBytes: number;
  /** Oldest first. */
  private readonly chunks: Chunk[] = [];
  private shared: Chunk | undefined;
  private chargedBytes = 0;

  constructor(
    private readonly pool: BufferPool,
    private readonly budgetBytes: number,
  ) {
    this.chunkBytes = Math.min(MAX_CHUNK_BYTES, Math.floor(budgetBytes / 4));
  }

  /**
   * A chunk with room for a batch of a log that has `cachedBytes` here. A large batch gets its own, so that little of
   * a shared one goes unused. So does a busy log, so that a read of many batches is a few pieces, not one for each.
   */
  chunkFor(sizeBytes: number, cachedBytes: number): Chunk | undefined {
    if (sizeBytes > this.budgetBytes / 2) return undefined;
    if (sizeBytes > this.chunkBytes / 4) return this.allocate(sizeBytes, false);
    const ownBytes = Math.min(this.chunkBytes, 2 ** Math.floor(Math.log2(cachedBytes * OWN_CHUNK_SHARE)));
    if (ownBytes >= Math.max(MIN_OWN_CHUNK_BYTES, 8 * sizeBytes)) return this.allocate(ownBytes, false);
    if (this.shared === undefined || !hasRoom(this.shared, sizeBytes))
      this.shared = this.allocate(this.chunkBytes, true);
    return this.shared;
  }

  charge(chunk: Chunk, sizeBytes: number): void {
    chunk.chargedBytes += sizeBytes;
    this.chargedBytes += sizeBytes;
    this.shrinkTo(this.budgetBytes);
  }

  clear(): void {
    this.shrinkTo(0);
  }

  private allocate(sizeBytes: number, isShared: boolean): Chunk {
    // Evicting first lets the pool hand the same memory back.
    this.shrinkTo(this.budgetBytes - sizeBytes);
    const lease = this.pool.lease(sizeBytes);
    const chunk = { lease, isShared, slices: [], usedBytes: 0, chargedBytes: sizeBytes };
    this.chunks.push(chunk);
    this.chargedBytes += sizeBytes;
    return chunk;
  }

  private shrinkTo(sizeBytes: number): void {
    while (this.chargedBytes > sizeBytes) {
      const oldest = this.chunks.shift();
      if (oldest === undefined) return;
      if (oldest === this.shared) this.shared = undefined;
      for (const slice of oldest.slices) slice.tail.dropThrough(slice);
      this.chargedBytes -= oldest.chargedBytes;
      oldest.lease.release();
    }
  }
}

function hasRoom({ lease, usedBytes }: Chunk, sizeBytes: number): boolean {
  return usedBytes + sizeBytes <= lease.bytes.length;
}

/** One log's part of the cache: its batches from some offset to its end, with none missing. */
export class Tail {
  private readonly slices: Slice[] = [];
  private sizeBytes = 0;

  constructor(private readonly cache: TailCache) {}

  /** Copies a batch that was appended when the log ended at `startOffset`. */
  add(batch: Buffer, header: BatchHeader, startOffset: number): void {
    const last = this.slices.at(-1)?.chunk;
    const chunk =
      last?.isShared === false && hasRoom(last, batch.length)
        ? last
        : this.cache.chunkFor(batch.length, this.sizeBytes);
    if (chunk === undefined) return this.clear();
    let overheadBytes = BATCH_OVERHEAD_BYTES;
    let slice = this.slices.at(-1);
    if (slice?.chunk !== chunk) {
      slice = { tail: this, chunk, startOffset, sizeBytes: 0, batches: [] };
      this.slices.push(slice);
      chunk.slices.push(slice);
      overheadBytes += SLICE_OVERHEAD_BYTES;
    }
    const start = chunk.usedBytes;
    chunk.lease.bytes.set(batch, start);
    chunk.usedBytes += batch.length;
    slice.sizeBytes += batch.length;
    this.sizeBytes += batch.length;
    slice.batches.push(header.lastOffset + 1, start, chunk.usedBytes);
    this.cache.charge(chunk, overheadBytes);
  }

  clear(): void {
    if (this.slices.length > 0) this.drop(this.slices.length);
  }

  /** Keeps no batch that starts below the offset. */
  dropBelow(offset: number): void {
    this.drop(this.slices.findLastIndex(({ startOffset }) => startOffset < offset) + 1);
  }

  dropThrough(slice: Slice): void {
    this.drop(this.slices.indexOf(slice) + 1);
  }

  /** Undefined if the cache does not reach back to the offset. */
  read(range: ReadRange): LogSlice | undefined {
    let index = this.slices.length - 1;
    while (index >= 0 && (this.slices[index]?.startOffset ?? 0) > range.offset) index -= 1;
    if (index < 0) return undefined;
    const read = new CachedRead();
    let slice = this.slices[index];
    while (slice !== undefined && read.take(slice, range)) slice = this.slices[++index];
    return read;
  }

  private drop(count: number): void {
    for (const { sizeBytes } of this.slices.splice(0, count)) this.sizeBytes -= sizeBytes;
  }
}

class CachedRead implements LogSlice {
  readonly chunks: Buffer[] = [];
  sizeBytes = 0;
  endOffset = -1;
  private readonly leases: Lease[] = [];

  /** Adds the batches that the range asks for. True if it may ask for more. */
  take({ chunk, batches }: Slice, { offset, limitOffset, maxBytes, atLeastOne }: ReadRange): boolean {
    let runStart = 0;
    let runEnd = 0;
    let at = firstEndingAbove(batches, offset);
    for (; at < batches.length; at += 3) {
      const start = batches[at + 1] ?? 0;
      const end = batches[at + 2] ?? 0;
      const fits = this.sizeBytes + end - start <= maxBytes || (atLeastOne && this.sizeBytes === 0);
      if (!fits || (batches[at] ?? 0) > limitOffset) break;
      if (start !== runEnd) {
        this.addView(chunk.lease, runStart, runEnd);
        runStart = start;
      }
      runEnd = end;
      this.sizeBytes += end - start;
      this.endOffset = batches[at] ?? 0;
    }
    this.addView(chunk.lease, runStart, runEnd);
    return at === batches.length;
  }

  release(): void {
    for (const lease of this.leases) lease.release();
  }

  private addView(lease: Lease, start: number, end: number): void {
    if (start === end) return;
    this.chunks.push(lease.bytes.subarray(start, end));
    if (this.leases.at(-1) !== lease) this.leases.push(lease.retain());
  }
}

/** Spelt out, because the general search would cost every cached read a closure. */
function firstEndingAbove(batches: readonly number[], offset: number): number {
  let low = 0;
  let high = batches.length / 3;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if ((batches[3 * middle] ?? 0) > offset) high = middle;
    else low = middle + 1;
  }
  return 3 * low;
}
