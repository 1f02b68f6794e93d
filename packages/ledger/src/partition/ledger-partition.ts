import type { PartitionState, TopicConfig } from '@lograft/metadata';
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
  ProducerState,
  type Read,
  type ReadRange,
  type StableRead,
  Watermark,
  type WriteGuard,
} from '@lograft/partition';
import { RecordError, type Refusal, refusal, stampPosition } from '@lograft/protocol';
import { type Entry, isSnapshot } from '../entry.ts';
import { ChainReader } from './chain-reader.ts';
import { ChainWriter } from './chain-writer.ts';
import { UnreadableEntryError } from './ledger-scan.ts';
import type { OpenLedger } from './open-ledger.ts';
import type { Ownership } from './ownership.ts';
import { retainedOffset } from './retention.ts';
import { takeOver } from './takeover.ts';

const TAIL_READER_TICKS = 20;
const TOO_LARGE_FOR_BOOKIES = refusal(
  'MESSAGE_TOO_LARGE',
  'With the headers of a ledger entry, the batch is over socket.request.max.bytes.',
);

/** A ledger partition that this broker owns, for one leader epoch. It serves nothing until it has taken over. */
export class LedgerPartition implements Partition {
  readonly leaderEpoch: number;
  /** The end of the last confirmed entry. The owner has no copy of its own, so `acks=1` waits for this too. */
  readonly highWatermark = new Watermark(0);
  readonly storedMark = this.highWatermark;
  readonly lastStableOffset = new Watermark(0);
  readonly lowWatermark = new Watermark(0);
  isServing = false;
  private readonly producerState: ProducerState;
  private readonly writer: ChainWriter;
  private readonly reader: ChainReader;
  private ticksSinceRead = Infinity;
  /** After a batch has waited in vain none waits, since each holds up its connection's other partitions. */
  private isStalled = false;

  constructor(private readonly ownership: Ownership) {
    this.leaderEpoch = ownership.state.leaderEpoch;
    this.producerState = new ProducerState(ownership.context.host.clock);
    this.writer = new ChainWriter(ownership, {
      snapshot: (endOffset) => this.producerState.snapshot(endOffset),
      onConfirmed: (entries) => this.onConfirmed(entries),
    });
    this.reader = new ChainReader(ownership, (ledger) => this.writer.spanOf(ledger));
  }

  get config(): TopicConfig {
    return this.ownership.config;
  }

  get startOffset(): number {
    return this.lowWatermark.offset;
  }

  get endOffset(): number {
    return this.writer.open?.written.endOffset ?? this.highWatermark.offset;
  }

  async start(): Promise<void> {
    if (!(await takeOver(this.ownership, this.producerState)) || this.ownership.isOver) return;
    this.isServing = true;
    this.advance();
    this.writer.onChange();
    this.ownership.context.progress.notify();
  }

  guardWrite(write: GuardedWrite, bumpsEpoch: boolean): WriteGuard | Refusal {
    return this.isServing ? this.producerState.guardWrite(write, bumpsEpoch) : NOT_LEADER;
  }

  async append(batch: AdmittedBatch): Promise<Appended | Refusal> {
    const { writer, ownership } = this;
    const { host, config, bookies, progress } = ownership.context;
    if (!bookies.fitsInRequest(batch.bytes)) return TOO_LARGE_FOR_BOOKIES;
    const isDecided = (): boolean =>
      !this.isServing || writer.obstacle !== undefined || writer.writable !== undefined;
    let deadlineMs: number | undefined;
    // Another batch may take the room between the wake-up and the next line.
    while (!isDecided() && !this.isStalled) {
      writer.review();
      deadlineMs ??= host.clock.monotonicMs() + config.ledgerRequestTimeoutMs;
      if (!(await progress.until(isDecided, deadlineMs - host.clock.monotonicMs()))) break;
    }
    if (!this.isServing) return NOT_LEADER;
    const { obstacle, writable } = writer;
    this.isStalled = !isDecided();
    if (obstacle === undefined && writable !== undefined) return this.appendNow(writable, batch);
    const reason = obstacle ?? 'its bookies or the controller do not answer in time';
    return refusal('NOT_ENOUGH_REPLICAS', `${ownership.name} cannot be written to: ${reason}.`);
  }

  read(range: ReadRange): Promise<Read | Refusal> {
    return this.readBelow(this.highWatermark.offset, range);
  }

  readStable(range: ReadRange): Promise<StableRead | Refusal> {
    return this.producerState.transactions.read(range.offset, () =>
      this.readBelow(this.lastStableOffset.offset, range),
    );
  }

