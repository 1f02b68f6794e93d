import type { Job, Work } from '@lograft/host';
import { BATCH_HEADER_BYTES, type BatchProducer, stampCodec, writeBatchHeader } from './batch-header.ts';
import { asBuffer } from './bytes.ts';
import { type Codec, CODECS, compress } from './compression.ts';
import { type NewRecord, NO_TIMESTAMP } from './record.ts';

const INITIAL_BYTES = 512;
/** Even gzip is done with this much in about a millisecond. */
const MAX_INLINE_BYTES = 32 * 1024;

/** Encodes records as they come, so that their caller's buffers are free at once. */
export class BatchBuilder {
  private position = BATCH_HEADER_BYTES;
  private count = 0;
  private baseTimestamp = NO_TIMESTAMP;
  private maxTimestamp = NO_TIMESTAMP;

  /** It moves to other memory if it outgrows `bytes`. */
  constructor(private bytes: Buffer = Buffer.allocUnsafe(INITIAL_BYTES)) {}

  /** Before compression, with the header. */
  get sizeBytes(): number {
    return this.position;
  }

  /** Declines a record that would take the batch past `maxBatchBytes`, unless it is the first. */
  append({ key, value, headers = [], timestamp }: NewRecord, maxBatchBytes = Infinity): boolean {
    if (this.count === 0) this.baseTimestamp = timestamp;
    const timestampDelta = timestamp - this.baseTimestamp;
    let length = 1 + varintBytes(timestampDelta) + varintBytes(this.count);
    length += fieldBytes(key?.length) + fieldBytes(value?.length) + varintBytes(headers.length);
    for (const header of headers) {
      length += fieldBytes(Buffer.byteLength(header.key)) + fieldBytes(header.value?.length);
    }
    const end = this.position + varintBytes(length) + length;
    if (end > maxBatchBytes && this.count > 0) return false;
    if (end > this.bytes.length) this.grow(Math.max(end, Math.min(2 * end, maxBatchBytes)));

    this.varint(length);
    this.bytes[this.position++] = 0; // The attributes, of which none is defined.
    this.varint(timestampDelta);
    this.varint(this.count);
    this.field(key);
    this.field(value);
    this.varint(headers.length);
    for (const header of headers) {
      this.varint(Buffer.byteLength(header.key));
      this.position += this.bytes.write(header.key, this.position);
      this.field(header.value);
    }
    this.count += 1;
    this.maxTimestamp = Math.max(this.maxTimestamp, timestamp);
    return true;
  }

  /** An uncompressed batch at offset 0, in the builder's own memory. */
  finish(producer: Partial<BatchProducer> = {}): Buffer {
    const batch = this.bytes.subarray(0, this.position);
    writeBatchHeader(batch, {
      recordCount: this.count,
      baseTimestamp: this.baseTimestamp,
      maxTimestamp: this.maxTimestamp,
      producerId: producer.producerId ?? -1n,
      producerEpoch: producer.producerEpoch ?? -1,
      baseSequence: producer.baseSequence ?? -1,
      isTransactional: producer.isTransactional ?? false,
    });
    return batch;
  }

  private grow(capacityBytes: number): void {
    const larger = Buffer.allocUnsafe(capacityBytes);
    this.bytes.copy(larger, 0, 0, this.position);
    this.bytes = larger;
  }

  private field(bytes: Buffer | null): void {
    this.varint(bytes?.length ?? -1);
    if (bytes === null) return;
    this.bytes.set(bytes, this.position);
    this.position += bytes.length;
  }

  /** Zigzag, by arithmetic: a timestamp delta can pass 32 bits, and twice it can pass 2^53. */
  private varint(value: number): void {
    if (value >= 0 && value < 8192) {
      // Nearly all are this small, and division is slow.
      if (value >= 64) this.bytes[this.position++] = (value << 1) | 0x80;
      this.bytes[this.position++] = value >= 64 ? value >> 6 : value << 1;
      return;
    }
    const magnitude = value < 0 ? -value - 1 : value;
    let byte = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
    for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
      this.bytes[this.position++] = byte | 0x80;
      byte = rest % 128;
    }
    this.bytes[this.position++] = byte;
  }
}

function varintBytes(value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let sizeBytes = 1;
  for (let limit = 64; magnitude >= limit; limit *= 128) sizeBytes += 1;
  return sizeBytes;
}

function fieldBytes(length: number | undefined): number {
  return length === undefined ? 1 : varintBytes(length) + length;
}

/** One whole batch at offset 0. */
export function buildBatch(
  records: readonly NewRecord[],
  options: Partial<BatchProducer> & { readonly codec?: Codec } = {},
): Buffer {
  const builder = new BatchBuilder();
  for (const record of records) builder.append(record);
  return withCodec(builder.finish(options), options.codec ?? 'none');
}

export const compressJob: Job<{ batch: Uint8Array; codec: Codec }, Uint8Array> = {
  name: 'compress-batch',
  run: ({ batch, codec }) => withCodec(asBuffer(batch), codec),
};

/** Compresses an uncompressed batch, off the event loop if it is large. */
export function compressBatch(work: Work, batch: Buffer, codec: Codec): Buffer | Promise<Buffer> {
  if (codec === 'none' || batch.length <= MAX_INLINE_BYTES) return withCodec(batch, codec);
  return work.run(compressJob, { batch, codec }).then(asBuffer);
}

export function withCodec(batch: Buffer, codec: Codec): Buffer {
  if (codec === 'none') return batch;
  const records = compress(codec, batch.subarray(BATCH_HEADER_BYTES));
  const compressed = Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), records]);
  stampCodec(compressed, CODECS.indexOf(codec));
  return compressed;
}
