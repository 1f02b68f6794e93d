// A `.log` file and its two indexes. An index is only a shortcut: one that fails its checksum is rebuilt from the log.
import { type Clock, DiskError, type Logger } from '@lograft/host';
import type { BatchHeader } from '@lograft/protocol';
import { BatchCursor, SCAN_WINDOW_BYTES } from './batch-cursor.ts';
import { CorruptLogError, LogClosedError } from './errors.ts';
import { emptyExtent, extend, type Extent, NO_TIMESTAMP } from './extent.ts';
import { pathAt } from './file-names.ts';
import {
  type EntryLayout,
  offsetEntries,
  type OffsetIndexEntry,
  timeEntries,
  type TimeIndexEntry,
} from './index-entries.ts';
import { IndexFile, type IndexPrefix, type Neighbours } from './index-file.ts';
import type { IndexUpkeep } from './index-upkeep.ts';
import { Limiter } from './limiter.ts';
import { type LogDisk, SharedFile } from './log-disk.ts';
import { isOutOfReach } from './roll-policy.ts';

export interface SegmentHome {
  readonly directory: string;
  readonly clock: Clock;
  readonly disk: LogDisk;
  readonly indexes: IndexUpkeep;
  readonly logger: Logger;
}

/** All that it takes to use a segment without reading it. */
export interface SegmentSummary {
  readonly extent: Extent;
  readonly offsetIndexCrc: number;
  readonly timeIndexCrc: number;
  readonly untimedWallMs: number;
}

/** Ends the names of its files. */
type Stage = '' | '.cleaned';

export class Segment {
  readonly extent: Extent;
  readonly file: SharedFile;
  /** When a batch with no timestamp was last added, or -1. Kafka goes by the file's modification time. */
  untimedWallMs: number;
  isRetired = false;
  private readonly offsetIndex: IndexFile<OffsetIndexEntry>;
  private readonly timeIndex: IndexFile<TimeIndexEntry>;
  private readonly indexLane = new Limiter(1);

  constructor(
    private readonly home: SegmentHome,
    summary: SegmentSummary,
    stage: Stage = '',
  ) {
    const { disk, directory } = home;
    const { baseOffset } = summary.extent;
    const indexOf = <Entry>(layout: EntryLayout<Entry>, settled: IndexPrefix): IndexFile<Entry> =>
      new IndexFile(
        disk,
        pathAt(directory, baseOffset, `${layout.suffix}${stage}`),
        layout,
        baseOffset,
        settled,
      );
    this.extent = summary.extent;
    this.untimedWallMs = summary.untimedWallMs;
    this.file = new SharedFile(disk, pathAt(directory, baseOffset, `.log${stage}`));
    this.offsetIndex = indexOf(offsetEntries, offsetPrefix(summary));
    this.timeIndex = indexOf(timeEntries, timePrefix(summary));
  }

  /** A segment of which nothing is known yet. Touches no file. */
  static blank(home: SegmentHome, baseOffset: number, indexIntervalBytes: number, stage?: Stage): Segment {
    const extent = emptyExtent(baseOffset, indexIntervalBytes);
    return new Segment(
      home,
      { extent, offsetIndexCrc: 0, timeIndexCrc: 0, untimedWallMs: NO_TIMESTAMP },
      stage,
    );
  }

  static async create(home: SegmentHome, baseOffset: number, indexIntervalBytes: number): Promise<Segment> {
    const segment = Segment.blank(home, baseOffset, indexIntervalBytes);
    await segment.createFiles();
    return segment;
  }

  /** The log file comes last, so that a failure leaves no segment behind. */
  async createFiles(): Promise<void> {
    for (const { path } of [this.offsetIndex, this.timeIndex]) {
      await this.home.disk.withFile(path, () => Promise.resolve());
    }
    await this.file.use(() => Promise.resolve());
  }

  /** When its first batch was written, by the records' own word if they have one. */
  get firstWallMs(): number {
    return this.extent.firstTimestamp >= 0 ? this.extent.firstTimestamp : this.lastWallMs;
  }

  get lastWallMs(): number {
    return this.extent.maxTimestamp >= 0 ? this.extent.maxTimestamp : this.untimedWallMs;
  }

  /** Whether the batch's offsets could come next. The CRC does not cover its base offset. */
  canFollow(header: BatchHeader): boolean {
    return (
      header.baseOffset >= this.extent.endOffset &&
      header.lastOffset >= header.baseOffset &&
      header.lastOffset < Number.MAX_SAFE_INTEGER &&
      !isOutOfReach(this.extent.baseOffset, header)
    );
  }

  /** Takes note of a batch that is in the file. True if it earned an index entry. */
  add(header: BatchHeader): boolean {
    const { extent } = this;
    if (header.maxTimestamp < 0) this.untimedWallMs = this.home.clock.wallMs();
    const earned = extend(extent, header);
    if (earned === 'none') return false;
    this.offsetIndex.add({ offset: header.lastOffset, position: extent.lastIndexedPosition });
    if (earned === 'both') {
      this.timeIndex.add({ timestamp: extent.maxTimestamp, offset: extent.maxTimestampOffset });
    }
    return true;
  }

  /** Durably sets the size of the log file. */
  resize(sizeBytes: number): Promise<void> {
    return this.file.use(async (file) => {
      await file.truncate(sizeBytes);
      await file.sync();
    });
  }

