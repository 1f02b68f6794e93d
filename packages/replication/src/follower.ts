import type { Timer } from '@lograft/host';
import { BATCH_HEADER_BYTES, ProtocolError, readBatchHeader } from '@lograft/protocol';
import { isDiskFull } from '@lograft/storage';
import { checkFetched } from './check-fetched.ts';
import type { Fetcher } from './fetcher.ts';
import {
  cut,
  isStorageError,
  type LocalCopy,
  needsSync,
  type ReplicationHost,
  restart,
  settleTransactions,
} from './local-copy.ts';
import { type Answer, isSamePosition, type PartitionId, type Report } from './replica-fetch.ts';

const RETRY_DELAY_MS = 1000;

interface Owner {
  onDamage(): void;
  /** Whether a move that is under way has brought this copy, which is not in the ISR. */
  isArriving(): boolean;
}

/** A partition that this broker follows, for one leader epoch. */
export class Follower {
  /** A cut or a restart that is under way. No other role may begin on this log before it is done. */
  truncation: Promise<void> | undefined;
  private retry: Timer | undefined;
  private leaderStartOffset = 0;
  private isMovingStart = false;
  private isFailing = false;
  private hasStopped = false;

  constructor(
    private readonly host: ReplicationHost,
    private readonly copy: LocalCopy,
    readonly id: PartitionId,
    readonly leaderEpoch: number,
    private readonly fetcher: Fetcher,
    private readonly owner: Owner,
  ) {
    fetcher.add(this);
  }

  /** Tells the leader where this log ends, as soon as that may count towards a commit. */
  report(): void {
    if (this.hasStopped || this.truncation !== undefined) return;
    // A cut rereads the log, and may find a damaged epoch. No leader could answer a position in it.
    if (this.copy.log.lastEpoch > this.leaderEpoch) return this.owner.onDamage();
    if (needsSync(this.copy) || this.mustSyncToArrive())
      this.inBackground(this.copy.log.flush().then(() => this.report()));
    else this.fetcher.report(this, this.position());
  }

  /** The answer's bytes are lent until this settles. */
  async onAnswer(answer: Answer): Promise<void> {
    // An answer to any other position was in flight across an election or a cut.
    if (this.hasStopped || this.truncation !== undefined || !isSamePosition(answer, this.position())) return;
    if (answer.divergingEndOffset >= 0) return this.truncate(answer);
    if (answer.restartOffset >= 0) return this.restart(answer);
    if (this.findsOwnEpochTooHigh(answer.records)) return this.owner.onDamage();
    await this.store(answer).catch((error: unknown) => {
      // Following the leader's start is how a full follower gets its room back.
      if (isDiskFull(error) && !this.hasStopped) this.adoptMarks(answer);
      this.retryLater(error);
    });
  }

  stop(): void {
    this.hasStopped = true;
    this.retry?.cancel();
    this.fetcher.remove(this);
  }

  /** The old copies are deleted once this one is in the ISR, and a power cut must not then take what they had synced. */
  private mustSyncToArrive(): boolean {
    const { log, heardHighWatermark } = this.copy;
    return this.owner.isArriving() && log.endOffset >= heardHighWatermark && log.syncedOffset < log.endOffset;
  }

  private async store(answer: Answer): Promise<void> {
    const { log } = this.copy;
    let bytes = answer.records;
    const { headers: fetched, gapsEndOffset } = checkFetched(this.copy, answer);
    if (gapsEndOffset > log.gapsEndOffset) await log.allowGapsBelow(answer.gapsEndOffset);
    if (this.hasStopped) return;
    let headers = fetched;
    for (let first = headers[0]; first !== undefined; first = headers[0]) {
      const writable = log.whenWritable(first);
      if (writable !== undefined) {
        await writable;
        if (this.hasStopped) return;
        continue;
      }
      const count = log.appendRun(bytes, headers);
      bytes = bytes.subarray(headers.slice(0, count).reduce((sum, header) => sum + header.sizeBytes, 0));
      headers = headers.slice(count);
    }
    this.adoptMarks(answer);
    if (answer.records.length === 0) return;
    this.isFailing = false;
    this.report();
  }

