// All of a node's Raft state, in one file, so that the snapshot, the log and the vote can never disagree.
//
//   header      magic (4), version (2), marker (8), CRC-32C of those (4)
//   frames      marker (8), CRC-32C of the rest (4), payload size (4), payload
//
// The first frame is a checkpoint, written with the header under another name and then renamed. Each later
// frame is one group commit, begun only after the one before it was synced. So only the last frame can be
// torn, and a bad frame with the file's random marker anywhere behind it is damage. After each sync the marker
// that will begin the next frame is written at once, so that damage to the last frame is not taken for a tear.
// Zeros follow it: room that is already the file's, so that a topic can be deleted on a disk that has none left.
import { type File, type Host, NewerFormatError } from '@lograft/host';
import { bytes, crc32c, int64, Schema, string, struct, structs, totalBytes } from '@lograft/protocol';
import { DamagedFileError, isDiskFull, readWholeFile } from '@lograft/storage';
import { Parser } from 'binary-parser';
import type { Ballot, DurableState, Write } from './core/core.ts';
import type { Entry, EntryRun, Snapshot } from './core/log.ts';
import type { Founding } from './founding.ts';
import { entries, identityFields, members } from './tables.ts';

const FILE_NAME = 'raft.log';
const MAGIC = 'LGRF';
const FORMAT_VERSION = 1;
const MARKER_BYTES = 8;
const HEADER_BYTES = 18;
const FRAME_HEADER_BYTES = 16;
const FRAME_CHECKED_AT = 12;
/** No term or index gets this far, and counting on from it stays exact. */
const MAX_COUNT = 2 ** 52;

const fileHeader = new Parser()
  .string('magic', { length: 4 })
  .uint16be('version')
  .buffer('marker', { length: MARKER_BYTES })
  .uint32be('crc');
const frameHeader = new Parser()
  .buffer('marker', { length: MARKER_BYTES })
  .uint32be('crc')
  .uint32be('sizeBytes');

const updateFields = { term: int64, votes: structs(identityFields), firstIndex: int64, entries };
const Update = new Schema(updateFields);
const Checkpoint = new Schema({
  founding: struct({ clusterId: string, founders: members }),
  snapshot: struct({ lastIndex: int64, lastTerm: int64, voters: members, state: bytes }),
  update: struct(updateFields),
});

type Ports = Pick<Host, 'disk' | 'random' | 'logger'>;
type NewFile = { readonly marker: Buffer; readonly chunks: Buffer[] };
type Tail = { readonly file: File; readonly marker: Buffer; sizeBytes: number; spareEnd: number };
type LastEntry = { readonly index: number; readonly term: number };

export interface Stored {
  readonly file: LogFile;
  readonly state: DurableState;
}

/** The caller keeps one call in flight at a time, and makes none after a failure. */
export class LogFile {
  private constructor(
    private readonly host: Ports,
    private readonly directory: string,
    private readonly spareBytes: number,
    readonly founding: Founding,
    private tail: Tail,
    private last: LastEntry | undefined,
  ) {}

  static async create(host: Ports, directory: string, founding: Founding, spareBytes = 0): Promise<Stored> {
    const snapshot = { lastIndex: 0, lastTerm: 0, voters: founding.founders, state: Buffer.alloc(0) };
    const state = { term: 0, votedFor: null, snapshot, firstIndex: 1, entries: [] };
    // The log will hold the hashes of passwords.
    await host.disk.makeDirectory(directory, { isPrivate: true });
    await host.disk.syncDirectory(
      directory.slice(0, directory.lastIndexOf('/') + 1).replace(/(.)\/$/, '$1') || '.',
    );
    const checkpoint = encodeCheckpoint(host, founding, snapshot, state);
    await writeTemporary(host, directory, checkpoint);
    const tail = await adoptTemporary(host, directory, checkpoint);
    return { file: new LogFile(host, directory, spareBytes, founding, tail, undefined), state };
  }

