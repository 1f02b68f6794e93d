// A delete horizon takes the place of a batch's base timestamp, so every record's delta has to be written anew.
// The sums are done on the two halves of 64 bits and wrap as Java's do, which keeps any timestamp exactly.
import { writeInt64 } from '../int64.ts';
import { BASE_TIMESTAMP_AT, BATCH_HEADER_BYTES, readBatchHeader } from './batch-header.ts';
import { RecordCursor } from './record-cursor.ts';

/** A delta may go from 1 byte to 10, and the record's length take one more for that. */
const MAX_GROWTH_BYTES = 10;

/** A zigzag varint of up to 64 bits, held decoded. */
class Varlong {
  private high = 0;
  private low = 0;

  /** Gives the position after it. */
  read(bytes: Buffer, position: number): number {
    let high = 0;
    let low = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = bytes[position++] ?? 0;
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) high |= shift === 28 ? bits >>> 4 : bits << (shift - 32);
    }
    const sign = -(low & 1);
    this.low = ((low >>> 1) | (high << 31)) ^ sign;
    this.high = (high >>> 1) ^ sign;
    return position;
  }

  /** To a count that fits in 31 bits. */
  set(count: number): void {
    this.high = 0;
    this.low = count;
  }

  add(high: number, low: number): void {
    const sum = (this.low >>> 0) + (low >>> 0);
    this.low = sum | 0;
    this.high = (this.high + high + (sum >= 2 ** 32 ? 1 : 0)) | 0;
  }

  /** Gives the position after it. */
  write(bytes: Buffer, position: number): number {
    const sign = this.high >> 31;
    let high = ((this.high << 1) | (this.low >>> 31)) ^ sign;
    let low = (this.low << 1) ^ sign;
    while (high !== 0 || low >>> 7 !== 0) {
      bytes[position++] = (low & 0x7f) | 0x80;
      low = (low >>> 7) | (high << 25);
      high >>>= 7;
    }
    bytes[position++] = low;
    return position;
  }
}

/** A copy of an uncompressed batch with another base timestamp. Its length and CRC are left to the caller. */
export function rebaseTimestamps(batch: Buffer, baseTimestamp: number): Buffer {
  const { recordCount } = readBatchHeader(batch);
  const shift = batch.readBigInt64BE(BASE_TIMESTAMP_AT) - BigInt(baseTimestamp);
  const shiftHigh = Number(BigInt.asIntN(32, shift >> 32n));
  const shiftLow = Number(BigInt.asIntN(32, shift));

  // Each record moves down from a copy that lies beyond all that the records before it can grow by.
  const copyAt = MAX_GROWTH_BYTES * recordCount;
  const rebased = Buffer.allocUnsafe(copyAt + batch.length);
  rebased.set(batch, copyAt);
  rebased.copyWithin(0, copyAt, copyAt + BATCH_HEADER_BYTES);
  writeInt64(rebased, baseTimestamp, BASE_TIMESTAMP_AT);

  const records = new RecordCursor(batch.subarray(BATCH_HEADER_BYTES), recordCount);
  const { bytes } = records;
  const recordsAt = copyAt + BATCH_HEADER_BYTES;
  const [length, delta] = [new Varlong(), new Varlong()];
  const trial = Buffer.alloc(MAX_GROWTH_BYTES);
  let position = BATCH_HEADER_BYTES;
  while (records.next()) {
    const attributesAt = length.read(bytes, records.start);
    const restAt = delta.read(bytes, attributesAt + 1);
    const restBytes = records.end - restAt;
    delta.add(shiftHigh, shiftLow);
    length.set(1 + delta.write(trial, 0) + restBytes);
    position = length.write(rebased, position);
    rebased[position++] = bytes[attributesAt] ?? 0;
    position = delta.write(rebased, position);
    rebased.copyWithin(position, recordsAt + restAt, recordsAt + records.end);
    position += restBytes;
  }
  return rebased.subarray(0, position);
}
