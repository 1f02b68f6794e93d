import { gunzipSync, gzipSync } from 'node:zlib';
import { messageOf, unreachable } from '@lograft/host';
import { BATCH_HEADER_BYTES, type BatchHeader } from './batch-header.ts';
import { compressLz4, inflateLz4 } from './lz4.ts';
import { InflationLimitError, RecordError, undecodable } from './record-error.ts';
import { compressSnappy, inflateSnappy } from './snappy.ts';
import { compressZstd, inflateZstd } from './zstd.ts';

/** In the order of their ids in a batch's attributes. */
export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

export type Codec = (typeof CODECS)[number];

export function codecOf(header: Pick<BatchHeader, 'codecId'>): Codec | undefined {
  return CODECS[header.codecId];
}

export function compress(codec: Codec, bytes: Buffer): Buffer {
  switch (codec) {
    case 'none':
      return bytes;
    case 'gzip':
      return gzipSync(bytes);
    case 'snappy':
      return compressSnappy(bytes);
    case 'lz4':
      return compressLz4(bytes);
    case 'zstd':
      return compressZstd(bytes);
    default:
      return unreachable(codec);
  }
}

/**
 * The bytes of one whole batch's records, which may be a view of the batch. No codec makes output far past
 * `maxBytes` before it refuses. `portableOnly` refuses the forms that Kafka's own consumer cannot read.
 */
export function recordBytesOf(
  batch: Buffer,
  header: BatchHeader,
  maxBytes: number,
  portableOnly = false,
): Buffer {
  const bytes = batch.subarray(BATCH_HEADER_BYTES);
  const codec = codecOf(header);
  switch (codec) {
    case 'none':
      return bytes;
    case 'gzip':
      return inflateGzip(bytes, maxBytes);
    case 'snappy':
      return inflateSnappy(bytes, maxBytes);
    case 'lz4':
      return inflateLz4(bytes, maxBytes, portableOnly);
    case 'zstd':
      return inflateZstd(bytes, maxBytes);
    default:
      throw new RecordError(
        'UNSUPPORTED_COMPRESSION_TYPE',
        `The batch has the unknown codec ${header.codecId}.`,
      );
  }
}

function inflateGzip(bytes: Buffer, maxBytes: number): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: Math.min(maxBytes, 2 ** 31) });
  } catch (error) {
    throw error instanceof RangeError
      ? new InflationLimitError(maxBytes)
      : undecodable('gzip', messageOf(error));
  }
}
