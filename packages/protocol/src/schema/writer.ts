import { writeInt64 } from '../int64.ts';
import { ProtocolError } from './reader.ts';

const FIRST_BUFFER_BYTES = 256;
const MAX_BUFFER_BYTES = 64 * 1024;
/** Copying less than this is cheaper than one more piece in a vectored write. */
const MIN_BORROWED_BYTES = 2048;

/** Is told of each error code in a message as it is written, which spares a second walk over the message. */
export interface ErrorTally {
  countError(code: number): void;
}

/** Writes the protocol's primitives into a list of chunks. Large byte fields are referred to, not copied. */
export class Writer {
  private readonly chunks: Buffer[] = [];
  private buffer = Buffer.allocUnsafe(FIRST_BUFFER_BYTES);
  private chunkStart = 0;
  private position = 0;

  constructor(readonly errors?: ErrorTally) {}

  bool(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    this.position = this.withRoom(1).writeInt8(value, this.position);
  }

  int16(value: number): void {
    this.position = this.withRoom(2).writeInt16BE(value, this.position);
  }

  uint16(value: number): void {
    this.position = this.withRoom(2).writeUInt16BE(value, this.position);
  }

  int32(value: number): void {
    this.position = this.withRoom(4).writeInt32BE(value, this.position);
  }

  int64(value: number): void {
    writeInt64(this.withRoom(8), value, this.position);
    this.position += 8;
  }

  id64(value: bigint): void {
    this.position = this.withRoom(8).writeBigInt64BE(value, this.position);
  }

  float64(value: number): void {
    this.position = this.withRoom(8).writeDoubleBE(value, this.position);
  }

  uuid(value: string): void {
    const count = this.withRoom(16).write(value, this.position, 16, 'base64url');
    if (count !== 16 || value.length !== 22)
      throw new ProtocolError(`${JSON.stringify(value)} is not a UUID`);
    this.position += 16;
  }

  unsignedVarint(value: number): void {
    const buffer = this.withRoom(5);
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) buffer[this.position++] = (rest & 0x7f) | 0x80;
    buffer[this.position++] = rest;
  }

  /** The length of an array or of bytes, with -1 for null. */
  length(count: number, isFlexible: boolean): void {
    if (isFlexible) this.unsignedVarint(count + 1);
    else this.int32(count);
  }

  string(value: string | null, isFlexible: boolean): void {
    const sizeBytes = value === null ? -1 : Buffer.byteLength(value);
    if (sizeBytes > 0x7fff) throw new ProtocolError(`a string of ${sizeBytes} bytes is too long to send`);
    if (isFlexible) this.unsignedVarint(sizeBytes + 1);
    else this.int16(sizeBytes);
    if (value === null) return;
    this.withRoom(sizeBytes).write(value, this.position, sizeBytes);
    this.position += sizeBytes;
  }

  bytes(value: Buffer | readonly Buffer[] | null, isFlexible: boolean): void {
    if (value === null) return this.length(-1, isFlexible);
    const pieces = Buffer.isBuffer(value) ? [value] : value;
    this.length(totalBytes(pieces), isFlexible);
    for (const piece of pieces) this.raw(piece);
  }

  /** One tagged field, whose value `write` puts into a writer of its own so that its size is known. */
  tagged(tag: number, write: (writer: Writer) => void): void {
    const inner = new Writer();
    write(inner);
    const pieces = inner.finish();
    this.unsignedVarint(tag);
    this.unsignedVarint(totalBytes(pieces));
    for (const piece of pieces) this.raw(piece);
  }

  finish(): Buffer[] {
    this.endChunk();
    return this.chunks;
  }

  private raw(piece: Buffer): void {
    if (piece.length < MIN_BORROWED_BYTES) {
      this.withRoom(piece.length).set(piece, this.position);
      this.position += piece.length;
    } else {
      this.endChunk();
      this.chunks.push(piece);
    }
  }

  /** May reset `position`, so read that only afterwards. */
  private withRoom(count: number): Buffer {
    if (this.position + count > this.buffer.length) {
      this.endChunk();
      this.buffer = Buffer.allocUnsafe(Math.max(count, Math.min(MAX_BUFFER_BYTES, this.buffer.length * 4)));
      this.chunkStart = this.position = 0;
    }
    return this.buffer;
  }

  private endChunk(): void {
    if (this.position > this.chunkStart)
      this.chunks.push(this.buffer.subarray(this.chunkStart, this.position));
    this.chunkStart = this.position;
  }
}

export function totalBytes(chunks: readonly Buffer[]): number {
  let sizeBytes = 0;
  for (const chunk of chunks) sizeBytes += chunk.length;
  return sizeBytes;
}
