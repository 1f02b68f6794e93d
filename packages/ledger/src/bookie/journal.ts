// The journal is one stream of frames, cut into files that are named for their first position. There is always a file
// that begins at the mark, and each ends where the next begins, so that a missing one is noticed.
import { type Clock, DiskError, type File } from '@lograft/host';
import { Limiter, type LogDisk } from '@lograft/storage';
import { journalPath } from './file-names.ts';
import { FRAME_HEAD_BYTES, frameHead, paddingAfter, SECTOR_BYTES } from './journal-frame.ts';
import { RECORD_HEADER_BYTES, recordHeader, type StoredRecord } from './record.ts';
import type { WriteCache } from './write-cache.ts';

/** Up to this, a write to the page cache costs less than a trip through the thread pool. */
const MAX_INLINE_BYTES = 256 * 1024;

export interface JournalParts {
  readonly clock: Clock;
  readonly disk: LogDisk;
  readonly directory: string;
  readonly salt: number;
  readonly cache: WriteCache;
  readonly onSynced: (records: readonly StoredRecord[]) => void;
  readonly onFailure: (error: DiskError) => void;
}

interface Frame {
  readonly position: number;
  readonly records: StoredRecord[];
  readonly isSynced: Promise<boolean>;
}

export class Journal {
  private readonly lane = new Limiter(1);
  private file: File | undefined;
  private gathering: Frame | undefined;
  private syncedEnd: number;
  private hasFragment = false;

  /** Goes on at `end` in the file that begins at `basePosition`. */
  constructor(
    private readonly parts: JournalParts,
    private basePosition: number,
    public end: number,
  ) {
    this.syncedEnd = end;
  }

  /** Copies the bytes. Says whether they were synced; all that is appended during one sync shares the next. */
  append(ledgerId: number, entryId: number, bytes: Buffer): Promise<boolean> {
    const { cache } = this.parts;
    const frame = (this.gathering ??= this.beginFrame());
    const sizeBytes = RECORD_HEADER_BYTES + bytes.length;
    cache.write(recordHeader(ledgerId, entryId, bytes.length), this.end);
    cache.write(bytes, this.end + RECORD_HEADER_BYTES);
    frame.records.push({ ledgerId, entryId, position: this.end, sizeBytes });
    this.end += sizeBytes;
    return frame.isSynced;
  }

  /** Begins a new file, and gives its position. Every record before it has been reported as synced. */
  roll(): Promise<number> {
    return this.lane.run(async () => {
      if (this.syncedEnd > this.basePosition) {
        if (this.hasFragment) await this.prepareFile();
        this.basePosition = this.syncedEnd;
        await this.closeFile();
      }
      await this.prepareFile();
      return this.basePosition;
    });
  }

  close(): Promise<void> {
    return this.lane.run(() => this.closeFile());
  }

  private beginFrame(): Frame {
    const frame: Frame = {
      position: this.end,
      records: [],
      isSynced: this.lane.run(() => this.commit(frame)),
    };
    this.end += FRAME_HEAD_BYTES;
    return frame;
  }

  private async commit(frame: Frame): Promise<boolean> {
    await new Promise<void>((resolve) => this.parts.clock.endOfTurn(resolve));
    if (this.gathering !== frame) return false;
    const chunks = this.endFrame(frame);
    const { end } = this;
    try {
      const file = await this.prepareFile();
      const [only] = chunks;
      const at = frame.position - this.basePosition;
      if (chunks.length === 1 && only !== undefined && only.length <= MAX_INLINE_BYTES)
        file.writeNow(only, at);
      else await file.write(chunks, at);
      await file.sync();
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
      // The frame that has gathered meanwhile goes too: its records have positions beyond a hole.
      this.gathering = undefined;
      this.end = this.syncedEnd;
      this.hasFragment = true;
      this.parts.onFailure(error);
      return false;
    }
    this.syncedEnd = end;
    this.parts.onSynced(frame.records);
    return true;
  }

  private endFrame({ position }: Frame): Buffer[] {
    const { cache, salt } = this.parts;
    const recordBytes = this.end - position - FRAME_HEAD_BYTES;
    const padding = paddingAfter(recordBytes);
    cache.write(padding, this.end);
    this.end += padding.length;
    this.gathering = undefined;
    cache.write(
      frameHead(salt, position, recordBytes, cache.views(position + SECTOR_BYTES, this.end)),
      position,
    );
    return cache.views(position, this.end);
  }

  /** Its name is durable, and so is the removal of what a failed write left, which a power cut could mix with the next. */
  private async prepareFile(): Promise<File> {
    const { disk, directory } = this.parts;
    if (this.file === undefined) {
      const file = await disk.open(journalPath(directory, this.basePosition), 'write');
      await disk.syncDirectory(directory).catch(async (error: unknown) => {
        await file.close();
        throw error;
      });
      this.file = file;
    }
    if (this.hasFragment) {
      await this.file.truncate(this.syncedEnd - this.basePosition);
      await this.file.sync();
      this.hasFragment = false;
    }
    return this.file;
  }

  private async closeFile(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close();
  }
}
