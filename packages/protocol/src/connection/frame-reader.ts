import type { BufferPool, Lease } from '../buffer-pool.ts';
import { ProtocolError } from '../schema/reader.ts';

export const FRAME_PREFIX_BYTES = 4;
/** Memory follows the bytes received, not the size declared: it is at most this multiple of them. */
const MAX_GROWTH = 32;
/** A shorter remainder is better read together with the frames behind it. */
const MIN_DIRECT_READ_BYTES = 16 * 1024;

/** Cuts a byte stream into length-prefixed frames. Most of a large frame is read straight into its own memory. */
export class FrameReader {
  private readonly prefix = Buffer.alloc(FRAME_PREFIX_BYTES);
  private prefixBytes = 0;
  private declaredBytes = 0;
  private frame: Lease | undefined;
  private filledBytes = 0;

  /**
   * `onFrame` gets a frame without its prefix, and becomes the holder of the lease. Up to `trustedBytes` are
   * taken on the peer's word, which saves copying a frame as it grows.
   */
  constructor(
    private readonly pool: BufferPool,
    private readonly maxFrameBytes: number,
    private readonly onFrame: (frame: Lease) => void,
    private readonly trustedBytes = 0,
  ) {}

  /** How much has come of a frame that is not yet whole. */
  get partialBytes(): number {
    return this.prefixBytes + this.filledBytes;
  }

  /** How many more bytes are sure to belong to the frame, or to its prefix, that is being read. */
  get missingBytes(): number {
    return FRAME_PREFIX_BYTES - this.prefixBytes || this.declaredBytes - this.filledBytes;
  }

  nextBuffer(): Buffer | undefined {
    if (this.frame === undefined || this.frame.bytes.length - this.filledBytes < MIN_DIRECT_READ_BYTES) {
      return undefined;
    }
    return this.frame.bytes.subarray(this.filledBytes);
  }

  /** Throws a ProtocolError at an impossible length, after which the stream is beyond use. */
  onBytes(bytes: Buffer): void {
    if (this.frame?.bytes.buffer === bytes.buffer && this.isNextInFrame(this.frame, bytes)) {
      this.advance(this.frame, bytes.length);
      return;
    }
    let position = 0;
    while (position < bytes.length) {
      if (this.prefixBytes < FRAME_PREFIX_BYTES) {
        this.prefix[this.prefixBytes++] = bytes[position++] as number;
        if (this.prefixBytes === FRAME_PREFIX_BYTES) this.declaredBytes = this.vetLength();
        continue;
      }
      const count = Math.min(bytes.length - position, this.declaredBytes - this.filledBytes);
      const frame = this.withRoom(this.filledBytes + count);
      position += bytes.copy(frame.bytes, this.filledBytes, position, position + count);
      this.advance(frame, count);
    }
  }

  private isNextInFrame(frame: Lease, bytes: Buffer): boolean {
    return (
      this.filledBytes < frame.bytes.length && bytes.byteOffset === frame.bytes.byteOffset + this.filledBytes
    );
  }

  private advance(frame: Lease, count: number): void {
    this.filledBytes += count;
    if (this.filledBytes < this.declaredBytes) return;
    this.frame = undefined;
    this.prefixBytes = this.filledBytes = 0;
    this.onFrame(frame);
  }

  private withRoom(neededBytes: number): Lease {
    if (this.frame !== undefined && this.frame.bytes.length >= neededBytes) return this.frame;
    const allowedBytes = Math.max(this.trustedBytes, neededBytes * MAX_GROWTH);
    const grown = this.pool.lease(Math.min(this.declaredBytes, allowedBytes));
    this.frame?.bytes.copy(grown.bytes, 0, 0, this.filledBytes);
    this.frame?.release();
    return (this.frame = grown);
  }

  private vetLength(): number {
    const length = this.prefix.readInt32BE(0);
    if (length > 0 && length <= this.maxFrameBytes) return length;
    const text = this.prefix.toString('latin1');
    if (/^(GET |PUT |POST|HEAD|DELE|OPTI|PATC|CONN|TRAC|PRI |HTTP)/.test(text)) {
      throw new ProtocolError('the peer speaks HTTP, not the Kafka protocol');
    }
    if (text.startsWith('\x16\x03') || text.startsWith('\x15\x03')) {
      throw new ProtocolError('the peer speaks TLS, but this connection is plaintext');
    }
    const fault =
      length < 0 ? 'is negative' : length === 0 ? 'is empty' : `is over the limit of ${this.maxFrameBytes}`;
    throw new ProtocolError(`a frame's length, ${length} bytes, ${fault}`);
  }
}
