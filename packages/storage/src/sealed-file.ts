// The envelope of every whole file of our own design: magic, version, CRC-32C of the rest, then the body.
// It is the same in every version, or a newer file could not be told from a damaged one.
import { type Disk, DiskError, NewerFormatError, OperatorError } from '@lograft/host';
import { crc32c } from '@lograft/protocol';
import { Parser } from 'binary-parser';

const HEADER_BYTES = 10;
const CRC_AT = 6;
const header = new Parser().string('magic', { length: 4 }).uint16be('version').uint32be('crc');

export interface FileFormat {
  /** Four ASCII characters. */
  readonly magic: string;
  readonly version: number;
  /** For a small file that nothing could rebuild: it is written twice over, and either half will do. */
  readonly isDoubled?: boolean;
}

export class DamagedFileError extends OperatorError {
  constructor(path: string, cause: string) {
    super(`The file ${path} is damaged: ${cause}.`);
  }
}

function checksum(file: Buffer, body: Buffer): number {
  return crc32c(body, crc32c(file.subarray(0, CRC_AT)));
}

/** The bytes of a whole file. */
export function seal(format: FileFormat, body: Buffer): Buffer[] {
  const head = Buffer.alloc(HEADER_BYTES, format.magic, 'ascii');
  head.writeUInt16BE(format.version, 4);
  head.writeUInt32BE(checksum(head, body), CRC_AT);
  return format.isDoubled ? [head, body, head, body] : [head, body];
}

/** Replaces the file durably: a crash at any step leaves either the old contents or the new. */
export async function writeSealedFile(
  disk: Pick<Disk, 'open' | 'rename' | 'syncDirectory'>,
  path: string,
  format: FileFormat,
  body: Buffer,
): Promise<void> {
  const temporaryPath = `${path}.tmp`;
  const file = await disk.open(temporaryPath, 'write');
  try {
    await file.truncate(0);
    await file.write(seal(format, body), 0);
    await file.sync();
  } finally {
    await file.close();
  }
  await disk.rename(temporaryPath, path);
  await disk.syncDirectory(path.slice(0, path.lastIndexOf('/')));
}

/** The body, or undefined if there is no such file. */
export async function readSealedFile(
  disk: Pick<Disk, 'open'>,
  path: string,
  format: FileFormat,
): Promise<Buffer | undefined> {
  const bytes = await readWholeFile(disk, path);
  return bytes && unseal(path, format, bytes);
}

/** The body of what `seal` made. `path` is for the error. */
export function unseal(path: string, format: FileFormat, bytes: Buffer): Buffer {
  if (!format.isDoubled) return unsealOne(path, format, bytes);
  const half = Math.floor(bytes.length / 2);
  try {
    return unsealOne(path, format, bytes.subarray(0, half));
  } catch (error) {
    if (!(error instanceof DamagedFileError)) throw error;
    return unsealOne(path, format, bytes.subarray(half));
  }
}

function unsealOne(path: string, format: FileFormat, bytes: Buffer): Buffer {
  if (bytes.length < HEADER_BYTES) throw new DamagedFileError(path, 'it is cut short');
  const { magic, version, crc } = header.parse(bytes) as FileFormat & { crc: number };
  const body = bytes.subarray(HEADER_BYTES);
  if (magic !== format.magic) throw new DamagedFileError(path, `it does not start with ${format.magic}`);
  if (crc !== checksum(bytes, body)) throw new DamagedFileError(path, 'its checksum is wrong');
  if (version !== format.version)
    throw new NewerFormatError(`The file ${path}`, `version ${version}`, `version ${format.version}`);
  return body;
}

export async function readWholeFile(disk: Pick<Disk, 'open'>, path: string): Promise<Buffer | undefined> {
  const file = await disk.open(path, 'read').catch((error: unknown) => {
    if (error instanceof DiskError && error.code === 'ENOENT') return undefined;
    throw error;
  });
  if (file === undefined) return undefined;
  try {
    const bytes = Buffer.allocUnsafe(await file.size());
    return bytes.subarray(0, await file.read(bytes, 0));
  } finally {
    await file.close();
  }
}
