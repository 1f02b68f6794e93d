import type { Host, Timer } from '@lograft/host';
import {
  type Appended,
  appendMarker,
  type MarkerWrite,
  type Partition,
  type WriteGuard,
} from '@lograft/partition';
import { BatchBuilder, readBatchHeader, type Refusal, refusal } from '@lograft/protocol';
import type { EncodedRecord } from './record-type.ts';

/** A batch of this size takes no further decision. */
const FULL_BATCH_BYTES = 512 * 1024;
/** Followers could not fetch a batch of any size. Only a mass of tombstones, which may be split, comes near. */
const MAX_BATCH_BYTES = 32 * 1024 * 1024;
const MAX_UNCOMMITTED_BYTES = 32 * 1024 * 1024;

export const NOT_COMMITTING = refusal(
  'COORDINATOR_NOT_AVAILABLE',
  "The coordinator's writes are not reaching enough replicas.",
);

type Settle = (failure: Refusal | undefined) => void;

/** Whose transaction records are in. */
export type InTransaction = Pick<MarkerWrite, 'producerId' | 'producerEpoch' | 'bumpsEpoch'>;

type Content =
  | { readonly builder: BatchBuilder; readonly producer?: InTransaction }
  | { readonly builder?: undefined; readonly marker: MarkerWrite; readonly onAppended: Settle };

interface Batch {
  readonly content: Content;
  readonly waiters: Settle[];
  /** Unlike waiters, these outlast the deadline. */
  readonly sequels: (() => void)[];
  readonly deadline: Timer;
  isOverdue: boolean;
}

/** Appends a shard's records in order, those of one turn in one batch, and says when they are committed. */
export class LogWriter {
  /** Oldest first. The last `unwritten.length` of them are not in the log yet. */
  private readonly uncommitted: Batch[] = [];
  private readonly unwritten: Batch[] = [];
  private isWriting = false;
  private isClosed = false;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'fail'>,
    private readonly partition: Partition,
    private readonly commitTimeoutMs: number,
    /** Records that were already replayed will never be in the log. */
    private readonly onLoss: (cause: Refusal) => void,
  ) {}

  /** Whether more writes would only pile up. */
  get isStalled(): boolean {
    const sizeBytes = this.uncommitted.reduce(
      (sum, { content }) => sum + (content.builder?.sizeBytes ?? 0),
      0,
    );
    return sizeBytes >= MAX_UNCOMMITTED_BYTES || this.uncommitted[0]?.isOverdue === true;
  }

  /** The records go into one batch, so a crash keeps all of them or none. */
  write(records: readonly EncodedRecord[], producer?: InTransaction): void {
    if (records.length === 0) return;
    const timestamp = this.host.clock.wallMs();
    const begin = (): BatchBuilder => {
      const builder = new BatchBuilder();
      this.enqueue({ builder, producer });
      return builder;
    };
    const last = this.unwritten.at(-1)?.content;
    const mayShare = last?.builder !== undefined && last.producer === undefined && producer === undefined;
    let builder = mayShare && last.builder.sizeBytes < FULL_BATCH_BYTES ? last.builder : begin();
    for (const { key, value } of records) {
      while (!builder.append({ key, value, timestamp }, MAX_BATCH_BYTES)) builder = begin();
    }
  }

  /** The partition may refuse a marker, and that loses nothing. `onAppended` is never called after `close`. */
  writeMarker(marker: MarkerWrite, onAppended: Settle): void {
    this.enqueue({ marker, onAppended });
  }

  /** Calls back, perhaps at once, when all that was written so far is committed, however late. Never after `close`. */
  afterCommit(sequel: () => void): void {
    const last = this.uncommitted.at(-1);
    if (last === undefined) sequel();
    else last.sequels.push(sequel);
  }

  /** Calls back, perhaps at once, when all that was written so far is committed or is overdue. Never after `close`. */
  whenCommitted(settle: Settle): void {
    const last = this.uncommitted.at(-1);
    if (last === undefined) settle(undefined);
    else if (last.isOverdue) settle(NOT_COMMITTING);
    else last.waiters.push(settle);
  }

  guardWrite(producer: InTransaction): WriteGuard | Refusal {
    return this.partition.guardWrite({ ...producer, baseSequence: -1 }, producer.bumpsEpoch);
  }

  close(): void {
    this.isClosed = true;
    this.unwritten.length = 0;
    for (const { deadline } of this.uncommitted.splice(0)) deadline.cancel();
  }

  private enqueue(content: Content): void {
    const batch: Batch = {
      content,
      waiters: [],
      sequels: [],
      isOverdue: false,
      deadline: this.host.clock.after(this.commitTimeoutMs, () => {
        batch.isOverdue = true;
        for (const settle of batch.waiters.splice(0)) settle(NOT_COMMITTING);
      }),
    };
    this.uncommitted.push(batch);
    this.unwritten.push(batch);
    if (this.isWriting) return;
    this.isWriting = true;
    this.host.clock.endOfTurn(() => void this.appendAll().catch(this.host.fail));
  }

  private async appendAll(): Promise<void> {
    for (let batch = this.unwritten.shift(); batch !== undefined; batch = this.unwritten.shift()) {
      const { content } = batch;
      const appended = await this.append(content);
      if (this.isClosed) return;
      if (content.builder === undefined) content.onAppended(appended.ok ? undefined : appended);
      else if (!appended.ok) return this.onLoss(appended);
      const endOffset = appended.ok ? appended.endOffset : this.partition.endOffset;
      this.partition.highWatermark.whenReached(endOffset, (failure) => {
        if (failure === undefined) this.onOldestCommitted();
      });
    }
    this.isWriting = false;
  }

  private async append(content: Content): Promise<Appended | Refusal> {
    const { partition } = this;
    if (content.builder === undefined)
      return appendMarker(partition, content.marker, this.host.clock.wallMs());
    const { builder, producer } = content;
    // The shard has verified the transaction, and every marker passes through this queue, so none can slip in.
    const guard = producer && this.guardWrite(producer);
    if (guard?.ok === false) return guard;
    const bytes = builder.finish(producer && { ...producer, isTransactional: true });
    // Memory has these records already, so they go in even if they must wait for replicas to commit them.
    return partition.append({ ok: true, bytes, header: readBatchHeader(bytes), guard }, false);
  }

  private onOldestCommitted(): void {
    const batch = this.uncommitted.shift();
    batch?.deadline.cancel();
    for (const settle of batch?.waiters ?? []) settle(undefined);
    for (const sequel of batch?.sequels ?? []) sequel();
  }
}
