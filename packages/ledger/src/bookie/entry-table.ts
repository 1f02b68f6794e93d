import { bisect } from '@lograft/storage';
import type { Copy } from './record.ts';

/** entryId (8) | position (8) | size (4). The first two are doubles, which are read with no arithmetic. */
export const ROW_BYTES = 20;
const POSITION_AT = 8;
const SIZE_AT = 16;

/** Where the copies of one ledger's entries are in one file, as bytes and in order of id. An entry may have several. */
export class EntryTable {
  private usedBytes: number;
  private isSorted = true;

  /** Never changes the rows that it is given. */
  constructor(private rows: Buffer = Buffer.alloc(0)) {
    this.usedBytes = rows.length;
  }

  get rowCount(): number {
    return this.usedBytes / ROW_BYTES;
  }

  get bytes(): Buffer {
    this.sort();
    return this.rows.subarray(0, this.usedBytes);
  }

  get firstEntry(): number {
    this.sort();
    return this.idAt(0);
  }

  get lastEntry(): number {
    this.sort();
    return this.idAt(this.rowCount - 1);
  }

  get recordBytes(): number {
    let sum = 0;
    for (let at = SIZE_AT; at < this.usedBytes; at += ROW_BYTES) sum += this.rows.readUInt32LE(at);
    return sum;
  }

  add({ entryId, position, sizeBytes }: Copy): void {
    const at = this.usedBytes;
    if (at === this.rows.length) this.rows = Buffer.concat([this.rows], 2 * at + ROW_BYTES);
    if (at > 0 && entryId < this.idAt(this.rowCount - 1)) this.isSorted = false;
    this.rows.writeDoubleLE(entryId, at);
    this.rows.writeDoubleLE(position, at + POSITION_AT);
    this.rows.writeUInt32LE(sizeBytes, at + SIZE_AT);
    this.usedBytes += ROW_BYTES;
  }

  /** `toEntry` is exclusive. */
  *copies(fromEntry = 0, toEntry = Infinity): Generator<Copy> {
    this.sort();
    const { rowCount } = this;
    let row = bisect(rowCount, (each) => this.idAt(each) >= fromEntry);
    for (; row < rowCount && this.idAt(row) < toEntry; row += 1) {
      yield {
        entryId: this.idAt(row),
        position: this.rows.readDoubleLE(row * ROW_BYTES + POSITION_AT),
        sizeBytes: this.rows.readUInt32LE(row * ROW_BYTES + SIZE_AT),
      };
    }
  }

  private idAt(row: number): number {
    return this.rows.readDoubleLE(row * ROW_BYTES);
  }

  private sort(): void {
    if (this.isSorted) return;
    const order = Array.from({ length: this.rowCount }, (_, row) => row);
    order.sort((a, b) => this.idAt(a) - this.idAt(b));
    const sorted = Buffer.allocUnsafe(this.rows.length);
    for (const [to, from] of order.entries())
      this.rows.copy(sorted, to * ROW_BYTES, from * ROW_BYTES, (from + 1) * ROW_BYTES);
    this.rows = sorted;
    this.isSorted = true;
  }
}

export function tableFor(tables: Map<number, EntryTable>, ledgerId: number): EntryTable {
  let table = tables.get(ledgerId);
  if (table === undefined) tables.set(ledgerId, (table = new EntryTable()));
  return table;
}
