/** The lines of Kafka's dump tool, for a batch and for a record. */
import { type BatchHeader, type BatchRecord, codecOf } from '@lograft/protocol';

const SEQUENCE_MODULUS = 2 ** 31;
const DELETE_HORIZON_FLAG = 0x40;
/** The low byte of the attributes. */
const FLAGS_POSITION = 22;
const TRANSACTION_MARKERS = ['ABORT', 'COMMIT'];

export interface PlacedBatch {
  readonly position: number;
  readonly header: BatchHeader;
  readonly bytes: Buffer;
  readonly isCrcValid: boolean;
}

function fields(values: Record<string, string | number | bigint | boolean>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}: ${value}`)
    .join(' ');
}

export function timestampType({ hasLogAppendTime }: BatchHeader): string {
  return hasLogAppendTime ? 'LogAppendTime' : 'CreateTime';
}

export function sequenceAt({ baseSequence, baseOffset }: BatchHeader, offset: number): number {
  return baseSequence === -1 ? -1 : (baseSequence + offset - baseOffset) % SEQUENCE_MODULUS;
}

export function deleteHorizonOf({ bytes, header }: PlacedBatch): number | null {
  return (bytes.readUInt8(FLAGS_POSITION) & DELETE_HORIZON_FLAG) === 0 ? null : header.baseTimestamp;
}

export function batchLine(batch: PlacedBatch): string {
  const { header } = batch;
  const deleteHorizonMs = deleteHorizonOf(batch);
  return fields({
    baseOffset: header.baseOffset,
    lastOffset: header.lastOffset,
    count: header.recordCount,
    baseSequence: header.baseSequence,
    lastSequence: sequenceAt(header, header.lastOffset),
    producerId: header.producerId,
    producerEpoch: header.producerEpoch,
    partitionLeaderEpoch: header.leaderEpoch,
    isTransactional: header.isTransactional,
    isControl: header.isControl,
    deleteHorizonMs: deleteHorizonMs === null ? 'OptionalLong.empty' : `OptionalLong[${deleteHorizonMs}]`,
    position: batch.position,
    [timestampType(header)]: header.maxTimestamp,
    size: header.sizeBytes,
    magic: header.magic,
    compresscodec: codecOf(header) ?? header.codecId,
    crc: header.crc,
    isvalid: batch.isCrcValid,
  });
}

export function recordLine(header: BatchHeader, record: BatchRecord, withContents: boolean): string {
  const { key, value } = record;
  return `| ${fields({
    offset: record.offset,
    [timestampType(header)]: record.timestamp,
    keySize: key?.length ?? -1,
    valueSize: value?.length ?? -1,
    sequence: sequenceAt(header, record.offset),
    headerKeys: `[${record.headers.map((each) => each.key).join(',')}]`,
    ...(header.isControl && markerFields(record)),
    ...(withContents && !header.isControl && key !== null && { key: key.toString() }),
    ...(withContents && !header.isControl && value !== null && { payload: value.toString() }),
  })}`;
}

/** The key and the value each start with a version of two bytes. */
export function markerFields({ key, value }: BatchRecord): Record<string, string | number> {
  if (key === null || value === null || key.length < 4 || value.length < 6) return {};
  const endTxnMarker = TRANSACTION_MARKERS[key.readInt16BE(2)];
  return endTxnMarker === undefined ? {} : { endTxnMarker, coordinatorEpoch: value.readInt32BE(2) };
}
