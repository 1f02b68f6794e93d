import { isUtf8 } from 'node:buffer';
import type { BatchRecord } from '@lograft/protocol';
import type { ShownBytes, ShownRecord } from '../contract.ts';

const MIB = 1024 * 1024;

export interface Room {
  readonly keyBytes: number;
  readonly valueBytes: number;
  readonly headerCount: number;
  /** For the keys and values of all the headers. */
  readonly headerBytes: number;
}

/** Keeps a page of 500 records near a megabyte. */
export const IN_LIST: Room = { keyBytes: 256, valueBytes: 1024, headerCount: 16, headerBytes: 1024 };
/** More than any record has that was stored uncompressed under the default limit. */
export const ALONE: Room = {
  keyBytes: 2 * MIB,
  valueBytes: 4 * MIB,
  headerCount: 1000,
  headerBytes: 2 * MIB,
};

const CONTROL = /[^\P{Cc}\t\n\r]/u;

export function showRecord(
  partition: number,
  record: BatchRecord,
  transaction: ShownRecord['transaction'],
  room: Room,
): ShownRecord {
  const key = showBytes(record.key, room.keyBytes);
  const value = showBytes(record.value, room.valueBytes);
  const headers: ShownRecord['headers'] = [];
  let leftBytes = room.headerBytes;
  for (const header of record.headers.slice(0, room.headerCount)) {
    if ((leftBytes -= header.key.length) < 0) break;
    headers.push({ key: header.key, value: showBytes(header.value, leftBytes) });
    leftBytes -= header.value?.length ?? 0;
  }
  const isCut =
    headers.length < record.headers.length ||
    [key, value, ...headers.map((header) => header.value)].some((shown) => shown?.isCut);
  return {
    partition,
    offset: record.offset,
    timestamp: record.timestamp,
    key,
    value,
    headers,
    isCut,
    transaction,
  };
}

function showBytes(whole: Buffer | null, maxBytes: number): ShownBytes | null {
  if (whole === null) return null;
  const about = { sizeBytes: whole.length, isCut: whole.length > maxBytes };
  // A cut through a character must not make text look binary.
  let end = maxBytes;
  while (end > Math.max(0, maxBytes - 3) && ((whole[end] ?? 0) & 0xc0) === 0x80) end--;
  const data = isUtf8(whole.subarray(0, end)) ? whole.toString('utf8', 0, end) : undefined;
  return data === undefined || CONTROL.test(data)
    ? { encoding: 'base64', data: whole.toString('base64', 0, maxBytes), ...about }
    : { encoding: 'utf8', data, ...about };
}