  /** Undefined if this directory is in no cluster yet. */
  static async open(host: Ports, directory: string, spareBytes = 0): Promise<Stored | undefined> {
    const path = `${directory}/${FILE_NAME}`;
    const contents = await readWholeFile(host.disk, path);
    if (contents === undefined) return undefined;
    const marker = readMarker(path, contents);
    const { payloads, sizeBytes } = readFrames(path, contents, marker);
    const { founding, state } = replay(path, payloads);

    const file = await host.disk.open(path, 'write');
    const tail = { file, marker, sizeBytes, spareEnd: contents.length };
    try {
      const rest = contents.subarray(sizeBytes + MARKER_BYTES);
      if (!rest.equals(Buffer.alloc(rest.length))) {
        host.logger.info({ path, position: sizeBytes }, 'Cut a torn write from the Raft log');
        await file.truncate(sizeBytes);
        tail.spareEnd = sizeBytes;
      }
      // What a killed process wrote may be only in the page cache, and promises are about to rest on it. If its
      // sync failed, the kernel has given up on those pages, and only writing them again makes it try.
      const lastFrameAt = sizeBytes - FRAME_HEADER_BYTES - (payloads.at(-1)?.length ?? 0);
      await file.write([contents.subarray(lastFrameAt, sizeBytes)], lastFrameAt);
      await file.sync();
      await host.disk.syncDirectory(directory);
      await markEnd(tail, spareBytes);
    } catch (error) {
      await file.close();
      throw error;
    }
    const last = lastOf({ firstIndex: state.snapshot.lastIndex + 1, entries: state.entries });
    return { file: new LogFile(host, directory, spareBytes, founding, tail, last), state };
  }

  /** Says whether the disk had room for it. If not, the next call must be for the same write. */
  async write(write: Write): Promise<boolean> {
    const { snapshot, firstIndex, entries } = write;
    const isReplaced = snapshot !== null && (await this.replace(snapshot, write));
    // A snapshot only saves room, if the file has its entries. To wait for one could keep a full disk from being freed.
    const mayAppend = snapshot === null || this.holds(snapshot);
    if (!isReplaced && !(mayAppend && (await this.append(write)))) return false;
    if (entries.length > 0 || firstIndex - 1 !== this.last?.index) this.last = lastOf(write);
    await markEnd(this.tail, this.spareBytes);
    return true;
  }

  close(): Promise<void> {
    return this.tail.file.close();
  }

  /** One leader wrote all the entries of a term, so a log that has a later one of them has the earlier. */
  private holds({ lastIndex, lastTerm }: Snapshot): boolean {
    return this.last?.term === lastTerm && this.last.index >= lastIndex;
  }

  private async append(write: Write): Promise<boolean> {
    const { tail } = this;
    const payload = Update.encode(updateOf(write));
    if (!(await fits(tail.file.write(frame(tail.marker, payload), tail.sizeBytes)))) return false;
    await tail.file.sync();
    tail.sizeBytes += FRAME_HEADER_BYTES + payload.length;
    return true;
  }

  private async replace(snapshot: Snapshot, write: Write): Promise<boolean> {
    const { host, directory } = this;
    const checkpoint = encodeCheckpoint(host, this.founding, snapshot, write);
    // Each attempt begins the file anew, so even a sync that failed for want of room may be tried again.
    if (!(await fits(writeTemporary(host, directory, checkpoint)))) {
      await host.disk.remove(`${directory}/${FILE_NAME}.tmp`);
      return false;
    }
    // Windows does not replace a file that is open.
    await this.tail.file.close();
    this.tail = await adoptTemporary(host, directory, checkpoint);
    return true;
  }
}

function lastOf({ firstIndex, entries }: EntryRun): LastEntry | undefined {
  const entry = entries.at(-1);
  return entry && { index: firstIndex + entries.length - 1, term: entry.term };
}

function updateOf({ term, votedFor, firstIndex, entries }: Ballot & EntryRun) {
  return { term, votes: votedFor === null ? [] : [votedFor], firstIndex, entries };
}

/** Says whether a write succeeded. Any failure but a full disk is thrown on. */
async function fits(writing: Promise<void>): Promise<boolean> {
  try {
    await writing;
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  }
}

/** Writes the next frame's marker, and renews the spare room once half of it is used. Neither is needed for safety. */
async function markEnd(tail: Tail, spareBytes: number): Promise<void> {
  const { file, marker, sizeBytes } = tail;
  if (tail.spareEnd - sizeBytes >= spareBytes / 2) await fits(file.write([marker], sizeBytes));
  else if (await fits(file.write([marker, Buffer.alloc(spareBytes)], sizeBytes)))
    tail.spareEnd = sizeBytes + MARKER_BYTES + spareBytes;
}

