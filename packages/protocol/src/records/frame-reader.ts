import { undecodable } from './record-error.ts';

/** Steps through a codec's framing, refusing whatever runs past its end. */
export class FrameReader {
  position = 0;

  constructor(
    private readonly codec: string,
    private readonly bytes: Buffer,
  ) {}

  get isAtEnd(): boolean {
    return this.position === this.bytes.length;
  }

  /** Gives the position of the bytes it skipped. */
  skip(sizeBytes: number): number {
    if (sizeBytes > this.bytes.length - this.position) throw undecodable(this.codec, 'it is cut short');
    this.position += sizeBytes;
    return this.position - sizeBytes;
  }

  take(sizeBytes: number): Buffer {
    return this.since(this.skip(sizeBytes));
  }

  since(start: number): Buffer {
    return this.bytes.subarray(start, this.position);
  }

  littleEndian(sizeBytes: 1 | 2 | 3 | 4): number {
    return this.bytes.readUIntLE(this.skip(sizeBytes), sizeBytes);
  }
}

/** LZ4 and zstd share these sixteen magic numbers, for frames that hold a length and no content. */
export function isSkippableFrame(magic: number): boolean {
  return magic >>> 4 === 0x184d2a5;
}
