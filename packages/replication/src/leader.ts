import { DiskError, OperatorError } from '@lograft/host';
import { Election, type PartitionState, type TopicConfig } from '@lograft/metadata';
import {
  type ActiveProducer,
  type AdmittedBatch,
  ALL_COMMITTED,
  type Appended,
  appendedAs,
  type EpochEnd,
  findOffset,
  type FoundOffset,
  type GuardedWrite,
  NOT_LEADER,
  OUT_OF_RANGE,
  type Partition,
  placeBatch,
  type Read,
  type ReadRange,
  type StableRead,
  Watermark,
  type WriteGuard,
} from '@lograft/partition';
import { type BatchHeader, type Refusal, refusal, stampPosition } from '@lograft/protocol';
import { CorruptLogError, type LogHistory } from '@lograft/storage';
import { type FollowerLog, type IsrProposal, type IsrRules, IsrTracker } from './isr-tracker.ts';
import {
  isStorageError,
  type LocalCopy,
  needsSync,
  noteDamage,
  type ReplicationHost,
  settleTransactions,
} from './local-copy.ts';

/** A bad sector shows as EIO, and a leader that cannot read would only drive its followers out of the ISR. */
const MAX_FAILED_READS = 20;
const TAIL_READER_MS = 5000;
const STORAGE_WARNING_INTERVAL_MS = 10_000;

/** A follower's place in a fetch session, which wants to hear when there is something to tell it. */
export interface Feed {
  onAppend(): void;
  /** News that can wait for the next answer. */
  onCommit(): void;
  onNewStart(): void;
}

export interface LeaderContext {
  readonly host: ReplicationHost;
  readonly isrRules: IsrRules;
  readonly space: { readonly isFull: boolean };
  /** The leaders that get ticks. One that is at rest leaves, so that an idle partition costs nothing. */
  readonly awake: Set<Leader>;
  /** The leader's `proposal` needs sending to the controller. */
  onProposal(leader: Leader): void;
}

/** A partition that this broker leads, for one leader epoch. */
export class Leader implements Partition {
  readonly leaderEpoch: number;
  readonly storedMark: Watermark;
  readonly highWatermark: Watermark;
  readonly lastStableOffset = new Watermark(0);
  readonly lowWatermark = new Watermark(0);
  readonly feeds = new Set<Feed>();
  private readonly epochStartOffset: number;
  /** Earlier leaders may have acknowledged deletions up to here. */
  private readonly inheritedStartOffset: number;
  private readonly isr: IsrTracker;
  private announcedStartOffset: number;
  private hasResigned = false;
  private isSyncing = false;
  private failedReadCount = 0;
  private lastReadMs = -Infinity;
  private lastStorageWarningMs = -Infinity;

  constructor(
    private readonly context: LeaderContext,
    private readonly copy: LocalCopy,
    state: PartitionState,
    minInsyncReplicas: number,
    /** The log is unreadable from an offset at which nothing can have been committed. */
    private readonly onUncommittedDamage: (offset: number) => void,
  ) {
    this.leaderEpoch = state.leaderEpoch;
    this.storedMark = new Watermark(copy.log.syncedOffset);
    this.highWatermark = new Watermark(copy.highWatermark);
    this.epochStartOffset = copy.log.endOffset;
    copy.heardHighWatermark = 0;
    this.inheritedStartOffset = this.announcedStartOffset = copy.log.startOffset;
    this.isr = new IsrTracker(state, minInsyncReplicas, this.epochStartOffset, context.isrRules);
    if (state.election !== Election.CLEAN) {
      const risk =
        state.election === Election.UNCLEAN ? 'an unclean election' : 'every in-sync replica crashed';
      // Past its high watermark, this log may hold other records than those that were committed.
      const fields = { partition: copy.name, firstLostOffset: copy.highWatermark };
      context.host.logger.warn(
        fields,
        `Leading ${copy.name} after ${risk}: records from offset ${copy.highWatermark} on may be lost`,
      );
    }
    this.advance();
  }

  get config(): TopicConfig {
    return this.copy.config;
  }

  get startOffset(): number {
    return this.copy.log.startOffset;
  }

  get endOffset(): number {
    return this.copy.log.endOffset;
  }

  get gapsEndOffset(): number {
    return this.copy.log.gapsEndOffset;
  }

  get cleanedByAllOffset(): number {
    return this.copy.cleanedByAllOffset;
  }

  get proposal(): IsrProposal | undefined {
    return this.hasResigned ? undefined : this.isr.proposal;
  }

  guardWrite(write: GuardedWrite, bumpsEpoch: boolean): WriteGuard | Refusal {
    return this.hasResigned ? NOT_LEADER : this.copy.producers.guardWrite(write, bumpsEpoch);
  }

