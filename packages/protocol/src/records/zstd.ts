/** Zstandard frames (RFC 8878). Only their outline is read here, to bound the output before it is made. */
import { join } from './bytes.ts';
import { zstdLibrary } from './codec-libraries.ts';
import { FrameReader, isSkippableFrame } from './frame-reader.ts';
import { InflationLimitError, undecodable } from './record-error.ts';

const MAGIC = 0xfd2fb528;
const SINGLE_SEGMENT_FLAG = 0x20;
const CHECKSUM_FLAG = 0x04;
const RUN_LENGTH_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
const MAX_BLOCK_BYTES = 128 * 1024;
/** Streaming decoders, Java's among them, refuse a larger window: such a batch would stop their consumers. */
const MAX_WINDOW_BYTES = 2 ** 27;

export function compressZstd(bytes: Buffer): Buffer {
  return zstdLibrary().compress(bytes);
}

export function inflateZstd(bytes: Buffer, maxBytes: number): Buffer {
  const reader = new FrameReader('zstd', bytes);
  const chunks: Buffer[] = [];
  let roomBytes = maxBytes;
  do {
    const start = reader.position;
    const magic = reader.littleEndian(4);
    if (isSkippableFrame(magic)) {
      reader.skip(reader.littleEndian(4));
      continue;
    }
    if (magic !== MAGIC) throw undecodable('zstd', 'a frame has the wrong magic number');
    const boundBytes = skipFrame(reader);
    const chunk = zstdLibrary().inflate(reader.since(start), Math.min(boundBytes, roomBytes));
    if (chunk === undefined) {
      if (boundBytes > roomBytes) throw new InflationLimitError(maxBytes);
      throw undecodable('zstd', 'a block is larger than the format allows');
    }
    roomBytes -= chunk.length;
    chunks.push(chunk);
  } while (!reader.isAtEnd);
  return join(chunks);
}

/** Gives the most that the frame's blocks can inflate to. Its declared size may be absent, or a lie. */
function skipFrame(reader: FrameReader): number {
  const flags = reader.littleEndian(1);
  const isSingleSegment = (flags & SINGLE_SEGMENT_FLAG) !== 0;
  if (!isSingleSegment) {
    const window = reader.littleEndian(1);
    if (2 ** (10 + (window >> 3)) * (1 + (window & 7) / 8) > MAX_WINDOW_BYTES) {
      throw undecodable('zstd', `its window is larger than ${MAX_WINDOW_BYTES} bytes`);
    }
  }
  const dictionaryIdBytes = (1 << (flags & 3)) >> 1;
  const contentSizeBytes = flags >> 6 === 0 ? Number(isSingleSegment) : 1 << (flags >> 6);
  reader.skip(dictionaryIdBytes + contentSizeBytes);

  let boundBytes = 0;
  for (let isLast = false; !isLast;) {
    const block = reader.littleEndian(3);
    const type = (block >> 1) & 3;
    const sizeBytes = block >> 3;
    if (sizeBytes > MAX_BLOCK_BYTES) throw undecodable('zstd', 'a block is larger than the format allows');
    reader.skip(type === RUN_LENGTH_BLOCK ? 1 : sizeBytes);
    boundBytes += type === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : sizeBytes;
    isLast = (block & 1) === 1;
  }
  if ((flags & CHECKSUM_FLAG) !== 0) reader.skip(4);
  return boundBytes;
}
