// The end of a log: writing batches to the active segment, and rolling it.
import { invariant } from '@lograft/host';
import { type BatchHeader, readMarker } from '@lograft/protocol';
import type { LogContents } from './log-contents.ts';
import type { LogSyncer } from './log-syncer.ts';
import type { LogHome } from './log.ts';
import { isOutOfReach, nextBaseOffset, RollPolicy } from './roll-policy.ts';
import { Segment } from './segment.ts';
import type { Tail } from './tail-cache.ts';
import type { Reservation } from './write-back.ts';

/** What a log shares with its appender alone. */
interface LogParts {
  readonly syncer: LogSyncer;
  readonly tail: Tail;
  throwIfClosed(): void;
  /** Those at the log's end. It gives the appender new contents. */
  dropEmptySegments(): Promise<unknown>;
}

const isMarker = ({ isControl }: BatchHeader): boolean => isControl;

/** The owner keeps appends out while an asynchronous method runs. */
export class LogAppender {
  private rollPolicy: RollPolicy;
  private reservation: Reservation | undefined;
  /** Whether a failed write may have left bytes past the last batch. */
  private hasFragment = false;

  constructor(
    private readonly home: LogHome,
    private contents: LogContents,
    private readonly log: LogParts,
  ) {
    this.rollPolicy = new RollPolicy(home, home.config);
  }

  /** After a truncation, which has cut any fragment too. */
  adopt(contents: LogContents): void {
    this.contents = contents;
    this.hasFragment = false;
  }

  onConfigChanged(): void {
    this.rollPolicy = new RollPolicy(this.home, this.home.config, this.rollPolicy.createdWallMs);
  }

  isActiveOlderThan(ageMs: number): boolean {
    return this.rollPolicy.isOlderThan(this.contents.active.extent, ageMs);
  }

  isWritable(header: BatchHeader): boolean {
    const { active } = this.contents;
    return (
      active.file.isOpen &&
      !this.hasFragment &&
      (!this.home.writeBack.isFull || this.reservation?.isHeld === true) &&
      !this.rollPolicy.isDue(active.extent, header) &&
      !this.isMisnamedFor(header) &&
      !this.mustFlushBefore(header)
    );
  }

  append(batch: Buffer, header: BatchHeader, cacheTail: boolean): void {
    const { endOffset } = this.contents;
    invariant(batch.length === header.sizeBytes, 'a batch is appended whole');
    this.checkOrder(header);
    this.write(batch, header.isControl);
    this.add(header, batch, 0);
    if (cacheTail) this.log.tail.add(batch, header, endOffset);
    else this.log.tail.clear();
    this.count(batch.length);
  }

  appendRun(bytes: Buffer, headers: readonly BatchHeader[]): number {
    const run = headers.slice(0, this.rollPolicy.countFitting(this.contents.active.extent, headers));
    const sizeBytes = run.reduce((sum, header) => sum + header.sizeBytes, 0);
    invariant(run.length > 0 && sizeBytes <= bytes.length, 'a run holds whole batches');
    run.forEach((header, index) => this.checkOrder(header, run[index - 1]));
    this.write(bytes.subarray(0, sizeBytes), run.every(isMarker));
    let position = 0;
    for (const header of run) {
      this.add(header, bytes, position);
      position += header.sizeBytes;
    }
    this.log.tail.clear();
    this.count(sizeBytes);
    return run.length;
  }

  /** Does all that `isWritable` waits for. */
  async prepare(header: BatchHeader): Promise<void> {
    const { home, log } = this;
    this.reservation?.release();
    const reservation = await home.writeBack.reserve(header.sizeBytes);
    try {
      log.throwIfClosed();
      await this.cutFragment();
      if (this.mustFlushBefore(header)) await log.syncer.flush();
      if (this.isMisnamedFor(header)) await log.dropEmptySegments();
      if (this.rollPolicy.isDue(this.contents.active.extent, header))
        await this.roll(nextBaseOffset(this.contents.endOffset, header));
      await this.contents.active.file.acquire();
    } catch (error) {
      reservation.release();
      throw error;
    }
    // Held while the caller asks again, or busier logs could take the room and the file from it for ever.
    const { file } = this.contents.active;
    this.reservation = reservation;
    home.clock.endOfTurn(() => {
      reservation.release();
      file.release();
    });
  }

  async roll(baseOffset: number): Promise<void> {
    const { home } = this;
    await this.cutFragment();
    await this.log.syncer.anchor();
    this.contents.roll(await Segment.create(home, baseOffset, home.config.indexIntervalBytes));
    this.rollPolicy = new RollPolicy(home, home.config);
    this.log.syncer.rolled();
  }

  async cutFragment(): Promise<void> {
    if (!this.hasFragment) return;
    const { active } = this.contents;
    await active.resize(active.extent.sizeBytes);
    this.hasFragment = false;
  }

  /** Recovery would cut the log at a batch that is out of order, so none may get in. */
  private checkOrder(header: BatchHeader, previous?: BatchHeader): void {
    const { contents } = this;
    const follows =
      contents.mayFollowAt(
        header.baseOffset,
        previous === undefined ? this.contents.endOffset : previous.lastOffset + 1,
      ) &&
      (previous === undefined || header.leaderEpoch >= previous.leaderEpoch);
    invariant(follows && contents.canFollow(header), 'offsets rise, and leader epochs never fall');
  }

  private write(bytes: Buffer, areMarkers: boolean): void {
    invariant(!this.hasFragment, 'a log is writable when it is appended to');
    const { file, extent } = this.contents.active;
    const { space, config } = this.home;
    space.claim(bytes.length, areMarkers || config.isInternal ? 'coordination' : 'records');
    this.hasFragment = true;
    file.writeNow(bytes, extent.sizeBytes);
    this.hasFragment = false;
  }

  private add(header: BatchHeader, bytes: Buffer, position: number): void {
    if (this.contents.add(header, readMarker(bytes, header, position)))
      this.home.indexes.writeLater(this.contents.active);
  }

  private count(sizeBytes: number): void {
    this.log.syncer.appended(sizeBytes);
    this.reservation?.release();
    this.reservation = undefined;
  }

  /** Whether the active segment was named for a jump in offsets that this batch does not make. */
  private isMisnamedFor(header: BatchHeader): boolean {
    const { active, endOffset } = this.contents;
    const { baseOffset } = active.extent;
    return baseOffset > endOffset && baseOffset !== nextBaseOffset(endOffset, header);
  }

  /** Recovery believes a jump that is too long to index, so losing unsynced batches must never look like one. */
  private mustFlushBefore(header: BatchHeader): boolean {
    const { syncedOffset } = this.log.syncer;
    return isOutOfReach(syncedOffset, header) && syncedOffset < this.contents.endOffset;
  }
}