  async append(batch: AdmittedBatch, mustCommit: boolean): Promise<Appended | Refusal> {
    if (this.copy.log.lastEpoch > this.leaderEpoch && !this.hasResigned)
      return refusal('KAFKA_STORAGE_ERROR', `The broker's log of ${this.copy.name} ends in a damaged batch.`);
    try {
      while (!this.hasResigned) {
        const header = placeBatch(batch.header, this);
        const writable = this.copy.log.whenWritable(header);
        if (writable === undefined) return this.appendNow(batch, header, mustCommit);
        await writable;
      }
      return NOT_LEADER;
    } catch (error) {
      return this.refuseFor(error);
    }
  }

  read(range: ReadRange): Promise<Read | Refusal> {
    this.noteReader();
    return this.readBelow(this.highWatermark.offset, range);
  }

  readStable(range: ReadRange): Promise<StableRead | Refusal> {
    this.noteReader();
    return this.copy.producers.transactions.read(range.offset, () =>
      this.readBelow(this.lastStableOffset.offset, range),
    );
  }

  /** For followers, which read past the high watermark. */
  readUncommitted(range: ReadRange): Promise<Read | Refusal> {
    return this.readBelow(this.endOffset, range);
  }

  async findOffset(timestamp: number): Promise<FoundOffset | Refusal> {
    if (this.hasResigned) return NOT_LEADER;
    const { leaderEpoch, epochStartOffset } = this;
    const lead = { leaderEpoch, epochStartOffset, limitOffset: this.highWatermark.offset };
    try {
      const found = await findOffset(this.context.host.work, this.copy.log, lead, timestamp);
      return this.hasResigned ? NOT_LEADER : found;
    } catch (error) {
      return this.refuseFor(error);
    }
  }

  endOfEpoch(epoch: number): EpochEnd {
    if (epoch < 0 || epoch > this.leaderEpoch) return { epoch: -1, endOffset: -1 };
    if (epoch === this.leaderEpoch) return { epoch, endOffset: this.endOffset };
    const end = this.copy.log.endOfEpoch(epoch);
    return end.epoch < 0 ? { epoch, endOffset: end.endOffset } : end;
  }

  async deleteRecordsBefore(wanted: number): Promise<{ ok: true; offset: number } | Refusal> {
    if (this.hasResigned) return NOT_LEADER;
    const offset = wanted === ALL_COMMITTED ? this.highWatermark.offset : wanted;
    if (offset < 0 || offset > this.highWatermark.offset) return OUT_OF_RANGE;
    try {
      await this.copy.log.advanceStartTo(offset);
    } catch (error) {
      return this.refuseFor(error);
    }
    this.review();
    return this.hasResigned ? NOT_LEADER : { ok: true, offset };
  }

  producers(): ActiveProducer[] {
    return this.copy.producers.describe();
  }

  historyBelow(offset: number): LogHistory {
    return this.copy.log.historyBelow(offset);
  }

  /** Whether commits wait for this follower, which no throttle may then hold up. */
  awaits(brokerId: number): boolean {
    return this.isr.awaits(brokerId);
  }

  onFollowerFetch(brokerId: number, brokerEpoch: number, log: FollowerLog): void {
    this.isr.onFetch(brokerId, brokerEpoch, log, this.endOffset);
    this.review();
  }

  onCommittedState(state: PartitionState, minInsyncReplicas: number): void {
    this.isr.onCommitted(state, minInsyncReplicas);
    this.review();
  }

  onTick(): void {
    this.isr.onTick(this.endOffset);
    this.review();
    const isAtRest =
      this.isr.isAtRest(this.endOffset) &&
      Math.min(this.storedMark.offset, this.highWatermark.offset) === this.endOffset &&
      this.lowWatermark.offset === this.startOffset;
    if (isAtRest) this.context.awake.delete(this);
  }

  /** Brings the ISR and the watermarks up to date with what is known. */
  review(): void {
    if (this.hasResigned) return;
    const deletedOffset = Math.max(this.inheritedStartOffset, this.lowWatermark.offset);
    if (this.isr.review(this.highWatermark.offset, deletedOffset)) this.context.onProposal(this);
    this.advance();
    this.reviewRemovals();
  }

  resign(): void {
    this.hasResigned = true;
    this.context.awake.delete(this);
    this.feeds.clear();
    this.storedMark.close(NOT_LEADER);
    this.highWatermark.close(NOT_LEADER);
    this.lastStableOffset.close(NOT_LEADER);
    this.lowWatermark.close(NOT_LEADER);
  }

