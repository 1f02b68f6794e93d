import { invariant } from '@lograft/host';
import { SECTOR_BYTES } from './journal-frame.ts';

const MAX_SLAB_BYTES = 1024 * 1024;
const SLABS_WHEN_FULL = 8;

/**
 * The journal's bytes from its mark on, in memory and by their positions there. An entry is copied here once, and both
 * the journal and the entry log are written from these bytes.
 */
export class WriteCache {
  private readonly slabs = new Map<number, Buffer>();
  private spares: Buffer[] = [];
  /** Whole sectors. */
  private readonly slabBytes: number;

  constructor(fullBytes: number) {
    const sectors = Math.ceil(fullBytes / SLABS_WHEN_FULL / SECTOR_BYTES);
    this.slabBytes = Math.min(MAX_SLAB_BYTES, sectors * SECTOR_BYTES);
  }

  write(bytes: Buffer, position: number): void {
    for (let done = 0; done < bytes.length;) {
      const number = Math.floor((position + done) / this.slabBytes);
      let slab = this.slabs.get(number);
      if (slab === undefined) {
        slab = this.spares.pop() ?? Buffer.allocUnsafeSlow(this.slabBytes);
        this.slabs.set(number, slab);
      }
      done += bytes.copy(slab, (position + done) % this.slabBytes, done);
    }
  }

  /** Good until `release` passes them. */
  views(start: number, end: number): Buffer[] {
    const views: Buffer[] = [];
    for (let position = start; position < end;) {
      const slab = this.slabs.get(Math.floor(position / this.slabBytes));
      invariant(slab !== undefined, 'what is read from the write cache is in it');
      const at = position % this.slabBytes;
      const view = slab.subarray(at, at + end - position);
      views.push(view);
      position += view.length;
    }
    return views;
  }

  copy(position: number, sizeBytes: number): Buffer {
    return Buffer.concat(this.views(position, position + sizeBytes), sizeBytes);
  }

  /** Keeps only as much for reuse as was needed this time, and nothing once writers have stopped. */
  release(mark: number, end: number): void {
    this.spares = [];
    for (const [number, slab] of this.slabs) {
      if (mark < end && (number + 1) * this.slabBytes > mark) continue;
      this.slabs.delete(number);
      if (mark < end) this.spares.push(slab);
    }
  }
}
