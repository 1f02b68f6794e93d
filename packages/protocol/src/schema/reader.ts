import { readInt64 } from '../int64.ts';

/** Bytes that break the protocol, or a value that it cannot carry. It costs one connection, never the node. */
export class ProtocolError extends Error {
  override readonly name = 'ProtocolError';
}

/** Reads the protocol's primitives, and never trusts a length further than the bytes that are there. */
export class Reader {
  private elementCount = 0;

  constructor(
    private readonly source: Buffer,
    private position = 0,
    private readonly maxElements = Infinity,
  ) {}

  get remainingBytes(): number {
    return this.source.length - this.position;
  }

  bool(): boolean {
    return this.int8() !== 0;
  }

  int8(): number {
    return this.source.readInt8(this.take(1));
  }

  int16(): number {
    return this.source.readInt16BE(this.take(2));
  }

  uint16(): number {
    return this.source.readUInt16BE(this.take(2));
  }

  int32(): number {
    return this.source.readInt32BE(this.take(4));
  }

  int64(): number {
    return readInt64(this.source, this.take(8));
  }

  id64(): bigint {
    return this.source.readBigInt64BE(this.take(8));
  }

  float64(): number {
    return this.source.readDoubleBE(this.take(8));
  }

  uuid(): string {
    return this.source.toString('base64url', this.take(16), this.position);
  }

  unsignedVarint(): number {
    let value = 0;
    for (let shift = 0; shift <= 28; shift += 7) {
      const byte = this.int8();
      value |= (byte & 0x7f) << shift;
      if (byte >= 0) return value >>> 0;
    }
    throw new ProtocolError('a varint runs past five bytes');
  }

  string(sizeBytes: number): string {
    if (sizeBytes > 0x7fff) throw new ProtocolError(`a string declares ${sizeBytes} bytes`);
    const text = this.source.toString('utf8', this.take(sizeBytes), this.position);
    // A byte that is not UTF-8 becomes a character of three, and whatever was read must be fit to write.
    if (sizeBytes * 3 > 0x7fff && Buffer.byteLength(text) > 0x7fff)
      throw new ProtocolError(`a string of ${sizeBytes} bytes is not UTF-8`);
    return text;
  }

  bytes(sizeBytes: number): Buffer {
    return this.source.subarray(this.take(sizeBytes), this.position);
  }

  /** Vets the declared length of an array, each of whose elements takes at least a byte. */
  elements(count: number): number {
    if (count < 0 || count > this.remainingBytes) {
      throw new ProtocolError(`an array declares ${count} elements, with ${this.remainingBytes} bytes left`);
    }
    this.elementCount += count;
    if (this.elementCount > this.maxElements) {
      throw new ProtocolError(`the message has more than ${this.maxElements} array elements`);
    }
    return count;
  }

  /** Passes over a set of tagged fields of which none is known. */
  skipTags(): void {
    for (let count = this.elements(this.unsignedVarint()); count > 0; count--) {
      this.unsignedVarint();
      this.take(this.unsignedVarint());
    }
  }

  /** Steps over `count` bytes, and gives the position of the first. */
  take(count: number): number {
    if (count < 0 || count > this.remainingBytes) {
      throw new ProtocolError(`a field needs ${count} bytes, with ${this.remainingBytes} left`);
    }
    this.position += count;
    return this.position - count;
  }
}
