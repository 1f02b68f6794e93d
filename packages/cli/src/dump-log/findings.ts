/** What a dump finds in a file, as a line of Kafka's dump tool or as a line of JSON. */
import { basename } from 'node:path';
import { unreachable } from '@lograft/host';
import { type BatchHeader, type BatchRecord, codecOf } from '@lograft/protocol';
import { addContents } from '../json-lines/write.ts';
import { toJson } from '../report.ts';
import {
  batchLine,
  deleteHorizonOf,
  markerFields,
  type PlacedBatch,
  recordLine,
  sequenceAt,
  timestampType,
} from './batch-lines.ts';

export type Finding =
  | { readonly type: 'segment'; readonly baseOffset: number }
  | { readonly type: 'batch'; readonly batch: PlacedBatch }
  | { readonly type: 'record'; readonly header: BatchHeader; readonly record: BatchRecord }
  | { readonly type: 'invalidBytes'; readonly position: number; readonly size: number }
  | { readonly type: 'offsetIndexEntry'; readonly offset: number; readonly position: number }
  | { readonly type: 'timeIndexEntry'; readonly timestamp: number; readonly offset: number }
  | { readonly type: 'emptyIndex' };

export function textLine(finding: Finding, path: string, withContents: boolean): string {
  switch (finding.type) {
    case 'segment':
      return `Log starting offset: ${finding.baseOffset}`;
    case 'batch':
      return batchLine(finding.batch);
    case 'record':
      return recordLine(finding.header, finding.record, withContents);
    case 'invalidBytes':
      return `Found ${finding.size} invalid bytes at the end of ${basename(path)}`;
    case 'offsetIndexEntry':
      return `offset: ${finding.offset} position: ${finding.position}`;
    case 'timeIndexEntry':
      return `timestamp: ${finding.timestamp} offset: ${finding.offset}`;
    case 'emptyIndex':
      return `${path} is empty.`;
    default:
      return unreachable(finding);
  }
}

export function jsonLine(finding: Finding, file: string, withContents: boolean): string {
  const { type } = finding;
  if (type === 'batch') return toJson({ file, type, ...batchFields(finding.batch) });
  if (type !== 'record') return toJson({ file, ...finding });
  const { header, record } = finding;
  const fields = {
    file,
    type,
    offset: record.offset,
    timestamp: record.timestamp,
    keySize: record.key?.length ?? -1,
    valueSize: record.value?.length ?? -1,
    sequence: sequenceAt(header, record.offset),
    headerKeys: record.headers.map(({ key }) => key),
    ...(header.isControl && markerFields(record)),
  };
  return toJson(withContents && !header.isControl ? addContents(fields, record) : fields);
}

function batchFields(batch: PlacedBatch): object {
  const { header } = batch;
  return {
    position: batch.position,
    size: header.sizeBytes,
    baseOffset: header.baseOffset,
    lastOffset: header.lastOffset,
    count: header.recordCount,
    baseSequence: header.baseSequence,
    lastSequence: sequenceAt(header, header.lastOffset),
    // It may fill all 64 bits, which most readers of JSON would round.
    producerId: String(header.producerId),
    producerEpoch: header.producerEpoch,
    partitionLeaderEpoch: header.leaderEpoch,
    isTransactional: header.isTransactional,
    isControl: header.isControl,
    deleteHorizonMs: deleteHorizonOf(batch),
    timestampType: timestampType(header),
    maxTimestamp: header.maxTimestamp,
    compression: codecOf(header) ?? null,
    crc: header.crc,
    isValid: batch.isCrcValid,
  };
}
