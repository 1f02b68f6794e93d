// How much of one log is durable, and the work of making more of it so. Appends carry on throughout.
import { DiskError, type Timer } from '@lograft/host';
import { type Checkpoint, writeCheckpoint } from './checkpoint.ts';
import type { CheckpointSchedule } from './checkpoint-schedule.ts';
import { LogClosedError } from './errors.ts';
import { grouped, Limiter } from './limiter.ts';
import type { LogContents } from './log-contents.ts';
import type { LogSource, Recovered } from './recovery.ts';
import { topicIdPath } from './topic-id-file.ts';
import type { Syncable, WriteBack } from './write-back.ts';

/** A checkpoint costs four more syncs, which is more than replaying this much would. */
const MIN_CHECKPOINT_BYTES = 1024 * 1024;
/** A log that its writers flush is never synced for its size, and must still not be replayed from far back. */
const MAX_REPLAY_BYTES = 64 * 1024 * 1024;

export interface SyncerHome extends LogSource {
  readonly writeBack: WriteBack;
  readonly checkpoints: CheckpointSchedule;
  /** Makes durable the name of the log's directory. */
  readonly syncParent: () => Promise<void>;
}

export class LogSyncer implements Syncable {
  syncedOffset: number;
  unsyncedBytes = 0;
  private contents: LogContents;
  private bytesPastCheckpoint = 0;
  private isCheckpointWanted = false;
  /** Whether the directory, its topic id and its first segment are sure to be found after a power cut. */
  private isAnchored: boolean;
  private hasUnsyncedNames = true;
  private flushTimer: Timer | undefined;
  private isClosed = false;
  private readonly lane = new Limiter(1);
  private readonly nextSync = grouped(this.lane, () => this.sync());

  constructor(
    private readonly home: SyncerHome,
    recovered: Recovered,
  ) {
    this.contents = recovered.contents;
    this.syncedOffset = recovered.checkpointOffset;
    this.isAnchored = recovered.checkpointOffset > recovered.contents.baseOffset;
    this.countReplayed(recovered);
  }

  appended(sizeBytes: number): void {
    this.bytesPastCheckpoint += sizeBytes;
    this.account(sizeBytes);
    this.home.checkpoints.add(this);
    if (this.flushTimer === undefined) this.startTimer();
  }

  onFlushMsChanged(): void {
    this.flushTimer?.cancel();
    this.flushTimer = undefined;
    if (this.unsyncedBytes > 0) this.startTimer();
  }

  rolled(): void {
    this.hasUnsyncedNames = true;
    this.onCheckpointDue();
  }

  onCheckpointDue(): void {
    this.isCheckpointWanted = true;
    this.home.writeBack.request(this);
  }

  /** Before a second segment exists: were it to survive without the first, the log would seem to start there. */
  async anchor(): Promise<void> {
    if (this.isAnchored) return;
    const { disk, directory, syncParent } = this.home;
    await disk.withFile(topicIdPath(directory), (file) => file.sync());
    await disk.syncDirectory(directory);
    await syncParent();
    this.isAnchored = true;
  }

  async flush(): Promise<void> {
    this.home.disk.throwIfFailed();
    if (this.syncedOffset < this.contents.endOffset) await this.nextSync();
    if (this.bytesPastCheckpoint >= MAX_REPLAY_BYTES) this.home.writeBack.request(this);
  }

  syncInBackground(): Promise<void> {
    return this.lane.run(async () => {
      if (this.isClosed) return;
      const isDue = this.isCheckpointWanted || this.bytesPastCheckpoint >= MIN_CHECKPOINT_BYTES;
      await (isDue ? this.checkpoint() : this.sync());
    });
  }

  /** For a change that no append has made. */
  checkpointNow(): Promise<void> {
    return this.lane.run(async () => {
      if (!this.isClosed) await this.checkpoint(true);
    });
  }

  /** Runs a task that changes the list of segments, while no sync or checkpoint is running. */
  between<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    return this.lane.run(() => Promise.resolve(task()));
  }

  /** Swaps the contents for others while no sync is running, and makes them durable. */
  replace(recover: () => Promise<Recovered>): Promise<Recovered> {
    return this.lane.run(async () => {
      const recovered = await recover();
      this.contents = recovered.contents;
      this.syncedOffset = Math.max(
        recovered.checkpointOffset,
        Math.min(this.syncedOffset, recovered.contents.endOffset),
      );
      this.account(-this.unsyncedBytes);
      this.countReplayed(recovered);
      await this.sync();
      return recovered;
    });
  }

  close(data: 'keep' | 'discard'): Promise<void> {
    return this.lane.run(async () => {
      try {
        if (data === 'keep') await this.checkpoint();
      } finally {
        this.isClosed = true;
        this.flushTimer?.cancel();
        this.home.checkpoints.remove(this);
        this.account(-this.unsyncedBytes);
      }
    });
  }

  private countReplayed({ contents, checkpointOffset, replayedBytes }: Recovered): void {
    this.bytesPastCheckpoint = 0;
    if (replayedBytes > 0) this.appended(replayedBytes);
    if (contents.active.extent.baseOffset > checkpointOffset) this.rolled();
  }

  private account(deltaBytes: number): void {
    this.unsyncedBytes += deltaBytes;
    this.home.writeBack.account(this, deltaBytes);
  }

  private startTimer(): void {
    if (this.home.config.flushMs === Number.MAX_SAFE_INTEGER) return;
    this.flushTimer = this.home.clock.after(this.home.config.flushMs, () => {
      this.flushTimer = undefined;
      if (this.unsyncedBytes > 0) this.home.writeBack.request(this);
    });
  }

  private async sync(): Promise<void> {
    const { disk, directory } = this.home;
    disk.throwIfFailed();
    // A sync covers only what was written before it began, so all that it will claim is noted first.
    const { endOffset, active } = this.contents;
    const { unsyncedBytes, hasUnsyncedNames, isAnchored } = this;
    if (this.isClosed && this.syncedOffset < endOffset) throw new LogClosedError(directory);
    if (unsyncedBytes === 0) return;
    const segments = [...this.contents.segmentsFrom(this.syncedOffset)];
    for (const segment of segments) await segment.file.use((file) => file.sync());
    if (!isAnchored) await this.anchor();
    else if (hasUnsyncedNames) await disk.syncDirectory(directory);
    if (this.contents.active === active) this.hasUnsyncedNames = false;
    this.syncedOffset = endOffset;
    this.account(-unsyncedBytes);
  }

  private async checkpoint(isForced = false): Promise<void> {
    const { bytesPastCheckpoint } = this;
    this.isCheckpointWanted = false;
    if (bytesPastCheckpoint === 0 && !isForced) return;
    this.home.checkpoints.remove(this);
    const checkpoint = this.contents.capture();
    await this.sync();
    try {
      await this.write(checkpoint);
      this.bytesPastCheckpoint -= bytesPastCheckpoint;
    } catch (error) {
      // The batches are durable. Without room for a checkpoint, the next start merely replays more of them.
      this.home.disk.throwIfFailed();
      if (!(error instanceof DiskError)) throw error;
      const fields = { directory: this.home.directory, cause: error.message };
      this.home.logger.warn(fields, 'Could not write a checkpoint');
    }
  }

  private async write(checkpoint: Checkpoint): Promise<void> {
    for (const [index, summary] of checkpoint.segments.entries()) {
      await this.contents.segments[index]?.settleIndexes(summary);
    }
    await writeCheckpoint(this.home, checkpoint);
  }
}
