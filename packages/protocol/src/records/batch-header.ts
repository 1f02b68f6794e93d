import { flatParser } from '../flat-parser.ts';
import { crc32c } from '../crc32c.ts';
import { joinInt64, writeInt64 } from '../int64.ts';

export const BATCH_HEADER_BYTES = 61;

/** The base offset and the length field, which the length does not count. */
const LENGTH_END = 12;
const LENGTH_AT = 8;
const LEADER_EPOCH_AT = 12;
const MAGIC_AT = 16;
const CRC_AT = 17;
/** The CRC covers the batch from here on: not its base offset, length or leader epoch. */
const ATTRIBUTES_AT = 21;
const LAST_OFFSET_DELTA_AT = 23;
export const BASE_TIMESTAMP_AT = 27;
const MAX_TIMESTAMP_AT = 35;
const PRODUCER_ID_AT = 43;
const PRODUCER_EPOCH_AT = 51;
const BASE_SEQUENCE_AT = 53;
const RECORD_COUNT_AT = 57;

const CODEC_MASK = 0x07;
const LOG_APPEND_TIME_FLAG = 0x08;
const TRANSACTIONAL_FLAG = 0x10;
const CONTROL_FLAG = 0x20;
const DELETE_HORIZON_FLAG = 0x40;

/** The fixed start of a v2 record batch, as it was read: nothing in it has been checked. */
export interface BatchHeader {
  readonly baseOffset: number;
  /** Inclusive, as in Kafka. */
  readonly lastOffset: number;
  /** Of the whole batch, with this header. */
  readonly sizeBytes: number;
  readonly leaderEpoch: number;
  readonly magic: number;
  readonly crc: number;
  readonly codecId: number;
  readonly hasLogAppendTime: boolean;
  readonly isTransactional: boolean;
  readonly isControl: boolean;
  /** Whether `baseTimestamp` is also the time from which compaction may drop the batch's tombstones. */
  readonly hasDeleteHorizon: boolean;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
  /** Negative without idempotence. */
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly recordCount: number;
}

type NumberField =
  | `${'baseOffset' | 'baseTimestamp' | 'maxTimestamp'}${'High' | 'Low'}`
  | 'length'
  | 'leaderEpoch'
  | 'magic'
  | 'crc'
  | 'attributes'
  | 'lastOffsetDelta'
  | 'producerEpoch'
  | 'baseSequence'
  | 'recordCount';

const layout = flatParser()
  .int32be('baseOffsetHigh')
  .uint32be('baseOffsetLow')
  .int32be('length')
  .int32be('leaderEpoch')
  .int8('magic')
  .uint32be('crc')
  .int16be('attributes')
  .int32be('lastOffsetDelta')
  .int32be('baseTimestampHigh')
  .uint32be('baseTimestampLow')
  .int32be('maxTimestampHigh')
  .uint32be('maxTimestampLow')
  .int64be('producerId')
  .int16be('producerEpoch')
  .int32be('baseSequence')
  .int32be('recordCount');

/** The caller makes sure that `BATCH_HEADER_BYTES` follow `position`. */
export function readBatchHeader(bytes: Buffer, position = 0): BatchHeader {
  const raw = layout.parse(position === 0 ? bytes : bytes.subarray(position)) as Record<
    NumberField,
    number
  > & {
    producerId: bigint;
  };
  const baseOffset = joinInt64(raw.baseOffsetHigh, raw.baseOffsetLow);
  return {
    baseOffset,
    lastOffset: baseOffset + raw.lastOffsetDelta,
    sizeBytes: LENGTH_END + raw.length,
    leaderEpoch: raw.leaderEpoch,
    magic: raw.magic,
    crc: raw.crc,
    codecId: raw.attributes & CODEC_MASK,
    hasLogAppendTime: (raw.attributes & LOG_APPEND_TIME_FLAG) !== 0,
    isTransactional: (raw.attributes & TRANSACTIONAL_FLAG) !== 0,
    isControl: (raw.attributes & CONTROL_FLAG) !== 0,
    hasDeleteHorizon: (raw.attributes & DELETE_HORIZON_FLAG) !== 0,
    baseTimestamp: joinInt64(raw.baseTimestampHigh, raw.baseTimestampLow),
    maxTimestamp: joinInt64(raw.maxTimestampHigh, raw.maxTimestampLow),
    producerId: raw.producerId,
    producerEpoch: raw.producerEpoch,
    baseSequence: raw.baseSequence,
    recordCount: raw.recordCount,
  };
}

/** What it takes to find a batch's place in a log, and to check it there. */
export type BatchEnvelope = Pick<
  BatchHeader,
  'baseOffset' | 'lastOffset' | 'sizeBytes' | 'leaderEpoch' | 'magic' | 'crc'
>;

