// An entry is the same bytes on the wire, in a journal and in an entry log:
//
//   crc (4, of all that follows) | format (1) | ledgerId | entryId | lastConfirmed |
//   endOffset | sizeBytes | maxTimestamp | snapshotEntry (8 each) | payload
//
// The payload is one record batch with its offset and epoch filled in, or a snapshot of the partition's producers.
import { NewerFormatError } from '@lograft/host';
import type { LedgerSummary } from '@lograft/metadata';
import { crc32c, readInt64, writeInt64 } from '@lograft/protocol';

const FORMAT = 1;
const FORMAT_AT = 4;
const LEDGER_ID_AT = 5;
const ENTRY_ID_AT = 13;
const LAST_CONFIRMED_AT = 21;
const END_OFFSET_AT = 29;
const SIZE_BYTES_AT = 37;
const MAX_TIMESTAMP_AT = 45;
const SNAPSHOT_ENTRY_AT = 53;
export const ENTRY_HEADER_BYTES = 61;

export interface Entry {
  readonly ledgerId: number;
  readonly entryId: number;
  /** When this entry was written, all up to that one had reached their ack quorum. -1 if none had. */
  readonly lastConfirmed: number;
  /** Of the ledger up to and with this entry. */
  readonly summary: LedgerSummary;
  /** Header and payload. */
  readonly bytes: Buffer;
}

/** Copies the payload. The entry is the last that `summary` counts. */
export function buildEntry(
  ledgerId: number,
  lastConfirmed: number,
  summary: LedgerSummary,
  payload: Buffer,
): Entry {
  const entryId = summary.entryCount - 1;
  const bytes = Buffer.allocUnsafe(ENTRY_HEADER_BYTES + payload.length);
  bytes[FORMAT_AT] = FORMAT;
  writeInt64(bytes, ledgerId, LEDGER_ID_AT);
  writeInt64(bytes, entryId, ENTRY_ID_AT);
  writeInt64(bytes, lastConfirmed, LAST_CONFIRMED_AT);
  writeInt64(bytes, summary.endOffset, END_OFFSET_AT);
  writeInt64(bytes, summary.sizeBytes, SIZE_BYTES_AT);
  writeInt64(bytes, summary.maxTimestamp, MAX_TIMESTAMP_AT);
  writeInt64(bytes, summary.snapshotEntry, SNAPSHOT_ENTRY_AT);
  bytes.set(payload, ENTRY_HEADER_BYTES);
  bytes.writeUInt32BE(crc32c(bytes.subarray(FORMAT_AT)), 0);
  return { ledgerId, entryId, lastConfirmed, summary, bytes };
}

/** Undefined unless the bytes are exactly one intact entry. The result refers to them. */
export function parseEntry(bytes: Buffer): Entry | undefined {
  if (bytes.length < ENTRY_HEADER_BYTES || bytes[FORMAT_AT] !== FORMAT) return undefined;
  if (bytes.readUInt32BE(0) !== crc32c(bytes.subarray(FORMAT_AT))) return undefined;
  const ledgerId = readInt64(bytes, LEDGER_ID_AT);
  const entryId = readInt64(bytes, ENTRY_ID_AT);
  const lastConfirmed = readInt64(bytes, LAST_CONFIRMED_AT);
  if (ledgerId < 0 || lastConfirmed < -1 || lastConfirmed >= entryId) return undefined;
  const summary = {
    entryCount: entryId + 1,
    endOffset: readInt64(bytes, END_OFFSET_AT),
    sizeBytes: readInt64(bytes, SIZE_BYTES_AT),
    maxTimestamp: readInt64(bytes, MAX_TIMESTAMP_AT),
    snapshotEntry: readInt64(bytes, SNAPSHOT_ENTRY_AT),
  };
  return { ledgerId, entryId, lastConfirmed, summary, bytes };
}

/** For stored bytes that do not parse. The checksum and the format come first in every format, to tell this from damage. */
export function refuseIfNewer(bytes: Buffer, subject: string): void {
  const format = bytes[FORMAT_AT] ?? FORMAT;
  if (format > FORMAT && bytes.readUInt32BE(0) === crc32c(bytes.subarray(FORMAT_AT)))
    throw new NewerFormatError(subject, `version ${format}`, `version ${FORMAT}`);
}

export function payloadOf({ bytes }: Entry): Buffer {
  return bytes.subarray(ENTRY_HEADER_BYTES);
}

export function isSnapshot({ entryId, summary }: Entry): boolean {
  return summary.snapshotEntry === entryId;
}

export function emptySummary(baseOffset: number): LedgerSummary {
  return { entryCount: 0, endOffset: baseOffset, sizeBytes: 0, maxTimestamp: -1, snapshotEntry: -1 };
}