  /** From the sequence check to the append nothing waits, so no other batch and no election can come between. */
  private appendNow(batch: AdmittedBatch, header: BatchHeader, mustCommit: boolean): Appended | Refusal {
    if (mustCommit && this.isr.isUnderMinimum) {
      return refusal(
        'NOT_ENOUGH_REPLICAS',
        `${this.copy.name} has fewer in-sync replicas than min.insync.replicas.`,
      );
    }
    const repeatOrRefusal = this.copy.producers.check(batch, this.endOffset === 0);
    if (repeatOrRefusal !== undefined) return repeatOrRefusal;
    if ((this.context.space.isFull || this.isr.lacksRoom) && !header.isControl && !this.config.isInternal)
      return refusal(
        'KAFKA_STORAGE_ERROR',
        `Too few replicas of ${this.copy.name} have room on their disks.`,
      );

    const { bytes } = batch;
    stampPosition(bytes, header.baseOffset, header.leaderEpoch);
    // A copy in memory pays only if someone is about to read it.
    this.copy.log.append(bytes, header, this.feeds.size > 0 || this.hasRecentReader());
    for (const feed of this.feeds) feed.onAppend();
    this.advance();
    return appendedAs(header);
  }

  private noteReader(): void {
    this.lastReadMs = this.context.host.clock.monotonicMs();
  }

  private hasRecentReader(): boolean {
    return this.context.host.clock.monotonicMs() - this.lastReadMs <= TAIL_READER_MS;
  }

  private async readBelow(
    limitOffset: number,
    { offset, maxBytes, atLeastOne }: ReadRange,
  ): Promise<Read | Refusal> {
    if (this.hasResigned) return NOT_LEADER;
    try {
      const batches = await this.copy.log.read({ offset, limitOffset, maxBytes, atLeastOne });
      if (!this.hasResigned && offset >= this.startOffset) return { ok: true, batches };
      batches.release();
      return this.hasResigned ? NOT_LEADER : OUT_OF_RANGE;
    } catch (error) {
      if (error instanceof DiskError && error.code === 'EIO' && ++this.failedReadCount >= MAX_FAILED_READS) {
        this.context.host.fail(
          new OperatorError(`The disk keeps failing to read ${this.copy.name}: ${error.message}.`),
        );
      }
      return this.refuseFor(error);
    }
  }

  private advance(): void {
    const { copy } = this;
    this.context.awake.add(this);
    const mustSync = needsSync(copy);
    if (mustSync && !this.isSyncing) this.sync().catch(this.context.host.fail);
    this.storedMark.advanceTo(mustSync ? copy.log.syncedOffset : copy.log.endOffset);
    const offset = this.isr.committableOffset(this.storedMark.offset);
    if (this.highWatermark.advanceTo(offset)) {
      copy.highWatermark = offset;
      for (const feed of this.feeds) feed.onCommit();
    }
    this.lastStableOffset.advanceTo(settleTransactions(copy));
  }

  /** Follows what retention, DeleteRecords and compaction have done, here and on the followers. */
  private reviewRemovals(): void {
    const { copy, startOffset } = this;
    if (this.lowWatermark.offset < startOffset)
      this.lowWatermark.advanceTo(this.isr.deletedOffset(startOffset));
    if (this.announcedStartOffset < startOffset) {
      this.announcedStartOffset = startOffset;
      for (const feed of this.feeds) feed.onNewStart();
    }
    const cleanedOffset = this.isr.cleanedOffset(copy.log.cleanedOffset);
    if (cleanedOffset <= copy.cleanedByAllOffset) return;
    copy.cleanedByAllOffset = cleanedOffset;
    for (const feed of this.feeds) feed.onCommit();
  }

  private async sync(): Promise<void> {
    this.isSyncing = true;
    try {
      await this.copy.log.flush();
    } catch (error) {
      // The next tick tries again. A sync that really failed has stopped the node instead.
      this.refuseFor(error);
      return;
    } finally {
      this.isSyncing = false;
    }
    if (!this.hasResigned) this.advance();
  }

  private refuseFor(error: unknown): Refusal {
    if (!isStorageError(error)) throw error;
    if (this.hasResigned) return NOT_LEADER;
    if (error instanceof CorruptLogError) {
      const offset = noteDamage(this.copy, error);
      if (offset >= Math.max(this.highWatermark.offset, this.epochStartOffset))
        this.onUncommittedDamage(offset);
    }
    const { clock, logger } = this.context.host;
    if (clock.monotonicMs() - this.lastStorageWarningMs >= STORAGE_WARNING_INTERVAL_MS) {
      this.lastStorageWarningMs = clock.monotonicMs();
      logger.error({ partition: this.copy.name }, `The log of ${this.copy.name} failed: ${error.message}`);
    }
    return refusal('KAFKA_STORAGE_ERROR', `The broker's log of ${this.copy.name} failed.`);
  }
}
