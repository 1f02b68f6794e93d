// All of a node's Raft state, in one file, so that the snapshot, the log and the vote can never disagree.
//
//   header      magic (4), version (2), marker (8), CRC-32C of those (4)
//   frames      marker (8), CRC-32C of the rest (4), payload size (4), payload
//
// The first frame is a checkpoint, written with the header under another name and then renamed. Each later
// frame is one group commit, begun only after the one before it was synced. So only the last frame can be
// torn, and a bad frame with the file's random marker anywhere behind it is damage. After each sync the marker
// that will begin the next frame is written at once, so that damage to the last frame is not taken for a tear.
import { type File, type Host, OperatorError } from '@lograft/host';
import { bytes, crc32c, int64, Schema, string, struct, structs } from '@lograft/protocol';
import { DamagedFileError, readWholeFile } from '@lograft/storage';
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
type Tail = { readonly file: File; readonly marker: Buffer; sizeBytes: number };

export interface Stored {
  readonly file: LogFile;
  readonly state: DurableState;
}

/** The caller keeps one call in flight at a time, and makes none after a failure. */
export class LogFile {
  private constructor(
    private readonly host: Ports,
    private readonly directory: string,
    readonly founding: Founding,
    private tail: Tail,
  ) {}

  static async create(host: Ports, directory: string, founding: Founding): Promise<Stored> {
    const snapshot = { lastIndex: 0, lastTerm: 0, voters: founding.founders, state: Buffer.alloc(0) };
    const state = { term: 0, votedFor: null, snapshot, firstIndex: 1, entries: [] };
    // The log will hold the hashes of passwords.
    await host.disk.makeDirectory(directory, { isPrivate: true });
    await host.disk.syncDirectory(
      directory.slice(0, directory.lastIndexOf('/') + 1).replace(/(.)\/$/, '$1') || '.',
    );
    const tail = await writeCheckpoint(host, directory, founding, snapshot, state);
    return { file: new LogFile(host, directory, founding, tail), state };
  }

  /** Undefined if this directory is in no cluster yet. */
  static async open(host: Ports, directory: string): Promise<Stored | undefined> {
    const path = `${directory}/${FILE_NAME}`;
    const contents = await readWholeFile(host.disk, path);
    if (contents === undefined) return undefined;
    const marker = readMarker(path, contents);
    const { payloads, sizeBytes } = readFrames(path, contents, marker);
    const { founding, state } = replay(path, payloads);

    const file = await host.disk.open(path, 'write');
    try {
      if (sizeBytes + MARKER_BYTES < contents.length) {
        host.logger.info(
          { path, sizeBytes: contents.length - sizeBytes },
          'Cut a torn write from the Raft log',
        );
        await file.truncate(sizeBytes);
      }
      // What a killed process wrote may be only in the page cache, and promises are about to rest on it. If its
      // sync failed, the kernel has given up on those pages, and only writing them again makes it try.
      const lastFrameAt = sizeBytes - FRAME_HEADER_BYTES - (payloads.at(-1)?.length ?? 0);
      await file.write([contents.subarray(lastFrameAt, sizeBytes)], lastFrameAt);
      await Promise.all([file.sync(), host.disk.syncDirectory(directory)]);
      await file.write([marker], sizeBytes);
    } catch (error) {
      await file.close();
      throw error;
    }
    return { file: new LogFile(host, directory, founding, { file, marker, sizeBytes }), state };
  }

  async write(write: Write): Promise<void> {
    const { host, directory, founding, tail } = this;
    if (write.snapshot !== null) {
      this.tail = await writeCheckpoint(host, directory, founding, write.snapshot, write, tail.file);
      return;
    }
    const payload = Update.encode(updateOf(write));
    await tail.file.write(frame(tail.marker, payload), tail.sizeBytes);
    await tail.file.sync();
    tail.sizeBytes += FRAME_HEADER_BYTES + payload.length;
    await tail.file.write([tail.marker], tail.sizeBytes);
  }

  close(): Promise<void> {
    return this.tail.file.close();
  }
}

function updateOf({ term, votedFor, firstIndex, entries }: Ballot & EntryRun) {
  return { term, votes: votedFor === null ? [] : [votedFor], firstIndex, entries };
}

async function writeCheckpoint(
  { disk, random }: Ports,
  directory: string,
  founding: Founding,
  snapshot: Snapshot,
  rest: Ballot & EntryRun,
  replaced?: File,
): Promise<Tail> {
  const marker = random.bytes(MARKER_BYTES);
  const header = Buffer.alloc(HEADER_BYTES, MAGIC, 'ascii');
  header.writeUInt16BE(FORMAT_VERSION, 4);
  marker.copy(header, 6);
  header.writeUInt32BE(crc32c(header.subarray(0, -4)), HEADER_BYTES - 4);
  const payload = Checkpoint.encode({ founding, snapshot, update: updateOf(rest) });

  const path = `${directory}/${FILE_NAME}`;
  const temporary = await disk.open(`${path}.tmp`, 'write');
  try {
    await temporary.truncate(0);
    await temporary.write([header, ...frame(marker, payload)], 0);
    await temporary.sync();
  } finally {
    await temporary.close();
  }
  // Windows does not replace a file that is open.
  await replaced?.close();
  await disk.rename(`${path}.tmp`, path);
  await disk.syncDirectory(directory);
  const sizeBytes = HEADER_BYTES + FRAME_HEADER_BYTES + payload.length;
  return { file: await disk.open(path, 'write'), marker, sizeBytes };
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
  if (header.version !== FORMAT_VERSION) {
    throw new OperatorError(
      `The file ${path} has format ${header.version}, and this release reads ${FORMAT_VERSION}.`,
    );
  }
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