/** For going through many batches under one view, which costs far less than their headers. */
export function readBatchEnvelope(view: DataView, position: number): BatchEnvelope {
  const baseOffset = joinInt64(view.getInt32(position), view.getUint32(position + 4));
  return {
    baseOffset,
    lastOffset: baseOffset + view.getInt32(position + LAST_OFFSET_DELTA_AT),
    sizeBytes: LENGTH_END + view.getInt32(position + LENGTH_AT),
    leaderEpoch: view.getInt32(position + LEADER_EPOCH_AT),
    magic: view.getInt8(position + MAGIC_AT),
    crc: view.getUint32(position + CRC_AT),
  };
}

/** Costs far less than reading the header. */
export function isTransactionalBatch(bytes: Buffer): boolean {
  return bytes.length >= BATCH_HEADER_BYTES && (bytes.readInt16BE(ATTRIBUTES_AT) & TRANSACTIONAL_FLAG) !== 0;
}

/** The CRC that the header of the one whole batch from `start` to `end` should hold. */
export function batchCrc(bytes: Buffer, start = 0, end = bytes.length): number {
  return crc32c(bytes.subarray(start + ATTRIBUTES_AT, end));
}

/** Gives a batch its place in a log. Both fields lie outside the CRC. */
export function stampPosition(batch: Buffer, baseOffset: number, leaderEpoch: number): void {
  writeInt64(batch, baseOffset, 0);
  batch.writeInt32BE(leaderEpoch, LEADER_EPOCH_AT);
}

/** Sets a batch's greatest timestamp and its type, and renews the CRC. */
export function stampTime(batch: Buffer, maxTimestamp: number, isLogAppendTime: boolean): void {
  setFlag(batch, LOG_APPEND_TIME_FLAG, isLogAppendTime);
  writeInt64(batch, maxTimestamp, MAX_TIMESTAMP_AT);
  batch.writeUInt32BE(batchCrc(batch), CRC_AT);
}

export type BatchProducer = Pick<BatchHeader, 'producerId' | 'producerEpoch' | 'baseSequence'> &
  Partial<Pick<BatchHeader, 'isTransactional'>>;

/** Sets whose batch this is and its place in their sequence, and renews the CRC. */
export function stampProducer(batch: Buffer, producer: BatchProducer): void {
  batch.writeBigInt64BE(producer.producerId, PRODUCER_ID_AT);
  batch.writeInt16BE(producer.producerEpoch, PRODUCER_EPOCH_AT);
  batch.writeInt32BE(producer.baseSequence, BASE_SEQUENCE_AT);
  setFlag(batch, TRANSACTIONAL_FLAG, producer.isTransactional === true);
  batch.writeUInt32BE(batchCrc(batch), CRC_AT);
}

export function stampControl(batch: Buffer): void {
  setFlag(batch, CONTROL_FLAG, true);
  batch.writeUInt32BE(batchCrc(batch), CRC_AT);
}

/** Makes a header fit the records that have been compressed behind it. */
export function stampCodec(batch: Buffer, codecId: number): void {
  batch.writeInt32BE(batch.length - LENGTH_END, LENGTH_AT);
  batch.writeInt16BE((batch.readInt16BE(ATTRIBUTES_AT) & ~CODEC_MASK) | codecId, ATTRIBUTES_AT);
  batch.writeUInt32BE(batchCrc(batch), CRC_AT);
}

/** Describes the records that compaction has left. `stampCodec` must follow, for the length and the CRC. */
export function stampRemainder(
  batch: Buffer,
  remainder: Pick<BatchHeader, 'recordCount' | 'maxTimestamp' | 'hasDeleteHorizon'>,
): void {
  setFlag(batch, DELETE_HORIZON_FLAG, remainder.hasDeleteHorizon);
  writeInt64(batch, remainder.maxTimestamp, MAX_TIMESTAMP_AT);
  batch.writeInt32BE(remainder.recordCount, RECORD_COUNT_AT);
}

/** Fills in the room left before a new batch's uncompressed records. */
export function writeBatchHeader(
  batch: Buffer,
  header: BatchProducer & Pick<BatchHeader, 'recordCount' | 'baseTimestamp' | 'maxTimestamp'>,
): void {
  stampPosition(batch, 0, -1);
  batch.writeInt32BE(batch.length - LENGTH_END, LENGTH_AT);
  batch.writeInt8(2, MAGIC_AT);
  batch.writeInt16BE(0, ATTRIBUTES_AT);
  batch.writeInt32BE(header.recordCount - 1, LAST_OFFSET_DELTA_AT);
  writeInt64(batch, header.baseTimestamp, BASE_TIMESTAMP_AT);
  writeInt64(batch, header.maxTimestamp, MAX_TIMESTAMP_AT);
  batch.writeInt32BE(header.recordCount, RECORD_COUNT_AT);
  stampProducer(batch, header);
}

function setFlag(batch: Buffer, flag: number, isSet: boolean): void {
  const attributes = batch.readInt16BE(ATTRIBUTES_AT);
  batch.writeInt16BE(isSet ? attributes | flag : attributes & ~flag, ATTRIBUTES_AT);
}