function encodeCheckpoint(
  { random }: Ports,
  founding: Founding,
  snapshot: Snapshot,
  rest: Ballot & EntryRun,
): NewFile {
  const marker = random.bytes(MARKER_BYTES);
  const header = Buffer.alloc(HEADER_BYTES, MAGIC, 'ascii');
  header.writeUInt16BE(FORMAT_VERSION, 4);
  marker.copy(header, 6);
  header.writeUInt32BE(crc32c(header.subarray(0, -4)), HEADER_BYTES - 4);
  const payload = Checkpoint.encode({ founding, snapshot, update: updateOf(rest) });
  return { marker, chunks: [header, ...frame(marker, payload)] };
}

async function writeTemporary({ disk }: Ports, directory: string, { chunks }: NewFile): Promise<void> {
  const file = await disk.open(`${directory}/${FILE_NAME}.tmp`, 'write');
  try {
    await file.truncate(0);
    await file.write(chunks, 0);
    await file.sync();
  } finally {
    await file.close();
  }
}

async function adoptTemporary(
  { disk }: Ports,
  directory: string,
  { marker, chunks }: NewFile,
): Promise<Tail> {
  const path = `${directory}/${FILE_NAME}`;
  await disk.rename(`${path}.tmp`, path);
  await disk.syncDirectory(directory);
  const sizeBytes = totalBytes(chunks);
  return { file: await disk.open(path, 'write'), marker, sizeBytes, spareEnd: sizeBytes };
}

function frame(marker: Buffer, payload: Buffer): Buffer[] {
  const header = Buffer.alloc(FRAME_HEADER_BYTES, marker);
  header.writeUInt32BE(payload.length, FRAME_CHECKED_AT);
  header.writeUInt32BE(crc32c(payload, crc32c(header.subarray(FRAME_CHECKED_AT))), MARKER_BYTES);
  return [header, payload];
}

function readMarker(path: string, contents: Buffer): Buffer {
  if (contents.length < HEADER_BYTES) throw new DamagedFileError(path, 'it is cut short');
  const header = fileHeader.parse(contents) as {
    magic: string;
    version: number;
    marker: Buffer;
    crc: number;
  };
  if (header.magic !== MAGIC) throw new DamagedFileError(path, `it does not start with ${MAGIC}`);
  if (header.crc !== crc32c(contents.subarray(0, HEADER_BYTES - 4))) {
    throw new DamagedFileError(path, 'the checksum of its header is wrong');
  }
  if (header.version !== FORMAT_VERSION)
    throw new NewerFormatError(`The file ${path}`, `version ${header.version}`, `version ${FORMAT_VERSION}`);
  return Buffer.from(header.marker);
}

function readFrames(
  path: string,
  contents: Buffer,
  marker: Buffer,
): { payloads: Buffer[]; sizeBytes: number } {
  const payloads: Buffer[] = [];
  let position = HEADER_BYTES;
  while (position + FRAME_HEADER_BYTES <= contents.length) {
    const rest = contents.subarray(position);
    const header = frameHeader.parse(rest) as { marker: Buffer; crc: number; sizeBytes: number };
    const end = FRAME_HEADER_BYTES + header.sizeBytes;
    if (!marker.equals(header.marker) || end > rest.length) break;
    if (header.crc !== crc32c(rest.subarray(FRAME_CHECKED_AT, end))) break;
    payloads.push(rest.subarray(FRAME_HEADER_BYTES, end));
    position += end;
  }
  if (contents.includes(marker, position + 1)) {
    throw new DamagedFileError(path, `the write at byte ${position} is unreadable, and it is not the last`);
  }
  return { payloads, sizeBytes: position };
}

function replay(path: string, [first, ...rest]: Buffer[]): { founding: Founding; state: DurableState } {
  if (first === undefined) throw new DamagedFileError(path, 'its snapshot is unreadable');
  const { founding, snapshot, update: opening } = Checkpoint.decode(first);
  const updates = rest.map((payload) => Update.decode(payload));
  const entries: Entry[] = opening.entries;
  for (const update of updates) {
    const keptCount = update.firstIndex - snapshot.lastIndex - 1;
    if (keptCount < 0 || keptCount > entries.length) {
      throw new DamagedFileError(path, `the entries before index ${update.firstIndex} are missing`);
    }
    entries.length = keptCount;
    for (const entry of update.entries) entries.push(entry);
  }
  const { term, votes } = updates.at(-1) ?? opening;
  if ([term, snapshot.lastIndex].some((count) => count < 0 || count > MAX_COUNT))
    throw new DamagedFileError(path, 'its term or its index is impossible');
  return { founding, state: { term, votedFor: votes[0] ?? null, snapshot, entries } };
}
