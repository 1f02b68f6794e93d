// The checks on a produced batch that need no state of the partition. They may wait, to inflate off the event loop.
import type { Host } from '@lograft/host';
import type { TopicConfig } from '@lograft/metadata';
import {
  BATCH_HEADER_BYTES,
  batchCrc,
  type BatchHeader,
  checkRecords,
  codecOf,
  readBatchHeader,
  type Refusal,
  refusal,
  stampTime,
} from '@lograft/protocol';
import type { AdmittedBatch } from './partition.ts';

const invalid = (message: string): Refusal => refusal('INVALID_RECORD', message);

/** Checks one partition's part of a Produce in place, and sets its time if that is the broker's to set. */
export async function admitBatch(
  host: Pick<Host, 'clock' | 'work'>,
  bytes: Buffer | null,
  config: TopicConfig,
  allowsZstd: boolean,
): Promise<AdmittedBatch | Refusal> {
  if (bytes === null || bytes.length < BATCH_HEADER_BYTES)
    return invalid('The request holds no whole v2 record batch.');
  const header = readBatchHeader(bytes);
  const fault = checkEnvelope(bytes, header, config, allowsZstd) ?? checkFields(header);
  if (fault !== undefined) return fault;

  const records = await checkRecords(host.work, bytes, header, config.maxDecompressedBytes);
  if (!records.ok) return records;
  if (config.compact && records.hasNullKey) return invalid('A record on a compacted topic must have a key.');

  const nowMs = host.clock.wallMs();
  const isLogAppendTime = config.timestampType === 'LogAppendTime';
  const timeFault = isLogAppendTime ? undefined : checkTimestamps(header, records, config, nowMs);
  if (timeFault !== undefined) return timeFault;
  // The time index trusts the header, and some producers leave its greatest timestamp unset.
  if (!isLogAppendTime && header.maxTimestamp === records.maxTimestamp) return { ok: true, bytes, header };
  stampTime(bytes, isLogAppendTime ? nowMs : records.maxTimestamp, isLogAppendTime);
  return { ok: true, bytes, header: readBatchHeader(bytes) };
}

function checkEnvelope(
  bytes: Buffer,
  header: BatchHeader,
  config: TopicConfig,
  allowsZstd: boolean,
): Refusal | undefined {
  if (header.magic !== 2) return invalid(`The batch has format v${header.magic}, and only v2 is accepted.`);
  if (header.sizeBytes < BATCH_HEADER_BYTES)
    return refusal('CORRUPT_MESSAGE', 'The batch is shorter than its own header.');
  if (header.sizeBytes > bytes.length) return invalid('The batch is cut short.');
  if (header.sizeBytes < bytes.length)
    return invalid('A request may hold only one batch for each partition.');
  if (!allowsZstd && codecOf(header) === 'zstd') {
    return refusal('UNSUPPORTED_COMPRESSION_TYPE', 'zstd needs version 7 of Produce or later.');
  }
  if (header.baseOffset !== 0)
    return invalid(`The batch's base offset is ${header.baseOffset}, and must be 0.`);
  if (bytes.length > config.maxMessageBytes) {
    return refusal(
      'MESSAGE_TOO_LARGE',
      `The batch has ${bytes.length} bytes, and max.message.bytes is ${config.maxMessageBytes}.`,
    );
  }
  if (header.crc !== batchCrc(bytes))
    return refusal('CORRUPT_MESSAGE', "The batch's CRC does not match its bytes.");
  return undefined;
}

function checkFields(header: BatchHeader): Refusal | undefined {
  const { recordCount, lastOffset } = header;
  if (recordCount <= 0) return invalid('The batch holds no record.');
  if (recordCount !== lastOffset + 1)
    return invalid(`The batch has ${recordCount} records but ${lastOffset + 1} offsets.`);
  if (header.isControl) return invalid('Clients may not write control batches.');
  if (header.producerId >= 0n && header.baseSequence < 0)
    return invalid('The batch has a producer id but no sequence.');
  if (header.isTransactional && header.producerId < 0n)
    return invalid('The batch is transactional but has no producer id.');
  return undefined;
}

function checkTimestamps(
  header: BatchHeader,
  { minTimestamp, maxTimestamp }: { minTimestamp: number; maxTimestamp: number },
  config: TopicConfig,
  nowMs: number,
): Refusal | undefined {
  const outOfRange = (timestamp: number, bound: string): Refusal =>
    refusal(
      'INVALID_TIMESTAMP',
      `Timestamp ${timestamp} is further from now than message.timestamp.${bound}.max.ms allows.`,
    );
  if (header.hasLogAppendTime) return refusal('INVALID_TIMESTAMP', 'Only the broker may set LogAppendTime.');
  if (nowMs - minTimestamp > config.timestampBeforeMaxMs) return outOfRange(minTimestamp, 'before');
  if (maxTimestamp - nowMs > config.timestampAfterMaxMs) return outOfRange(maxTimestamp, 'after');
  return undefined;
}