  summarize(): SegmentSummary {
    return {
      extent: { ...this.extent },
      offsetIndexCrc: this.offsetIndex.crc(),
      timeIndexCrc: this.timeIndex.crc(),
      untimedWallMs: this.untimedWallMs,
    };
  }

  /** The last indexed batch that ends below `offset`. Undefined means the start of the file. */
  async entryBelowOffset(offset: number): Promise<OffsetIndexEntry | undefined> {
    return (await this.entriesAroundOffset(offset)).before;
  }

  /** That entry, and the one after it. */
  entriesAroundOffset(offset: number): Promise<Neighbours<OffsetIndexEntry>> {
    return this.search(this.offsetIndex, (entry) => entry.offset >= offset);
  }

  /** The last indexed batch up to which every record is below either the time or the offset. */
  async entryBelowTimestamp(timestamp: number, offset: number): Promise<OffsetIndexEntry | undefined> {
    if (timestamp <= NO_TIMESTAMP) return this.entryBelowOffset(offset);
    const { endOffset } = this.extent;
    const { after } = await this.search(this.timeIndex, (entry) => entry.timestamp >= timestamp);
    // Each offset entry put the greatest timestamp so far in the time index, and those before `after` fall short.
    return this.entryBelowOffset(Math.max(offset, after?.offset ?? endOffset));
  }

  /** Makes the index files hold the settled entries and no more. */
  async alignIndexes(): Promise<void> {
    for (const index of [this.offsetIndex, this.timeIndex]) {
      if (!(await index.align())) await this.rebuild(index, index.settled);
    }
  }

  /** A full disk is no failure here: the entries stay in memory until a checkpoint writes them. */
  writeIndexes(): Promise<void> {
    return this.indexLane.run(async () => {
      if (this.isRetired) return;
      await this.tolerate(this.offsetIndex.writeRecent());
      await this.tolerate(this.timeIndex.writeRecent());
    });
  }

  settleIndexes(summary: SegmentSummary): Promise<void> {
    return this.indexLane.run(async () => {
      await this.offsetIndex.settle(offsetPrefix(summary));
      await this.timeIndex.settle(timePrefix(summary));
    });
  }

  /** Once this resolves, nothing touches the files through this object again. */
  async retire(): Promise<void> {
    this.isRetired = true;
    const { indexes } = this.home;
    indexes.forget(this);
    await this.file.retire();
    await this.indexLane.whenIdle();
    indexes.cache.delete(this.offsetIndex.settled);
    indexes.cache.delete(this.timeIndex.settled);
  }

  /** Once retired. */
  async remove(): Promise<void> {
    for (const { path } of [this.file, this.offsetIndex, this.timeIndex]) await this.home.disk.remove(path);
  }

  private async search<Entry>(
    index: IndexFile<Entry>,
    passes: (entry: Entry) => boolean,
  ): Promise<Neighbours<Entry>> {
    const { settled, recent } = index;
    return index.around(await this.load(index, settled), recent, passes);
  }

  private async load(index: IndexFile<unknown>, prefix: IndexPrefix): Promise<Buffer> {
    if (prefix.entryCount === 0) return Buffer.alloc(0);
    const { cache } = this.home.indexes;
    return (
      cache.get(prefix) ??
      this.indexLane.run(async () => {
        if (this.isRetired) throw new LogClosedError(this.file.path);
        const bytes = cache.get(prefix) ?? (await index.read(prefix)) ?? (await this.rebuild(index, prefix));
        cache.set(prefix, bytes);
        return bytes;
      })
    );
  }

  private async rebuild(index: IndexFile<unknown>, prefix: IndexPrefix): Promise<Buffer> {
    this.home.logger.warn({ path: index.path }, 'Rebuilding an index that is missing or damaged');
    const { baseOffset, indexIntervalBytes, sizeBytes } = this.extent;
    const twin = Segment.blank(this.home, baseOffset, indexIntervalBytes);
    const cursor = new BatchCursor(this.file, 0, sizeBytes, SCAN_WINDOW_BYTES);
    for (let header = await cursor.header(); header !== undefined; header = await cursor.header()) {
      if (!twin.canFollow(header)) break;
      twin.add(header);
      cursor.skip(header);
    }
    const bytes = index.verified(
      (index === this.offsetIndex ? twin.offsetIndex : twin.timeIndex).recent,
      prefix,
    );
    if (bytes === undefined) {
      throw new CorruptLogError(
        this.file.path,
        cursor.position,
        baseOffset,
        'the batches up to here are not those indexed',
      );
    }
    await this.tolerate(index.repair(bytes).then(() => this.home.disk.syncDirectory(this.home.directory)));
    return bytes;
  }

  private async tolerate(write: Promise<void>): Promise<void> {
    try {
      await write;
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
      this.home.logger.warn({ path: this.file.path, cause: error.message }, 'Could not write an index');
    }
  }
}

function offsetPrefix({ extent, offsetIndexCrc }: SegmentSummary): IndexPrefix {
  return { entryCount: extent.offsetEntryCount, crc: offsetIndexCrc };
}

function timePrefix({ extent, timeIndexCrc }: SegmentSummary): IndexPrefix {
  return { entryCount: extent.timeEntryCount, crc: timeIndexCrc };
}
