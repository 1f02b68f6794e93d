// Reads from the segment files. Every batch is checked on the way out, the fields outside its CRC included.
import { BATCH_HEADER_BYTES, batchCrc, type BufferPool, readBatchEnvelope } from '@lograft/protocol';
import { isFramed, SEEK_WINDOW_BYTES } from './batch-cursor.ts';
import { CorruptLogError } from './errors.ts';
import type { OffsetIndexEntry } from './index-entries.ts';
import type { LogContents } from './log-contents.ts';
import type { ReadAhead } from './read-ahead.ts';
import { badCrc, badHeader, belongs, walk } from './segment-walk.ts';
import type { Segment } from './segment.ts';
import { NO_CHUNKS } from './tail-cache.ts';
import type { LogSlice, ReadRange } from './types.ts';

/** Bounds how long the checking of one read holds the event loop. */
const MAX_READ_BYTES = 4 * 1024 * 1024;
const MAX_BOOKMARKS = 8;

/** The start of a batch. */
interface Place {
  readonly segment: Segment;
  readonly position: number;
  /** Where the batch before it ended. */
  readonly offset: number;
  /** The least that the batch can take up. */
  readonly sizeBytes: number;
  /** What the index says of the batch, where `offset` is only a guess. No CRC covers a base offset. */
  readonly lastOffset?: number;
}

export interface ReaderHome {
  readonly pool: BufferPool;
  readonly readAhead: ReadAhead;
}

export class LogReader {
  /** Where recent reads stopped, by offset. A reader that carries on from there needs no index and no seek. */
  private readonly bookmarks = new Map<number, Place>();

  constructor(
    private readonly contents: LogContents,
    private readonly home: ReaderHome,
  ) {}

  /** From one segment. Undefined if that was retired meanwhile. */
  async read(range: ReadRange): Promise<LogSlice | undefined> {
    const { contents } = this;
    if (range.maxBytes < BATCH_HEADER_BYTES && !range.atLeastOne) return NO_CHUNKS;
    // Fixed before the first wait, so that what is appended meanwhile stays out.
    const fixed = { ...range, limitOffset: Math.min(range.limitOffset, contents.endOffset) };
    const segment = contents.segmentsFrom(range.offset).next().value;
    if (segment === undefined) return NO_CHUNKS;
    try {
      const bookmark = this.bookmarks.get(range.offset);
      this.bookmarks.delete(range.offset);
      const read =
        bookmark?.segment === segment
          ? await this.readOn(bookmark, fixed)
          : await this.readAnew(segment, fixed);
      if (!contents.isRetired) return read;
      read.release();
    } catch (error) {
      if (!contents.isRetired && !segment.isRetired) throw error;
    }
    return undefined;
  }

  private async readAnew(segment: Segment, range: ReadRange): Promise<LogSlice> {
    const { baseOffset, skippedOffsets } = segment.extent;
    const placeAt = (position: number, offset: number): Place => ({
      segment,
      position,
      offset,
      sizeBytes: BATCH_HEADER_BYTES,
    });
    if (range.offset <= baseOffset) return this.readAt(placeAt(0, baseOffset), range);
    const { before, after } = await segment.entriesAroundOffset(range.offset);
    // Entries far apart are mostly of adjacent batches, which saves seeking. Without gaps in the offsets, a wrong
    // guess fails the check of the first header.
    const followsEntry = before?.offset === range.offset - 1 && skippedOffsets === 0;
    if (followsEntry && after !== undefined && after.position - before.position > SEEK_WINDOW_BYTES) {
      try {
        return await this.readAt(
          { ...placeAt(after.position, range.offset), lastOffset: after.offset },
          range,
        );
      } catch (error) {
        if (!(error instanceof CorruptLogError)) throw error;
      }
    }
    return this.readAt(await this.seek(segment, before, range.offset), range);
  }

  private async seek(segment: Segment, entry: OffsetIndexEntry | undefined, offset: number): Promise<Place> {
    for await (const { header, cursor } of walk(segment, this.contents.epochs, entry, SEEK_WINDOW_BYTES)) {
      if (header.lastOffset < offset) continue;
      return { segment, position: cursor.position, offset: header.baseOffset, sizeBytes: header.sizeBytes };
    }
    const { sizeBytes, baseOffset } = segment.extent;
    throw new CorruptLogError(segment.file.path, sizeBytes, baseOffset, `it ends before offset ${offset}`);
  }

