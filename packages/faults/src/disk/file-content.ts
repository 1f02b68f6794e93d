import type { SeededRandom } from '../seeded-random.ts';
import type { PowerLoss } from './power-loss.ts';

const SECTOR_BYTES = 512;

/** Growable bytes, in which whatever was never written reads as zero. */
class Extent {
  size = 0;
  #memory = Buffer.alloc(0);

  get bytes(): Buffer {
    return this.#memory.subarray(0, this.size);
  }

  resize(size: number): void {
    if (size < this.size) this.#memory.fill(0, size, this.size);
    if (size > this.#memory.length) {
      const grown = Buffer.alloc(Math.max(size, 2 * this.#memory.length));
      this.bytes.copy(grown);
      this.#memory = grown;
    }
    this.size = size;
  }

  apply(change: Change): void {
    if (change.kind === 'truncate') return this.resize(change.size);
    this.resize(Math.max(this.size, change.position + change.bytes.length));
    change.bytes.copy(this.#memory, change.position);
  }
}

interface Write {
  readonly kind: 'write';
  readonly position: number;
  readonly bytes: Buffer;
}

type Change = Write | { readonly kind: 'truncate'; readonly size: number };

/** One file: what a reader sees, what the medium holds, and the changes that lie between the two. */
export class FileContent {
  readonly #visible = new Extent();
  readonly #durable = new Extent();
  #unsynced: Change[] = [];
  #changeCount = 0;
  /** The inverted bits, by position, until they are overwritten or cut off. */
  readonly #flips = new Map<number, number>();

  get size(): number {
    return this.#visible.size;
  }

  /** A view, good until the next change. */
  get bytes(): Buffer {
    return this.#visible.bytes;
  }

  /** What would be left if all that is not synced were lost. A view, like `bytes`. */
  get durableBytes(): Buffer {
    return this.#durable.bytes;
  }

  get isDamaged(): boolean {
    return this.#flips.size > 0;
  }

  /** What `bytes` would be, had no bit been flipped. */
  get undamagedBytes(): Buffer {
    if (!this.isDamaged) return this.bytes;
    const bytes = Buffer.from(this.bytes);
    for (const [position, mask] of this.#flips) invert(bytes, position, mask);
    return bytes;
  }

  /** Marks the changes made so far, which are all that a sync begun now need cover. */
  get mark(): number {
    return this.#changeCount;
  }

  /** Takes `bytes` for its own. */
  write(bytes: Buffer, position: number): void {
    if (bytes.length > 0) this.#change({ kind: 'write', position, bytes });
  }

  truncate(size: number): void {
    this.#change({ kind: 'truncate', size });
  }

  sync(mark: number): void {
    for (const change of this.#takeUnsynced(mark)) this.#durable.apply(change);
  }

  /** As on Linux, the pages count as clean: they can still be read, but no later sync will store them. */
  failSync(mark: number): void {
    this.#takeUnsynced(mark);
  }

  /** Damages the medium and the cache alike, and leaves unsynced changes unsynced. */
  flip(position: number, mask: number): void {
    this.#flips.set(position, (this.#flips.get(position) ?? 0) ^ mask);
    invert(this.#visible.bytes, position, mask);
    invert(this.#durable.bytes, position, mask);
    for (const change of this.#unsynced) {
      if (change.kind === 'write') invert(change.bytes, position - change.position, mask);
    }
  }

  losePower(loss: PowerLoss, random: SeededRandom): void {
    if (loss === 'seeded') {
      const survivors = random.oneIn(3) ? scattered(this.#unsynced, random) : prefix(this.#unsynced, random);
      for (const change of survivors) this.#durable.apply(change);
    }
    this.#unsynced = [];
    this.#visible.resize(0);
    this.#visible.apply({ kind: 'write', position: 0, bytes: this.#durable.bytes });
    this.#forgetFlips(this.size, Infinity);
  }

  #change(change: Change): void {
    // Writing back what was read mends nothing.
    const isRewrite =
      this.isDamaged &&
      change.kind === 'write' &&
      change.bytes.equals(this.bytes.subarray(change.position, change.position + change.bytes.length));
    this.#visible.apply(change);
    this.#unsynced.push(change);
    this.#changeCount++;
    if (change.kind === 'truncate') this.#forgetFlips(change.size, Infinity);
    else if (!isRewrite) this.#forgetFlips(change.position, change.position + change.bytes.length);
  }

  #forgetFlips(start: number, end: number): void {
    if (!this.isDamaged) return;
    for (const position of this.#flips.keys()) {
      if (position >= start && position < end) this.#flips.delete(position);
    }
  }

  #takeUnsynced(mark: number): Change[] {
    return this.#unsynced.splice(0, this.#unsynced.length - (this.#changeCount - mark));
  }
}

function invert(bytes: Buffer, position: number, mask: number): void {
  const byte = bytes[position];
  if (byte !== undefined) bytes[position] = byte ^ mask;
}

/** Write-back went in order and stopped anywhere, perhaps within a write. */
function prefix(changes: readonly Change[], random: SeededRandom): Change[] {
  const survivors = changes.slice(0, random.below(changes.length + 1));
  const next = changes[survivors.length];
  if (next?.kind === 'write' && random.oneIn(2)) {
    survivors.push({ ...next, bytes: next.bytes.subarray(0, random.below(next.bytes.length)) });
  }
  return survivors;
}

/** Write-back went in any order, which leaves holes of zeros or of older bytes. */
function scattered(changes: readonly Change[], random: SeededRandom): Change[] {
  return changes
    .flatMap((change): Change[] => (change.kind === 'write' ? sectors(change) : [change]))
    .filter(() => !random.oneIn(3));
}

function sectors({ position, bytes }: Write): Write[] {
  const pieces: Write[] = [];
  for (let start = 0; start < bytes.length;) {
    const end = start + SECTOR_BYTES - ((position + start) % SECTOR_BYTES);
    pieces.push({ kind: 'write', position: position + start, bytes: bytes.subarray(start, end) });
    start = end;
  }
  return pieces;
}
