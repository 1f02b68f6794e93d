// Every change to the set of entry logs, in the order that a crash cannot hurt: the log is synced, then its index, then
// a checkpoint names them and moves the journal's mark, and only then is what they replace removed.
import type { Clock } from '@lograft/host';
import { Limiter } from '@lograft/storage';
import { writeCheckpoint } from './checkpoint-file.ts';
import { EntryLog, LOG_HEAD } from './entry-log.ts';
import { journalsAmong } from './file-names.ts';
import type { FreeSpace } from './free-space.ts';
import type { Journal } from './journal.ts';
import { LogExtension } from './log-extension.ts';
import { removeJournalsBefore, type Replayed, type StoreParts } from './replay.ts';

/** Bounds the index that each flush writes anew, and the memory that holds it. */
export const MAX_LOG_ROWS = 256 * 1024;

export interface CheckpointerParts extends StoreParts {
  readonly clock: Clock;
  readonly journal: Journal;
  readonly space: FreeSpace;
}

export class Checkpointer {
  reclaimedBytes: number;
  /** The log that flushes go to. */
  activeLog: EntryLog | undefined;
  /** Memory is ahead of the checkpoint. */
  isSaveDue = false;
  private readonly lane = new Limiter(1);
  private mark: number;
  private nextLogId: number;
  /** Paths that the last checkpoint needs and the next will not. */
  private readonly superseded: string[] = [];

  constructor(
    private readonly parts: CheckpointerParts,
    { checkpoint, nextLogId }: Replayed,
  ) {
    this.mark = checkpoint.mark;
    this.reclaimedBytes = checkpoint.reclaimedBytes;
    this.nextLogId = nextLogId;
  }

  get unflushedBytes(): number {
    return this.parts.journal.end - this.mark;
  }

  /** Moves all that the journal has synced to an entry log. */
  flush(): Promise<void> {
    return this.lane.run(async () => {
      const { journal, holdings, cache } = this.parts;
      const mark = await journal.roll();
      const { markedJournalBytes } = holdings;
      const install = await this.writeJournaled(mark);
      install?.();
      holdings.forgetJournaledBefore(mark);
      // What was collected during the write is in the log now, and is marked there.
      holdings.markedJournalBytes = 0;
      this.reclaimedBytes += markedJournalBytes;
      this.mark = mark;
      cache.release(mark, journal.end);
      await this.commit();
    });
  }

  save(): Promise<void> {
    return this.lane.run(() => this.commit());
  }

  beginLog(): LogExtension {
    const log = new EntryLog(this.parts, this.parts.space.roomiestDirectory, this.nextLogId++);
    log.scrubbedAtMs = this.parts.clock.monotonicMs();
    return new LogExtension(this.parts.disk, log);
  }

  /** Resolves once none of these is appended to. */
  stopAppendingTo(logs: readonly EntryLog[]): Promise<void> {
    return this.lane.run(async () => {
      if (this.activeLog !== undefined && logs.includes(this.activeLog)) this.endActiveLog();
    });
  }

  /** Puts a compacted log, which is durable, in the place of those that it was made from. */
  async replace(sources: readonly EntryLog[], compacted: EntryLog): Promise<void> {
    this.parts.holdings.addLog(compacted);
    this.reclaimedBytes -= compacted.sizeBytes - LOG_HEAD.length;
    await this.retire(sources);
    await this.save();
  }

  /**
   * For logs of collected ledgers alone. They go before the checkpoint, which a full disk has no room for until then.
   * Their indexes stay, so a start that finds them named knows what is missing.
   */
  async discard(logs: readonly EntryLog[]): Promise<void> {
    await this.lane.run(async () => {
      // A flush may have added to one.
      const dead = logs.filter(({ spans }) => spans.size === 0);
      if (this.activeLog !== undefined && dead.includes(this.activeLog)) this.endActiveLog();
      await this.retire(dead);
      for (const { file } of dead) await this.parts.disk.remove(file.path);
      await this.commit();
    });
  }

  private async retire(logs: readonly EntryLog[]): Promise<void> {
    for (const log of logs) {
      this.parts.holdings.removeLog(log);
      this.reclaimedBytes += log.sizeBytes - LOG_HEAD.length;
    }
    // First, since a read that opens a removed file would create it again.
    await Promise.allSettled(logs.map((log) => log.close()));
    this.superseded.push(...logs.flatMap((log) => [log.file.path, log.indexPath]));
    this.isSaveDue = true;
  }

  /** Each ledger's entries go together and in order, so that a reader finds them in one read. */
  private async writeJournaled(mark: number): Promise<(() => void) | undefined> {
    const { holdings, cache } = this.parts;
    let extension: LogExtension | undefined;
    const runs: { start: number; end: number }[] = [];
    for (const [ledgerId, table] of holdings.journaled) {
      for (const { entryId, position, sizeBytes } of table.copies()) {
        if (position >= mark) continue;
        (extension ??= this.extendActiveLog()).add(ledgerId, entryId, sizeBytes);
        const run = runs.at(-1);
        if (run?.end === position) run.end += sizeBytes;
        else runs.push({ start: position, end: position + sizeBytes });
      }
    }
    if (extension === undefined) return undefined;
    try {
      await extension.write(runs.flatMap(({ start, end }) => cache.views(start, end)));
      const describe = await extension.finish();
      const { log } = extension;
      return () => {
        if (log.sizeBytes > 0) this.superseded.push(log.indexPath);
        holdings.removeLog(log);
        describe();
        holdings.addLog((this.activeLog = log));
      };
    } catch (error) {
      this.endActiveLog();
      await extension.abandon();
      throw error;
    }
  }

  private extendActiveLog(): LogExtension {
    const { config, disk, space } = this.parts;
    const log = this.activeLog;
    if (log === undefined) return this.beginLog();
    const hasRoom =
      log.directory === space.roomiestDirectory ||
      space.freeIn(log.directory) > config.diskReserveBytes + this.unflushedBytes;
    if (hasRoom && log.sizeBytes < config.entryLogBytes && log.rowCount < MAX_LOG_ROWS)
      return new LogExtension(disk, log);
    this.endActiveLog();
    return this.beginLog();
  }

  private endActiveLog(): void {
    this.activeLog?.releaseTables();
    this.activeLog = undefined;
  }

  private async commit(): Promise<void> {
    const { disk, config, holdings } = this.parts;
    const { mark, reclaimedBytes } = this;
    const supersededCount = this.superseded.length;
    this.isSaveDue = true;
    await writeCheckpoint(disk, config.journalDirectory, {
      mark,
      logs: [...holdings.logs].map(({ id, sizeBytes }) => ({ id, sizeBytes })),
      fenced: [...holdings.fenced],
      doubtedBelow: holdings.doubtedBelow,
      reclaimedBytes,
    });
    for (const path of this.superseded.slice(0, supersededCount)) await disk.remove(path);
    this.superseded.splice(0, supersededCount);
    const journals = journalsAmong(await disk.list(config.journalDirectory));
    await removeJournalsBefore(disk, config.journalDirectory, mark, journals);
    this.isSaveDue = this.superseded.length > 0;
  }
}
