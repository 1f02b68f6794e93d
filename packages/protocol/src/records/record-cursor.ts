import type { RecordHeader } from './record.ts';
import { RecordError } from './record-error.ts';

/**
 * The one reader of the record format. It steps over records in place and allocates nothing until asked for
 * a key, a value or headers: every produced record passes through `next`.
 *
 *     length, attributes (one byte), timestamp delta, offset delta, key, value, header count, headers
 *
 * Numbers are zigzag varints. A key or value is a length, -1 for null, and that many bytes.
 */
export class RecordCursor {
  /** Of the current record, counting from 0. */
  index = -1;
  timestampDelta = 0;
  offsetDelta = 0;
  keyBytes = 0;
  /** Positions in `bytes`: of the current record, length included, and of the end of its key. */
  start = 0;
  end = 0;
  keyEnd = 0;

  private position = 0;
  private valueBytes = 0;
  private valueEnd = 0;

  constructor(
    readonly bytes: Buffer,
    private readonly recordCount: number,
  ) {}

  get isTombstone(): boolean {
    return this.valueBytes < 0;
  }

  /** Checks all of the next record's framing. After the last one, checks that nothing follows. */
  next(): boolean {
    this.position = this.start = this.end;
    this.index += 1;
    const isAtEnd = this.position === this.bytes.length;
    if (isAtEnd || this.index === this.recordCount) {
      if (isAtEnd && this.index === this.recordCount) return false;
      throw this.miscounted(isAtEnd);
    }
    const length = this.varint();
    if (length < 0 || length > this.bytes.length - this.position)
      throw this.malformed('an impossible length');
    this.end = this.position + length;
    this.position += 1;
    this.timestampDelta = this.varlong();
    this.offsetDelta = this.varint();
    this.keyBytes = this.skipField();
    this.keyEnd = this.position;
    this.valueBytes = this.skipField();
    this.valueEnd = this.position;
    const headerCount = this.varint();
    if (headerCount !== 0) this.skipHeaders(headerCount);
    if (this.position !== this.end) throw this.malformed('a length that its fields do not fill exactly');
    return true;
  }

  key(): Buffer | null {
    return this.field(this.keyBytes, this.keyEnd);
  }

  value(): Buffer | null {
    return this.field(this.valueBytes, this.valueEnd);
  }

  headers(maxCount = Infinity): RecordHeader[] {
    this.position = this.valueEnd;
    const headers: RecordHeader[] = [];
    for (let left = Math.min(this.varint(), maxCount); left > 0; left--) {
      const keyBytes = this.skipField();
      const key = this.bytes.toString('utf8', this.position - keyBytes, this.position);
      const valueBytes = this.skipField();
      headers.push({ key, value: this.field(valueBytes, this.position) });
    }
    return headers;
  }

  malformed(fault: string): RecordError {
    return new RecordError('INVALID_RECORD', `Record ${this.index} of the batch has ${fault}.`);
  }

  private miscounted(hasFewer: boolean): RecordError {
    const held = hasFewer ? `holds ${this.index}` : 'has bytes after them';
    return new RecordError('INVALID_RECORD', `The batch declares ${this.recordCount} records but ${held}.`);
  }

  private field(sizeBytes: number, end: number): Buffer | null {
    return sizeBytes < 0 ? null : this.bytes.subarray(end - sizeBytes, end);
  }

  private skipHeaders(count: number): void {
    if (count < 0) throw this.malformed('a negative number of headers');
    for (let left = count; left > 0; left--) {
      if (this.skipField() < 0) throw this.malformed('a header with a null key');
      this.skipField();
    }
  }

  /** Fails once the position has passed the record's end, which is what bounds the loop over headers. */
  private skipField(): number {
    const sizeBytes = this.varint();
    const skipped = sizeBytes === -1 ? 0 : sizeBytes;
    if (skipped < 0 || skipped > this.end - this.position)
      throw this.malformed('a field that does not fit in it');
    this.position += skipped;
    return sizeBytes;
  }

  /** Past the end there are zeros, which end any varint. The callers then find the position out of range. */
  private byte(): number {
    return this.bytes[this.position++] ?? 0;
  }

  private varint(): number {
    let byte = this.byte();
    let zigzag = byte & 0x7f;
    for (let shift = 7; byte >= 0x80; shift += 7) {
      if (shift > 28) throw this.malformed('a varint of more than 5 bytes');
      byte = this.byte();
      zigzag |= (byte & 0x7f) << shift;
    }
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** Exact up to 2^53, since the sign is set aside first. */
  private varlong(): number {
    let byte = this.byte();
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let weight = 64; byte >= 0x80; weight *= 128) {
      if (weight > 2 ** 62) throw this.malformed('a varlong of more than 10 bytes');
      byte = this.byte();
      magnitude += (byte & 0x7f) * weight;
    }
    return isNegative ? -magnitude - 1 : magnitude;
  }
}

/** Saturates like every other 64-bit number that a client sends. */
export function clampTimestamp(timestamp: number): number {
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Number.MAX_SAFE_INTEGER, timestamp));
}
