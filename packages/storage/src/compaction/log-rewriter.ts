// One log as the cleaner sees it. Appends and reads carry on throughout; retention, truncation and closing wait
// only for a swap.
import { type BatchHeader, readBatchHeader } from '@lograft/protocol';
import type { LogContents } from '../log-contents.ts';
import { LogReader } from '../log-reader.ts';
import type { LogSyncer } from '../log-syncer.ts';
import type { LogTrimmer } from '../log-trimmer.ts';
import type { LogHome } from '../log.ts';
import { Segment, type SegmentSummary } from '../segment.ts';
import type { Tail } from '../tail-cache.ts';
import { Interruption, type Pacer } from './pacer.ts';
import { decideSwap, finishSwap } from './swap.ts';

/** The batches of one read are checked without a pause, and that costs more for their number than their size. */
const BATCHES_PER_READ = 128;
const FIRST_READ_BYTES = 16 * 1024;
const MAX_READ_BYTES = 512 * 1024;

export interface StoredBatch {
  readonly segment: Segment;
  readonly position: number;
  /** Lent until the next batch is asked for. */
  readonly bytes: Buffer;
  readonly header: BatchHeader;
}

/** What a log shares with its rewriter alone. */
interface LogParts {
  readonly syncer: LogSyncer;
  readonly trimmer: LogTrimmer;
  readonly tail: Tail;
  isClosed(): boolean;
  withUpkeep(task: () => Promise<void>): Promise<void>;
  allowGapsBelow(offset: number): Promise<void>;
}

export class LogRewriter {
  /** Its own, so that it takes no consumer's bookmark. */
  private readonly reader: LogReader;

  constructor(
    readonly home: LogHome,
    readonly contents: LogContents,
    private readonly log: LogParts,
  ) {
    this.reader = new LogReader(contents, home);
  }

  /** Whether the log was truncated or closed, so that all that has been learnt of it is void. */
  get isInterrupted(): boolean {
    return this.contents.isRetired || this.log.isClosed();
  }

  /** False once retention has taken it. */
  holds(segment: Segment): boolean {
    return !segment.isRetired && segment.extent.baseOffset >= this.contents.baseOffset;
  }

  /** Checked as for any reader, so damage is a `CorruptLogError`. Ends early if the log stops holding the segment. */
  async *batchesOf(segment: Segment, pacer: Pacer): AsyncGenerator<StoredBatch> {
    const { baseOffset, endOffset } = segment.extent;
    let position = 0;
    let maxBytes = FIRST_READ_BYTES;
    for (let offset = baseOffset; offset < endOffset && this.holds(segment);) {
      const slice = await this.reader.read({
        offset,
        limitOffset: endOffset,
        maxBytes,
        atLeastOne: true,
      });
      if (slice === undefined) break;
      let count = 0;
      try {
        await pacer.throttle(slice.sizeBytes);
        for (const chunk of slice.chunks) {
          for (let at = 0; at < chunk.length; count++) {
            const header = readBatchHeader(chunk, at);
            yield { segment, position, bytes: chunk.subarray(at, at + header.sizeBytes), header };
            at += header.sizeBytes;
            position += header.sizeBytes;
          }
        }
      } finally {
        slice.release();
      }
      offset = slice.endOffset;
      maxBytes = Math.min(MAX_READ_BYTES, Math.ceil((BATCHES_PER_READ * slice.sizeBytes) / count));
    }
    pacer.throwIfInterrupted();
    this.home.disk.throwIfFailed();
  }

  /**
   * Whether the log's shape rests on this batch, which then stays even if it is empty:
   * - the last of a segment, since recovery tells a lost tail by where the next begins, and so that readers
   *   reach the end of what was cleaned;
   * - the first of an epoch, or a replica that copied this log would place the epoch too late, and as leader
   *   overlook where a follower parts from it;
   * - the first of a segment that is named for a jump in offsets.
   */
  isLandmark(header: BatchHeader, baseOffset: number, endOffset: number): boolean {
    const { contents } = this;
    if (header.lastOffset === endOffset - 1) return true;
    if (contents.epochs.epochAt(header.baseOffset - 1) !== header.leaderEpoch) return true;
    if (header.baseOffset !== baseOffset) return false;
    const previous = contents.segments[contents.countBelow(baseOffset) - 1];
    return previous !== undefined && previous.extent.endOffset < baseOffset;
  }

  /**
   * Before any record goes. What supersedes it must be durable, or a power cut could leave its key with no value
   * at all.
   */
  async prepareBelow(endOffset: number): Promise<void> {
    const { log } = this;
    if (log.syncer.syncedOffset < endOffset) await log.syncer.flush();
    await log.allowGapsBelow(endOffset);
  }

  /**
   * Before any marker below the offset goes. An old snapshot may have its transaction as open, or as aborted, and
   * a replay from there would never find the marker that ends it.
   */
  prepareToDropMarkersBelow(offset: number): Promise<void> {
    return this.log.withUpkeep(() => {
      if (this.isInterrupted) throw new Interruption();
      return this.log.trimmer.renewSnapshots(this.contents, offset);
    });
  }

  /** False, with nothing changed, if retention has taken some of the group. */
  async swap(group: readonly Segment[], cleaned: SegmentSummary): Promise<boolean> {
    const { home, contents, log } = this;
    let isSwapped = false;
    await log.withUpkeep(() =>
      log.syncer.between(async () => {
        if (this.isInterrupted) throw new Interruption();
        if (!group.every((segment) => this.holds(segment))) return;
        await decideSwap(home, cleaned);
        try {
          await Promise.all(group.map((segment) => segment.retire()));
          await finishSwap(home, cleaned);
        } catch (error) {
          // Half a swap can be finished only by the recovery at the next start.
          home.disk.fail(error);
          throw error;
        }
        contents.replace(new Segment(home, cleaned));
        log.tail.dropBelow(cleaned.extent.endOffset);
        isSwapped = true;
      }),
    );
    return isSwapped;
  }

  /** The claim is true from now on, even if no checkpoint can record it. */
  async markCleanedBelow(offset: number): Promise<void> {
    if (this.isInterrupted) throw new Interruption();
    this.contents.cleanedOffset = offset;
    await this.log.syncer.checkpointNow();
  }
}