  async findOffset(timestamp: number): Promise<FoundOffset | Refusal> {
    const { work } = this.ownership.context.host;
    // Each further try follows a deletion, which may have taken the answer with it.
    while (this.isServing) {
      const { startOffset, leaderEpoch } = this;
      const lead = { leaderEpoch, epochStartOffset: 0, limitOffset: this.highWatermark.offset };
      const found = await findOffset(work, this.reader, lead, timestamp).catch((error: unknown) =>
        this.refuseFor(error),
      );
      if (this.isServing && this.startOffset === startOffset) return found;
    }
    return NOT_LEADER;
  }

  endOfEpoch(epoch: number): EpochEnd {
    if (epoch < 0 || epoch > this.leaderEpoch) return { epoch: -1, endOffset: -1 };
    return epoch === this.leaderEpoch ? { epoch, endOffset: this.endOffset } : this.reader.endOfEpoch(epoch);
  }

  /** The start is the controller's to record, and moves here only once it has. */
  deleteRecordsBefore(wanted: number): Promise<{ ok: true; offset: number } | Refusal> {
    if (!this.isServing) return Promise.resolve(NOT_LEADER);
    const offset = wanted === ALL_COMMITTED ? this.highWatermark.offset : wanted;
    if (offset < 0 || offset > this.highWatermark.offset) return Promise.resolve(OUT_OF_RANGE);
    this.writer.advanceStartTo(offset);
    return Promise.resolve({ ok: true, offset });
  }

  producers(): ActiveProducer[] {
    return this.producerState.describe();
  }

  update(state: PartitionState, config: TopicConfig): void {
    this.ownership.update(state, config);
    if (!this.isServing) return;
    this.advance();
    this.writer.onChange();
  }

  onTick(): void {
    this.ticksSinceRead += 1;
    if (this.isServing) this.writer.onTick();
  }

  expireProducers(maxIdleMs: number): void {
    if (this.isServing) this.producerState.expire(maxIdleMs);
  }

  /** Gives the offset that the start will reach, once the controller has recorded it. */
  applyRetention(): number {
    if (!this.isServing || !this.config.deletes) return this.startOffset;
    const nowMs = this.ownership.context.host.clock.wallMs();
    const offset = retainedOffset(this.reader.spans(), this.startOffset, this.config, nowMs);
    this.writer.advanceStartTo(offset);
    return offset;
  }

  resign(): void {
    this.isServing = false;
    this.ownership.end();
    this.writer.close();
    for (const mark of [this.highWatermark, this.lastStableOffset, this.lowWatermark]) mark.close(NOT_LEADER);
  }

  /** From the sequence check to the write nothing waits. */
  private appendNow(ledger: OpenLedger, batch: AdmittedBatch): Appended | Refusal {
    const repeatOrRefusal = this.producerState.check(batch, this.endOffset === 0);
    if (repeatOrRefusal !== undefined) return repeatOrRefusal;
    const header = placeBatch(batch.header, this);
    stampPosition(batch.bytes, header.baseOffset, header.leaderEpoch);
    ledger.addBatch(batch.bytes, header);
    this.producerState.apply(header, batch.marker);
    return appendedAs(header);
  }

  private async readBelow(limitOffset: number, range: ReadRange): Promise<Read | Refusal> {
    if (!this.isServing) return NOT_LEADER;
    this.ticksSinceRead = 0;
    const isDeleted = (): boolean => range.offset < this.startOffset;
    try {
      const batches = await this.reader.read(range, limitOffset);
      if (!this.isServing) return NOT_LEADER;
      return isDeleted() ? OUT_OF_RANGE : { ok: true, batches };
    } catch (error) {
      return error instanceof UnreadableEntryError && isDeleted() ? OUT_OF_RANGE : this.refuseFor(error);
    }
  }

  private onConfirmed(entries: readonly Entry[]): void {
    // Keeping them pays only if someone is about to read them.
    if (this.ticksSinceRead <= TAIL_READER_TICKS) {
      let baseOffset = this.highWatermark.offset;
      for (const entry of entries) {
        if (!isSnapshot(entry)) this.reader.tail.add(entry, baseOffset);
        baseOffset = entry.summary.endOffset;
      }
    }
    this.advance();
    if (this.writer.open?.writer.isDrained) this.writer.review();
    this.ownership.context.progress.notify();
  }

  private advance(): void {
    const { startOffset, endOffset: highWatermark } = this.reader;
    const stableOffset = this.producerState.transactions.settle({
      highWatermark,
      startOffset,
      cleanedOffset: startOffset,
    });
    this.lowWatermark.advanceTo(startOffset);
    this.highWatermark.advanceTo(highWatermark);
    this.lastStableOffset.advanceTo(stableOffset);
  }

  private refuseFor(error: unknown): Refusal {
    if (!(error instanceof UnreadableEntryError || error instanceof RecordError)) throw error;
    if (!this.isServing) return NOT_LEADER;
    const message = `${this.ownership.name} cannot be read: ${error.message}`;
    this.ownership.complain(message);
    return refusal('KAFKA_STORAGE_ERROR', `${message}.`);
  }
}
