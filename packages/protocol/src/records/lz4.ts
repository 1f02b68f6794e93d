/** The LZ4 frame format. Frames are taken apart here because the library bounds only a single block. */
import { messageOf } from '@lograft/host';
import { join } from './bytes.ts';
import { lz4Library } from './codec-libraries.ts';
import { discard } from './discard.ts';
import { FrameReader, isSkippableFrame } from './frame-reader.ts';
import { InflationLimitError, undecodable } from './record-error.ts';
import { xxhash32 } from './xxhash32.ts';

const MAGIC = 0x184d2204;
/** Version 1, with the reserved bit clear and no dictionary. */
const FIXED_FLAGS_MASK = 0xc3;
const FIXED_FLAGS = 0x40;
const INDEPENDENT_BLOCKS_FLAG = 0x20;
const BLOCK_CHECKSUM_FLAG = 0x10;
const CONTENT_SIZE_FLAG = 0x08;
const CONTENT_CHECKSUM_FLAG = 0x04;
const STORED_BLOCK_BIT = 2 ** 31;
/** How far back a linked block may refer. */
const WINDOW_BYTES = 64 * 1024;
const MAX_EXPANSION = 255;
/** The library clears all the room that it is given, so a block gets this many times more only as it needs it. */
const ROOM_GROWTH = 8;
/** Each try that fails throws, which must not be had for a few bytes. */
const MIN_ROOM_BYTES = 4096;

interface Frame {
  readonly flags: number;
  readonly maxBlockBytes: number;
  readonly contentBytes: number | undefined;
}

export function compressLz4(bytes: Buffer): Buffer {
  return lz4Library().compressFrameSync(bytes);
}

/**
 * Java reads one frame of independent blocks and nothing else. With `portableOnly` the rest of the format is
 * refused, so that no stored batch can stop a Java consumer. Memory may pass `maxBytes` by one block, of 4 MiB.
 */
export function inflateLz4(bytes: Buffer, maxBytes: number, portableOnly: boolean): Buffer {
  const reader = new FrameReader('lz4', bytes);
  const contents: Buffer[] = [];
  let roomBytes = maxBytes;
  do {
    if (portableOnly && reader.position > 0) throw undecodable('lz4', 'bytes follow its frame');
    const magic = reader.littleEndian(4);
    if (isSkippableFrame(magic)) {
      reader.skip(reader.littleEndian(4));
      continue;
    }
    if (magic !== MAGIC) throw undecodable('lz4', 'a frame has the wrong magic number');
    const frame = readDescriptor(reader);
    if (portableOnly && (frame.flags & INDEPENDENT_BLOCKS_FLAG) === 0) {
      throw undecodable('lz4', 'its blocks are linked, and Kafka requires independent ones');
    }
    const content = readContent(reader, frame, roomBytes);
    if (content === undefined) throw new InflationLimitError(maxBytes);
    roomBytes -= content.length;
    contents.push(content);
  } while (!reader.isAtEnd);
  return join(contents);
}

function readDescriptor(reader: FrameReader): Frame {
  const start = reader.position;
  const flags = reader.littleEndian(1);
  const sizeCode = reader.littleEndian(1);
  if ((flags & FIXED_FLAGS_MASK) !== FIXED_FLAGS || (sizeCode & 0xcf) !== 0x40) {
    throw undecodable('lz4', 'a frame has flags that are not supported');
  }
  const contentBytes =
    (flags & CONTENT_SIZE_FLAG) === 0 ? undefined : Number(reader.take(8).readBigUInt64LE());
  if (((xxhash32(reader.since(start)) >> 8) & 0xff) !== reader.littleEndian(1)) {
    throw undecodable('lz4', "a frame's header checksum is wrong");
  }
  return { flags, maxBlockBytes: 1 << (8 + 2 * (sizeCode >> 4)), contentBytes };
}

/** Undefined once the content passes `roomBytes`. */
function readContent(reader: FrameReader, frame: Frame, roomBytes: number): Buffer | undefined {
  const history = (frame.flags & INDEPENDENT_BLOCKS_FLAG) === 0 ? new History() : undefined;
  const blocks: Buffer[] = [];
  let sizeBytes = 0;
  for (let word = reader.littleEndian(4); word !== 0; word = reader.littleEndian(4)) {
    const raw = reader.take(word % STORED_BLOCK_BIT);
    if (raw.length > frame.maxBlockBytes) throw undecodable('lz4', 'a block is larger than its frame allows');
    if ((frame.flags & BLOCK_CHECKSUM_FLAG) !== 0 && xxhash32(raw) !== reader.littleEndian(4)) {
      throw undecodable('lz4', "a block's checksum is wrong");
    }
    const block = word >= STORED_BLOCK_BIT ? raw : inflateBlock(raw, frame.maxBlockBytes, history?.window());
    sizeBytes += block.length;
    if (sizeBytes > roomBytes) return undefined;
    blocks.push(block);
    history?.add(block);
  }
  const content = join(blocks);
  if (blocks.length > 1) blocks.forEach(discard);
  // The reference decoder reads a declared size of zero as no size.
  if (frame.contentBytes !== undefined && frame.contentBytes !== 0 && frame.contentBytes !== sizeBytes) {
    throw undecodable('lz4', "a frame's declared size is wrong");
  }
  if ((frame.flags & CONTENT_CHECKSUM_FLAG) !== 0 && xxhash32(content) !== reader.littleEndian(4)) {
    throw undecodable('lz4', "a frame's content checksum is wrong");
  }
  return content;
}

function inflateBlock(block: Buffer, maxBlockBytes: number, window: Buffer | undefined): Buffer {
  // The library reads its output's capacity from the four bytes before a block.
  const sized = Buffer.allocUnsafe(4 + block.length);
  block.copy(sized, 4);
  const { uncompressSync } = lz4Library();
  const maxBytes = Math.min(maxBlockBytes, block.length * MAX_EXPANSION);
  for (let roomBytes = Math.max(MIN_ROOM_BYTES, block.length * ROOM_GROWTH); ; roomBytes *= ROOM_GROWTH) {
    sized.writeUInt32LE(Math.min(roomBytes, maxBytes));
    try {
      const content = uncompressSync(sized, window);
      discard(sized);
      return content;
    } catch (error) {
      if (roomBytes >= maxBytes) throw undecodable('lz4', messageOf(error));
    }
  }
}

/** The end of what has been inflated so far, kept at a cost in proportion to the bytes added. */
class History {
  private readonly bytes = Buffer.allocUnsafe(2 * WINDOW_BYTES);
  private end = 0;

  window(): Buffer {
    return this.bytes.subarray(Math.max(0, this.end - WINDOW_BYTES), this.end);
  }

  add(block: Buffer): void {
    const tail = block.subarray(-WINDOW_BYTES);
    if (this.end + tail.length > this.bytes.length) this.end = this.window().copy(this.bytes);
    this.end += tail.copy(this.bytes, this.end);
  }
}
