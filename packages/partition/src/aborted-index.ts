import { ProtocolError, readInt64, writeInt64 } from '@lograft/protocol';
import { type AbortedTransaction, bisect } from '@lograft/storage';

const FIRST_OFFSET_AT = 8;
const MARKER_OFFSET_AT = 16;
/** No transaction that is aborted later began below this offset, so a search can stop here. */
const LATER_OFFSET_AT = 24;
const ENTRY_BYTES = 32;

/** A partition's aborted transactions, in the order of their markers. They can be many, so they are kept packed. */
export class AbortedIndex {
  /** The entries, and then room for more. */
  private memory: Buffer;
  private count: number;

  constructor(entries: Buffer = Buffer.alloc(0)) {
    if (entries.length % ENTRY_BYTES !== 0)
      throw new ProtocolError('the index of aborted transactions is cut short');
    this.memory = Buffer.from(entries);
    this.count = entries.length / ENTRY_BYTES;
  }

  /** `laterOffset` is where the oldest transaction that is still open began, or with none where the marker ends. */
  add({ producerId, firstOffset, markerOffset }: AbortedTransaction, laterOffset: number): void {
    const position = this.count * ENTRY_BYTES;
    if (position === this.memory.length)
      this.memory = Buffer.concat([this.memory], 2 * position + ENTRY_BYTES);
    this.memory.writeBigInt64BE(producerId, position);
    writeInt64(this.memory, firstOffset, position + FIRST_OFFSET_AT);
    writeInt64(this.memory, markerOffset, position + MARKER_OFFSET_AT);
    writeInt64(this.memory, laterOffset, position + LATER_OFFSET_AT);
    this.count += 1;
  }

  /** Those that begin below `endOffset` and have their marker at or above `offset`. Each producer's ascend. */
  overlapping(offset: number, endOffset: number): AbortedTransaction[] {
    const found: AbortedTransaction[] = [];
    for (let index = this.countBelow(offset); index < this.count; index++) {
      const firstOffset = this.field(index, FIRST_OFFSET_AT);
      if (firstOffset < endOffset) {
        const producerId = this.memory.readBigInt64BE(index * ENTRY_BYTES);
        found.push({ producerId, firstOffset, markerOffset: this.field(index, MARKER_OFFSET_AT) });
      }
      if (this.field(index, LATER_OFFSET_AT) >= endOffset) break;
    }
    return found;
  }

  /** Those whose markers are below the offset, as the constructor takes them. Lent until the next change. */
  entriesBelow(offset: number): Buffer {
    return this.memory.subarray(0, this.countBelow(offset) * ENTRY_BYTES);
  }

  /** Says whether any had its marker below the offset. */
  forgetBelow(offset: number): boolean {
    if (this.count === 0 || this.field(0, MARKER_OFFSET_AT) >= offset) return false;
    const forgottenCount = this.countBelow(offset);
    this.memory = Buffer.from(this.memory.subarray(forgottenCount * ENTRY_BYTES, this.count * ENTRY_BYTES));
    this.count -= forgottenCount;
    return true;
  }

  private countBelow(offset: number): number {
    return bisect(this.count, (index) => this.field(index, MARKER_OFFSET_AT) >= offset);
  }

  private field(index: number, at: number): number {
    return readInt64(this.memory, index * ENTRY_BYTES + at);
  }
}
