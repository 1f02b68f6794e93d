import type { File } from '@lograft/host';
import {
  BATCH_HEADER_BYTES,
  type BatchEnvelope,
  type BatchHeader,
  crc32c,
  readBatchHeader,
} from '@lograft/protocol';

/** For reading every byte of a file. */
export const SCAN_WINDOW_BYTES = 256 * 1024;
/** For skipping from an index entry to a batch close by. */
export const SEEK_WINDOW_BYTES = 8 * 1024;

const CRC_COVERS_FROM = 21;

/** Whether these could be the first bytes of a batch that fits in `roomBytes`. */
export function isFramed(header: BatchEnvelope, roomBytes: number): boolean {
  return header.magic === 2 && header.sizeBytes >= BATCH_HEADER_BYTES && header.sizeBytes <= roomBytes;
}

/** Walks the batches of a file through one window, so that a damaged length costs no memory. */
export class BatchCursor {
  private memory = Buffer.alloc(0);
  private window = this.memory;
  private windowPosition = 0;

  constructor(
    private readonly file: Pick<File, 'read'>,
    public position: number,
    private readonly endPosition: number,
    private readonly windowBytes: number,
  ) {}

  get isAtEnd(): boolean {
    return this.position >= this.endPosition;
  }

  /** Undefined unless a whole batch seems to start here. */
  async header(): Promise<BatchHeader | undefined> {
    const bytes = await this.view(this.position, BATCH_HEADER_BYTES);
    if (bytes.length < BATCH_HEADER_BYTES) return undefined;
    const header = readBatchHeader(bytes);
    return isFramed(header, this.endPosition - this.position) ? header : undefined;
  }

  async hasValidCrc(header: BatchHeader): Promise<boolean> {
    const end = this.position + header.sizeBytes;
    let crc = 0;
    for (let at = this.position + CRC_COVERS_FROM; at < end; at += this.windowBytes) {
      crc = crc32c(await this.view(at, Math.min(this.windowBytes, end - at)), crc);
    }
    return crc === header.crc;
  }

  /** The batch, lent until the next call. */
  bytes(header: BatchHeader): Promise<Buffer> {
    return this.view(this.position, header.sizeBytes);
  }

  skip(header: BatchHeader): void {
    this.position += header.sizeBytes;
  }

  /** Shorter than asked where the file ends. */
  private async view(position: number, sizeBytes: number): Promise<Buffer> {
    const from = position - this.windowPosition;
    if (from >= 0 && from + sizeBytes <= this.window.length) {
      return this.window.subarray(from, from + sizeBytes);
    }
    const wantedBytes = Math.min(Math.max(sizeBytes, this.windowBytes), this.endPosition - position);
    if (this.memory.length < wantedBytes) this.memory = Buffer.allocUnsafe(wantedBytes);
    const readBytes = await this.file.read(this.memory.subarray(0, wantedBytes), position);
    this.window = this.memory.subarray(0, readBytes);
    this.windowPosition = position;
    return this.window.subarray(0, sizeBytes);
  }
}
