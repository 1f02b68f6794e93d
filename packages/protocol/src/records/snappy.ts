/** Snappy as Kafka clients write it: one raw block (librdkafka), or blocks in xerial's framing (Java). */
import { messageOf } from '@lograft/host';
import { join } from './bytes.ts';
import { snappyLibrary } from './codec-libraries.ts';
import { FrameReader } from './frame-reader.ts';
import { InflationLimitError, undecodable } from './record-error.ts';

/** The magic, then two versions. Those are big-endian: kafka-python recognises the header in no other form. */
const XERIAL_HEADER = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
const XERIAL_MAGIC = XERIAL_HEADER.subarray(0, 8);
const XERIAL_BLOCK_BYTES = 32 * 1024;
/** At best, three bytes stand for 64. */
const MAX_EXPANSION = 22;

export function compressSnappy(bytes: Buffer): Buffer {
  const chunks: Buffer[] = [XERIAL_HEADER];
  for (let start = 0; start < bytes.length; start += XERIAL_BLOCK_BYTES) {
    const block = snappyLibrary().compressSync(bytes.subarray(start, start + XERIAL_BLOCK_BYTES));
    const length = Buffer.allocUnsafe(4);
    length.writeUInt32BE(block.length);
    chunks.push(length, block);
  }
  return Buffer.concat(chunks);
}

export function inflateSnappy(bytes: Buffer, maxBytes: number): Buffer {
  const blocks = XERIAL_MAGIC.equals(bytes.subarray(0, XERIAL_MAGIC.length)) ? xerialBlocks(bytes) : [bytes];
  if (blocks.reduce((sum, block) => sum + declaredBytes(block), 0) > maxBytes) {
    throw new InflationLimitError(maxBytes);
  }
  const { uncompressSync } = snappyLibrary();
  try {
    return join(blocks.map((block) => uncompressSync(block, { asBuffer: true }) as Buffer));
  } catch (error) {
    throw undecodable('snappy', messageOf(error));
  }
}

function xerialBlocks(bytes: Buffer): Buffer[] {
  const reader = new FrameReader('snappy', bytes);
  const blocks: Buffer[] = [];
  while (!reader.isAtEnd) {
    const length = bytes.readUInt32BE(reader.skip(4));
    // Streams may be concatenated, so a header can stand wherever a block's length can.
    if (length === XERIAL_MAGIC.readUInt32BE(0)) reader.skip(XERIAL_HEADER.length - 4);
    else blocks.push(reader.take(length));
  }
  return blocks;
}

/** The varint that starts a block. The library allocates that much, and refuses a block that differs. */
function declaredBytes(block: Buffer): number {
  let sizeBytes = 0;
  for (let at = 0; at < 5 && at < block.length; at++) {
    const byte = block.readUInt8(at);
    sizeBytes += (byte & 0x7f) * 2 ** (7 * at);
    if (sizeBytes > block.length * MAX_EXPANSION) break;
    if (byte < 0x80) return sizeBytes;
  }
  throw undecodable('snappy', 'a block declares an impossible size');
}
