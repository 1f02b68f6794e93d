import {
  type BatchHeader,
  bytes,
  id64,
  int16,
  int64,
  type ReadStruct,
  type Refusal,
  structs,
} from '@lograft/protocol';
import type { AbortedTransaction } from '@lograft/storage';
import { AbortedIndex } from './aborted-index.ts';
import type { Read, StableRead } from './partition.ts';

const openFields = { producerId: id64, producerEpoch: int16, firstOffset: int64 };
const endingFields = { ...openFields, markerOffset: int64 };
export const transactionFields = { open: structs(openFields), ending: structs(endingFields), aborted: bytes };

type OpenTransaction = ReadStruct<typeof openFields>;
type EndingTransaction = ReadStruct<typeof endingFields>;
type Snapshot = ReadStruct<typeof transactionFields>;

/** The aborted index keeps no epochs. */
const UNKNOWN_EPOCH = -1;

export interface LogMarks {
  readonly highWatermark: number;
  readonly startOffset: number;
  /** No aborted record is left below it: the start, or as far as compaction has come. */
  readonly cleanedOffset: number;
}

/**
 * The transactions in one partition's log. One is open from its first batch, ending from its marker, and settled
 * once that marker is committed. Readers of committed records stop at the first that is not settled, and are told
 * which of those before it were aborted.
 */
export class Transactions {
  /** By producer, oldest first. */
  private open = new Map<bigint, OpenTransaction>();
  /** In the order of their markers. */
  private ending: EndingTransaction[] = [];
  private aborted = new AbortedIndex();
  private forgottenOffset = 0;

  openOf(producerId: bigint): OpenTransaction | undefined {
    return this.open.get(producerId);
  }

  /** Takes note of a transactional batch that is not a marker. */
  add({ producerId, producerEpoch, baseOffset }: BatchHeader): void {
    const firstOffset = this.open.get(producerId)?.firstOffset ?? baseOffset;
    this.open.set(producerId, { producerId, producerEpoch, firstOffset });
  }

  /** A marker may have nothing to end: it may be a repeat, or for a transaction that wrote nothing here. */
  end({ producerId, baseOffset: markerOffset }: BatchHeader, isAbort: boolean): void {
    const open = this.open.get(producerId);
    if (open === undefined) return;
    this.open.delete(producerId);
    const ending = { ...open, markerOffset };
    this.ending.push(ending);
    if (isAbort) this.aborted.add(ending, Math.min(this.firstOpenOffset, markerOffset + 1));
  }

  /** Lets go of what the marks have passed, and gives the last stable offset. */
  settle({ highWatermark, startOffset, cleanedOffset }: LogMarks): number {
    if (this.aborted.forgetBelow(cleanedOffset)) this.forgottenOffset = cleanedOffset;
    if ((this.ending[0]?.markerOffset ?? Infinity) < highWatermark)
      this.ending = this.ending.filter(({ markerOffset }) => markerOffset >= highWatermark);
    let unstableOffset = this.firstOpenOffset;
    for (const { firstOffset } of this.ending) unstableOffset = Math.min(unstableOffset, firstOffset);
    return Math.min(highWatermark, Math.max(startOffset, unstableOffset));
  }

  abortedBetween(offset: number, endOffset: number): AbortedTransaction[] {
    return this.aborted.overlapping(offset, endOffset);
  }

  /** Adds the aborted transactions to a read from the offset, which must stop at the last stable one. */
  async read(offset: number, readBatches: () => Promise<Read | Refusal>): Promise<StableRead | Refusal> {
    for (;;) {
      const { forgottenOffset } = this;
      const read = await readBatches();
      if (!read.ok) return read;
      const { batches } = read;
      if (batches.sizeBytes === 0) return { ...read, aborted: [] };
      if (this.forgottenOffset === forgottenOffset || this.forgottenOffset <= offset)
        return { ...read, aborted: this.abortedBetween(offset, batches.endOffset) };
      // These batches may date from before a compaction, and hold aborted records that have been forgotten since.
      batches.release();
    }
  }

  /**
   * As they stood when the log ended at the offset. Left out is a transaction that was open then and has been
   * committed and settled since: its marker is sure to follow, and would leave no trace of it.
   */
  snapshot(endOffset: number): Snapshot {
    const spanning = [
      ...this.abortedBetween(endOffset, endOffset).map(({ producerId, firstOffset }) => ({
        producerId,
        producerEpoch: UNKNOWN_EPOCH,
        firstOffset,
      })),
      ...this.ending.filter(({ markerOffset }) => markerOffset >= endOffset),
      ...this.open.values(),
    ].filter(({ firstOffset }) => firstOffset < endOffset);
    return {
      open: [...byProducer(spanning).values()].sort((a, b) => a.firstOffset - b.firstOffset),
      ending: this.ending.filter(({ markerOffset }) => markerOffset < endOffset),
      aborted: this.aborted.entriesBelow(endOffset),
    };
  }

  restore(snapshot: Snapshot | undefined): void {
    this.open = byProducer(snapshot?.open ?? []);
    this.ending = [...(snapshot?.ending ?? [])];
    this.aborted = new AbortedIndex(snapshot?.aborted);
    this.forgottenOffset = 0;
  }

  private get firstOpenOffset(): number {
    return this.open.size === 0 ? Infinity : (this.open.values().next().value?.firstOffset ?? Infinity);
  }
}

function byProducer(transactions: readonly OpenTransaction[]): Map<bigint, OpenTransaction> {
  return new Map(transactions.map((transaction) => [transaction.producerId, transaction]));
}
