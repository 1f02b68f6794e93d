// A frame is what one sync of the journal covers: a head, records, and padding to the end of a sector.
//
// No frame is written until the one before it is synced, so only the last can be torn. It may as well have been
// acknowledged and then damaged, and the two must not be confused. What a power cut leaves unwritten is missing or
// reads as zeros, a sector at a time. So the head counts the frame's blank sectors, and a last frame is torn only if
// it is cut short or has more of them.
import { crc32c, readInt64, writeInt64 } from '@lograft/protocol';
import { DamagedFileError, seal, unseal } from '@lograft/storage';
import { recordsIn, type StoredRecord } from './record.ts';

export const SECTOR_BYTES = 512;
const BLANK_SECTOR = Buffer.alloc(SECTOR_BYTES);
/** Never zero and never absent, so that no flipped bit can make the last sector blank. */
const PADDING = Buffer.alloc(SECTOR_BYTES + 8, 0xff);

const FORMAT = { magic: 'LGJF', version: 1, isDoubled: true };
const POSITION_AT = 4;
const RECORD_BYTES_AT = 12;
const BLANK_SECTORS_AT = 16;
const BODY_BYTES = 20;
export const FRAME_HEAD_BYTES = 60;

interface FrameHead {
  readonly recordBytes: number;
  readonly blankSectors: number;
}

export interface JournalContents {
  readonly records: StoredRecord[];
  /** Where the last whole frame begins and ends in the file. */
  readonly lastFrameAt: number;
  readonly sizeBytes: number;
  /** Some records that were synced cannot even be named. */
  readonly hasLoss: boolean;
}

/** Keeps the bytes of an entry, or a file of another store, from passing for a head. */
export function saltOf(storeId: string): number {
  return crc32c(storeId);
}

export function paddingAfter(recordBytes: number): Buffer {
  return PADDING.subarray(
    0,
    PADDING.length - ((FRAME_HEAD_BYTES + recordBytes + 8) % SECTOR_BYTES || SECTOR_BYTES),
  );
}

/** `sectors` are all of the frame's but the first, in chunks of whole ones. */
export function frameHead(
  salt: number,
  position: number,
  recordBytes: number,
  sectors: readonly Buffer[],
): Buffer {
  const body = Buffer.allocUnsafe(BODY_BYTES);
  body.writeUInt32BE(salt, 0);
  writeInt64(body, position, POSITION_AT);
  body.writeUInt32BE(recordBytes, RECORD_BYTES_AT);
  body.writeUInt32BE(
    sectors.reduce((sum, chunk) => sum + countBlank(chunk), 0),
    BLANK_SECTORS_AT,
  );
  return Buffer.concat(seal(FORMAT, body));
}

/** Only the journal's last file may end in a torn frame. */
export function parseJournal(
  bytes: Buffer,
  file: { path: string; basePosition: number; salt: number; isLast: boolean },
): JournalContents {
  const contents = { records: [] as StoredRecord[], lastFrameAt: 0, sizeBytes: 0, hasLoss: false };
  for (let at = 0; at + SECTOR_BYTES <= bytes.length;) {
    const head = readHead(bytes.subarray(at, at + FRAME_HEAD_BYTES), file, file.basePosition + at);
    if (head === undefined) {
      if (at === contents.sizeBytes && !isBlank(bytes, at)) contents.hasLoss = true;
      at += SECTOR_BYTES;
      continue;
    }
    if (at > contents.sizeBytes) contents.hasLoss = true;
    const recordsEnd = at + FRAME_HEAD_BYTES + head.recordBytes;
    const end = recordsEnd + paddingAfter(head.recordBytes).length;
    if (end > bytes.length) break;
    const mayBeTorn = file.isLast && end === bytes.length;
    if (mayBeTorn && countBlank(bytes.subarray(at + SECTOR_BYTES)) > head.blankSectors) break;

    let unreadBytes = head.recordBytes;
    for (const record of recordsIn(bytes, file.basePosition, at + FRAME_HEAD_BYTES, recordsEnd)) {
      unreadBytes -= record.sizeBytes;
      if (unreadBytes >= 0) contents.records.push(record);
    }
    if (unreadBytes !== 0) contents.hasLoss = true;
    contents.lastFrameAt = at;
    contents.sizeBytes = at = end;
  }
  return contents;
}

function readHead(
  bytes: Buffer,
  file: { path: string; salt: number },
  position: number,
): FrameHead | undefined {
  if (!bytes.includes(FORMAT.magic)) return undefined;
  try {
    const body = unseal(file.path, FORMAT, bytes);
    if (body.readUInt32BE(0) !== file.salt || readInt64(body, POSITION_AT) !== position) return undefined;
    return {
      recordBytes: body.readUInt32BE(RECORD_BYTES_AT),
      blankSectors: body.readUInt32BE(BLANK_SECTORS_AT),
    };
  } catch (error) {
    if (error instanceof DamagedFileError) return undefined;
    throw error;
  }
}

function countBlank(bytes: Buffer): number {
  let count = 0;
  for (let at = 0; at < bytes.length; at += SECTOR_BYTES) if (isBlank(bytes, at)) count += 1;
  return count;
}

function isBlank(bytes: Buffer, at: number): boolean {
  const end = at + SECTOR_BYTES;
  return bytes[at] === 0 && bytes[end - 1] === 0 && BLANK_SECTOR.compare(bytes, at, end) === 0;
}
