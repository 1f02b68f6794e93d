import { DiskError } from '@lograft/host';
import type { BatchHeader } from '@lograft/protocol';
import { MAX_INDEXED_VALUE } from '../index-entries.ts';
import type { LogHome } from '../log.ts';
import { Segment, type SegmentSummary } from '../segment.ts';
import type { Pacer } from './pacer.ts';

const BUFFER_BYTES = 256 * 1024;
/** Appends and Raft's syncs would wait behind a larger one. */
const MAX_UNSYNCED_BYTES = 4 * 1024 * 1024;

/** A segment that is being written under the names `*.cleaned`, which recovery deletes. */
export class CleanedSegment {
  private readonly segment: Segment;
  private readonly buffer: Buffer;
  private bufferedBytes = 0;
  private writtenBytes = 0;
  private syncedBytes = 0;

  constructor(
    private readonly home: LogHome,
    private readonly pacer: Pacer,
    private readonly sources: readonly Segment[],
    baseOffset: number,
  ) {
    this.segment = Segment.blank(home, baseOffset, home.config.indexIntervalBytes, '.cleaned');
    const sourceBytes = sources.reduce((sum, { extent }) => sum + extent.sizeBytes, 0);
    this.buffer = Buffer.allocUnsafe(Math.min(BUFFER_BYTES, sourceBytes));
  }

  async create(): Promise<void> {
    // An earlier round may have failed to.
    await this.segment.remove();
    await this.segment.createFiles();
  }

  /** The batch is lent until this settles. Undefined if there is nothing to wait for. */
  append(batch: Buffer, header: BatchHeader): Promise<void> | undefined {
    const { extent, file } = this.segment;
    // Batches can grow, by a delete horizon or by weaker compression than their producer's.
    if (extent.sizeBytes + batch.length > MAX_INDEXED_VALUE) {
      throw new DiskError('EFBIG', `${file.path} would be larger than a segment can be`);
    }
    this.segment.add(header);
    if (this.bufferedBytes + batch.length > this.buffer.length) return this.write([batch]);
    this.buffer.set(batch, this.bufferedBytes);
    this.bufferedBytes += batch.length;
    return undefined;
  }

  /** Makes the files and their names durable, and closes them. */
  async finish(): Promise<SegmentSummary> {
    const { segment, home } = this;
    await this.write([]);
    await this.sync();
    const untimedWallMs = this.sources.reduce((max, source) => Math.max(max, source.untimedWallMs), -1);
    const summary = { ...segment.summarize(), untimedWallMs };
    await segment.settleIndexes(summary);
    await segment.retire();
    await home.disk.syncDirectory(home.directory);
    return summary;
  }

  async discard(): Promise<void> {
    await this.segment.retire();
    // After a failure, a swap may be half done, and need these files at the next start.
    this.home.disk.throwIfFailed();
    await this.segment.remove();
  }

  private async write(more: readonly Buffer[]): Promise<void> {
    const chunks = [this.buffer.subarray(0, this.bufferedBytes), ...more];
    const sizeBytes = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    if (sizeBytes === 0) return;
    this.home.space.claim(sizeBytes, 'compaction');
    await this.segment.file.use((file) => file.write(chunks, this.writtenBytes));
    this.writtenBytes += sizeBytes;
    this.bufferedBytes = 0;
    if (this.writtenBytes - this.syncedBytes >= MAX_UNSYNCED_BYTES) await this.sync();
    await this.pacer.throttle(sizeBytes);
  }

  private async sync(): Promise<void> {
    if (this.syncedBytes === this.writtenBytes) return;
    await this.segment.file.use((file) => file.sync());
    this.syncedBytes = this.writtenBytes;
  }
}