  private adoptMarks({ highWatermark, cleanedByAllOffset, startOffset }: Answer): void {
    const { copy } = this;
    copy.heardHighWatermark = highWatermark;
    copy.highWatermark = Math.max(copy.highWatermark, Math.min(highWatermark, copy.log.endOffset));
    copy.cleanedByAllOffset = Math.max(
      copy.cleanedByAllOffset,
      Math.min(cleanedByAllOffset, copy.highWatermark),
    );
    settleTransactions(copy);
    this.leaderStartOffset = startOffset;
    this.moveStart();
  }

  /** Follows the leader's start, while fetching goes on. */
  private moveStart(): void {
    const { log, highWatermark } = this.copy;
    const offset = Math.min(this.leaderStartOffset, highWatermark);
    if (offset <= log.startOffset || this.isMovingStart || this.hasStopped) return;
    this.isMovingStart = true;
    log
      .advanceStartTo(offset)
      .finally(() => (this.isMovingStart = false))
      .then(
        () => {
          this.report();
          if (this.truncation === undefined) this.moveStart();
        },
        (error: unknown) => this.retryLater(error),
      )
      .catch(this.host.fail);
  }

  /** Only this partition waits. The leader answers a position once, so it is withdrawn and given anew. */
  private retryLater(error: unknown): void {
    if (!isStorageError(error) && !(error instanceof ProtocolError)) throw error;
    if (this.hasStopped) return;
    const { name } = this.copy;
    if (!this.isFailing)
      this.host.logger.error({ partition: name }, `Cannot replicate ${name}: ${error.message}`);
    this.isFailing = true;
    this.retry?.cancel();
    this.retry = this.host.clock.after(RETRY_DELAY_MS, () => {
      this.fetcher.remove(this);
      this.fetcher.add(this);
    });
  }

  private position(): Report {
    const { log } = this.copy;
    const { topicId, index } = this.id;
    return {
      topicId,
      index,
      leaderEpoch: this.leaderEpoch,
      fetchOffset: log.endOffset,
      lastFetchedEpoch: log.lastEpoch,
      startOffset: log.startOffset,
      cleanedOffset: log.cleanedOffset,
    };
  }

  /**
   * Cuts where the two logs' epochs part, never at the high watermark: this copy's lags the leader's, and the
   * records between them may have been acknowledged. One round removes one epoch; the next fetch may find more.
   */
  private truncate({ divergingEpoch, divergingEndOffset }: Answer): void {
    const { copy } = this;
    const offset = Math.min(divergingEndOffset, copy.log.endOfEpoch(divergingEpoch).endOffset);
    const dropped = `offsets ${offset} to ${copy.log.endOffset - 1} of ${copy.name}, which its leader does not have`;
    if (offset < copy.highWatermark)
      this.host.logger.warn({ partition: copy.name }, `Losing committed records: dropping ${dropped}`);
    else this.host.logger.info({ partition: copy.name }, `Dropping ${dropped}`);

    const done = cut(copy, offset)
      .finally(() => (this.truncation = undefined))
      .then(() => (copy.damage === undefined ? this.report() : this.owner.onDamage()));
    this.truncation = done.catch(() => {});
    this.inBackground(done);
  }

  /** Deleting a whole log takes long, so the other partitions do not wait for it, and the answer is copied. */
  private restart(lent: Answer): void {
    const { copy } = this;
    const answer = { ...lent, snapshot: Buffer.from(lent.snapshot), records: Buffer.from(lent.records) };
    this.host.logger.info(
      { partition: copy.name },
      `Starting ${copy.name} anew at offset ${answer.startOffset}: its leader does not have offset ${copy.log.endOffset}`,
    );
    this.truncation = restart(copy, answer.restartOffset, answer)
      .then(() => this.store(answer))
      .finally(() => (this.truncation = undefined))
      .then(
        () => this.report(),
        (error: unknown) => this.retryLater(error),
      )
      .catch(this.host.fail);
  }

  /** The leader's epochs never fall, so if its next batch is older than this log's last, that one's is damaged. */
  private findsOwnEpochTooHigh(bytes: Buffer): boolean {
    const { copy } = this;
    const next = bytes.length >= BATCH_HEADER_BYTES ? readBatchHeader(bytes) : undefined;
    if (next === undefined || next.leaderEpoch >= copy.log.lastEpoch) return false;
    copy.damage = { isCut: false, offset: copy.log.endOfEpoch(copy.log.lastEpoch - 1).endOffset };
    return true;
  }

  private inBackground(task: Promise<void>): void {
    task.catch((error: unknown) => {
      if (!this.hasStopped || !isStorageError(error)) this.host.fail(error);
    });
  }
}