  /** For a reader that carries on where it stopped, and so is likely to do that again. */
  private async readOn(place: Place, range: ReadRange): Promise<LogSlice> {
    const { readAhead } = this.home;
    let read = await readAhead.take(place);
    if (
      read === undefined ||
      read.sizeBytes === 0 ||
      read.sizeBytes > range.maxBytes ||
      read.endOffset > range.limitOffset
    ) {
      read?.release();
      read = await this.readAt(place, range);
    }
    const slice = read;
    // Begun only once this reply has left, when the client is busy with it. Sooner, it would slow the sending.
    const release = (): void => {
      slice.release();
      this.readAheadFrom(slice.endOffset, range);
    };
    return { ...slice, release };
  }

  private readAheadFrom(offset: number, { limitOffset, maxBytes }: ReadRange): void {
    const place = this.bookmarks.get(offset);
    if (place === undefined || offset >= limitOffset || place.segment.isRetired) return;
    // Near the end of the log, a read made now would miss what is appended before the reader is back.
    if (place.position + maxBytes > place.segment.extent.sizeBytes) return;
    this.home.readAhead.begin(place, Math.min(maxBytes, MAX_READ_BYTES), () =>
      this.readAt(place, { offset, limitOffset, maxBytes, atLeastOne: false }),
    );
  }

  private async readAt(place: Place, range: ReadRange): Promise<LogSlice> {
    if (place.sizeBytes > range.maxBytes && !range.atLeastOne) {
      this.bookmark(place);
      return NO_CHUNKS;
    }
    const { segment, position } = place;
    const wantedBytes = Math.max(place.sizeBytes, Math.min(range.maxBytes, MAX_READ_BYTES));
    const lease = this.home.pool.lease(Math.min(wantedBytes, segment.extent.sizeBytes - position));
    let next: Place;
    try {
      const readBytes = await segment.file.read(lease.bytes, position);
      if (readBytes < place.sizeBytes)
        throw new CorruptLogError(segment.file.path, position, place.offset, 'it is cut short');
      next = this.check(lease.bytes.subarray(0, readBytes), place, range.limitOffset);
    } catch (error) {
      lease.release();
      throw error;
    }
    const sizeBytes = next.position - position;
    if (sizeBytes === 0) {
      lease.release();
      // The first batch has turned out larger than was known.
      return next.sizeBytes > place.sizeBytes ? this.readAt(next, range) : NO_CHUNKS;
    }
    this.bookmark(next);
    return {
      chunks: [lease.bytes.subarray(0, sizeBytes)],
      sizeBytes,
      endOffset: next.offset,
      release: () => lease.release(),
    };
  }

  /** Passes over the whole, sound batches below the limit. Damage is reported once it is the first thing read. */
  private check(bytes: Buffer, place: Place, limitOffset: number): Place {
    const { segment, position, lastOffset } = place;
    let { offset } = place;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    let at = 0;
    let sizeBytes = BATCH_HEADER_BYTES;
    let damage: typeof badCrc | undefined;
    while (at + BATCH_HEADER_BYTES <= bytes.length) {
      const header = readBatchEnvelope(view, at);
      if (
        !isFramed(header, segment.extent.sizeBytes - position - at) ||
        !belongs(header, segment, this.contents.epochs, offset) ||
        (at === 0 && lastOffset !== undefined && header.lastOffset !== lastOffset)
      ) {
        damage = badHeader;
        break;
      }
      if (header.lastOffset >= limitOffset) break;
      if (at + header.sizeBytes > bytes.length) {
        sizeBytes = header.sizeBytes;
        break;
      }
      if (batchCrc(bytes, at, at + header.sizeBytes) !== header.crc) {
        damage = badCrc;
        break;
      }
      at += header.sizeBytes;
      offset = header.lastOffset + 1;
    }
    if (damage !== undefined && at === 0) throw damage(segment, position, offset);
    return { segment, position: position + at, offset, sizeBytes };
  }

  private bookmark(place: Place): void {
    this.bookmarks.set(place.offset, place);
    const [oldest] = this.bookmarks.keys();
    if (oldest !== undefined && this.bookmarks.size > MAX_BOOKMARKS) this.bookmarks.delete(oldest);
  }
}
