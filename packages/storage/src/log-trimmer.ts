// Moves a log's bounds. Each change is durable before it shows, and appends carry on throughout.
import { removeCheckpointsDirtyBelow } from './checkpoint.ts';
import { isDiskFull } from './errors.ts';
import { type LogBounds, writeBounds } from './log-bounds.ts';
import type { LogContents } from './log-contents.ts';
import type { LogSyncer } from './log-syncer.ts';
import type { SegmentHome } from './segment.ts';

/** The owner runs one method at a time, and never during a truncation. */
export class LogTrimmer {
  constructor(
    private readonly home: SegmentHome,
    private readonly syncer: LogSyncer,
  ) {}

  /** Also deletes the segments that lie wholly below the new start. */
  async advanceStart(contents: LogContents, offset: number): Promise<void> {
    const { disk, directory } = this.home;
    const startOffset = Math.max(contents.startOffset, Math.min(offset, contents.endOffset));
    if (startOffset === contents.startOffset && contents.countBelow(startOffset) === 0) return;
    // Or a power cut could leave the log ending below its start, or without its new first segment.
    if (this.syncer.syncedOffset < startOffset) await this.syncer.flush();
    await this.syncer.anchor();
    if (contents.countBelow(startOffset) > 0) await disk.syncDirectory(directory);

    const bounds = await this.writeMakingRoom(contents, startOffset);
    const dropped = await this.syncer.between(() => contents.adopt(bounds));
    await Promise.all(dropped.map((segment) => segment.retire()));
    for (const segment of dropped) await segment.remove();
  }

  async allowGapsBelow(contents: LogContents, gapsEndOffset: number): Promise<void> {
    if (gapsEndOffset <= contents.gapsEndOffset) return;
    await this.rewriteBounds(contents, gapsEndOffset);
    contents.gapsEndOffset = gapsEndOffset;
  }

  /** Leaves no snapshot on disk that dates from before the log was cleaned up to the offset. */
  async renewSnapshots(contents: LogContents, cleanedOffset: number): Promise<void> {
    if (contents.startOffset > 0) await this.rewriteBounds(contents, contents.gapsEndOffset);
    await this.syncer.between(() => removeCheckpointsDirtyBelow(this.home, cleanedOffset));
  }

  private async rewriteBounds(contents: LogContents, gapsEndOffset: number): Promise<void> {
    await this.syncer.anchor();
    const bounds = { ...contents.boundsAt(contents.startOffset), baseOffset: contents.baseOffset };
    await writeBounds(this.home, { ...bounds, gapsEndOffset });
  }

  /** A full disk must be able to free itself, so there the oldest segments go first, each durably. */
  private async writeMakingRoom(contents: LogContents, startOffset: number): Promise<LogBounds> {
    for (;;) {
      const bounds = contents.boundsAt(startOffset);
      try {
        await writeBounds(this.home, bounds);
        return bounds;
      } catch (error) {
        const [oldest, next] = contents.segments;
        if (!isDiskFull(error) || oldest === undefined || next === undefined) throw error;
        if (next.extent.baseOffset > bounds.baseOffset) throw error;
        await this.syncer.between(async () => {
          await oldest.retire();
          try {
            await oldest.remove();
            await this.home.disk.syncDirectory(this.home.directory);
          } catch (failure) {
            // The segment can be neither read nor forgotten, until the next start finds out which.
            this.home.disk.fail(failure);
            throw failure;
          }
          const { baseOffset } = next.extent;
          contents.adopt({ baseOffset, startOffset: Math.max(baseOffset, contents.startOffset) });
        });
      }
    }
  }
}
