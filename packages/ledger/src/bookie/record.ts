// Journals and entry logs are runs of records: a header, the same header again, and an entry. A fence has no entry.
//
//   crc (4, of the rest of the header) | entry's size (4) | ledgerId (8) | entryId (8, -1 for a fence)
//
// The header is doubled so that a flipped bit never hides which entry, or which fence, the record held.
import { crc32c, readInt64, writeInt64 } from '@lograft/protocol';
import { type Entry, parseEntry, refuseIfNewer } from '../entry.ts';

const HALF_BYTES = 24;
const SIZE_AT = 4;
const LEDGER_ID_AT = 8;
const ENTRY_ID_AT = 16;
export const RECORD_HEADER_BYTES = 2 * HALF_BYTES;
export const FENCE_ID = -1;

/** Where one copy of an entry is. The position and the size are those of its whole record. */
export interface Copy {
  readonly entryId: number;
  readonly position: number;
  readonly sizeBytes: number;
}

export interface StoredRecord extends Copy {
  readonly ledgerId: number;
}

export function recordHeader(ledgerId: number, entryId: number, entryBytes: number): Buffer {
  const header = Buffer.allocUnsafe(RECORD_HEADER_BYTES);
  header.writeUInt32BE(entryBytes, SIZE_AT);
  writeInt64(header, ledgerId, LEDGER_ID_AT);
  writeInt64(header, entryId, ENTRY_ID_AT);
  header.writeUInt32BE(crc32c(header.subarray(SIZE_AT, HALF_BYTES)), 0);
  return header.copyWithin(HALF_BYTES, 0, HALF_BYTES);
}

/**
 * The records from `start` that begin before `end`, up to the first whose headers are both bad or cut off. The last may
 * reach past `end`. Positions count from `basePosition`, which is that of `bytes`.
 */
export function* recordsIn(
  bytes: Buffer,
  basePosition: number,
  start = 0,
  end = bytes.length,
): Generator<StoredRecord> {
  for (let at = start; at + RECORD_HEADER_BYTES <= end;) {
    const header = intactHalf(bytes, at) ?? intactHalf(bytes, at + HALF_BYTES);
    if (header === undefined) return;
    const sizeBytes = RECORD_HEADER_BYTES + header.readUInt32BE(SIZE_AT);
    yield {
      ledgerId: readInt64(header, LEDGER_ID_AT),
      entryId: readInt64(header, ENTRY_ID_AT),
      position: basePosition + at,
      sizeBytes,
    };
    at += sizeBytes;
  }
}

/** Undefined unless the record holds that very entry, intact. One from a later release stops the node. */
export function entryIn(record: Buffer, ledgerId: number, entryId: number): Entry | undefined {
  const bytes = record.subarray(RECORD_HEADER_BYTES);
  const entry = parseEntry(bytes);
  if (entry === undefined) refuseIfNewer(bytes, `This bookie's entry ${entryId} of ledger ${ledgerId}`);
  return entry?.ledgerId === ledgerId && entry.entryId === entryId ? entry : undefined;
}

function intactHalf(bytes: Buffer, at: number): Buffer | undefined {
  const half = bytes.subarray(at, at + HALF_BYTES);
  return half.readUInt32BE(0) === crc32c(half.subarray(SIZE_AT)) ? half : undefined;
}
