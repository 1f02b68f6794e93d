import type { Clock } from '@lograft/host';
import { type BatchHeader, type Marker, type Refusal, refusal, Schema, structs } from '@lograft/protocol';
import type { DerivedState } from '@lograft/storage';
import type {
  ActiveProducer,
  AdmittedBatch,
  Appended,
  GuardedWrite,
  MarkerWrite,
  WriteGuard,
} from './partition.ts';
import {
  earlierCopy,
  lastSequenceOf,
  NO_SEQUENCE,
  type Producer,
  producerAfter,
  producerAt,
  producerFields,
} from './producer.ts';
import { transactionFields, Transactions } from './transactions.ts';
import { WriteGuards } from './write-guards.ts';

/** Past this many on one partition, the producer that has been silent longest is forgotten. */
const MAX_PRODUCERS = 100_000;
const MAX_EPOCH = 2 ** 15 - 1;
const ALREADY_OPEN: WriteGuard = { ok: true, needsCoordinator: false, coordinatorEpoch: -1 };

const snapshotSchema = new Schema({ producers: structs(producerFields), ...transactionFields });

/**
 * What each producer last wrote to one partition, and their transactions. It follows from the log's batches, so every
 * replica has it, and a retry is recognised after a restart or a failover as well. It outlives those batches: a log
 * keeps a snapshot of what it has deleted, and hands it to a follower that starts from there.
 */
export class ProducerState implements DerivedState {
  readonly transactions = new Transactions();
  /** In order of last write. */
  private producers = new Map<bigint, Producer>();
  private readonly guards: WriteGuards;

  constructor(private readonly clock: Clock) {
    this.guards = new WriteGuards(clock);
  }

  guardWrite(write: GuardedWrite, bumpsEpoch: boolean): WriteGuard | Refusal {
    const producer = this.producers.get(write.producerId);
    if (producer !== undefined && write.producerEpoch < producer.epoch) return fenced(producer);
    const isOpen = this.transactions.openOf(write.producerId)?.producerEpoch === write.producerEpoch;
    return isOpen ? ALREADY_OPEN : this.guards.take(write, bumpsEpoch, producer?.coordinatorEpoch ?? -1);
  }

  /** Undefined if the batch comes next, its first place in the log if it is a retry, and otherwise a refusal. */
  check({ header, guard, marker }: AdmittedBatch, isLogUnwritten: boolean): Appended | Refusal | undefined {
    if (header.producerId < 0n) return undefined;
    const producer = this.producers.get(header.producerId);
    if (producer !== undefined && header.producerEpoch < producer.epoch) return fenced(producer);
    if (marker !== undefined) return this.checkMarker(marker, producer);
    return (
      (producer?.epoch === header.producerEpoch ? earlierCopy(producer, header) : undefined) ??
      this.checkTransaction(header, guard) ??
      this.checkSequence(header, producer, isLogUnwritten)
    );
  }

  apply(header: BatchHeader, marker: Marker | undefined): void {
    const { producerId: id } = header;
    if (id < 0n) return;
    const producer = producerAfter(this.producers.get(id), header, marker, this.clock.wallMs());
    this.producers.delete(id);
    this.producers.set(id, producer);
    if (header.isTransactional) {
      this.guards.onAppended(header);
      if (header.isControl) this.transactions.end(header, marker?.isCommit === false);
      else this.transactions.add(header);
    }
    if (this.producers.size > MAX_PRODUCERS) this.forgetWhile(() => this.producers.size > MAX_PRODUCERS);
  }

  /** Whether a sequence or an epoch rests on the batch. Compaction keeps such headers, for replicas yet to copy them. */
  remembers({ producerId, baseOffset }: BatchHeader): boolean {
    const producer = this.producers.get(producerId);
    if (producer === undefined) return false;
    return (
      producer.markerOffset === baseOffset ||
      producer.batches.some((batch) => batch.baseOffset === baseOffset)
    );
  }

  describe(): ActiveProducer[] {
    return Array.from(this.producers.values(), (producer) => ({
      producerId: producer.id,
      producerEpoch: producer.epoch,
      lastSequence: lastSequenceOf(producer),
      lastTimestamp: producer.lastTimestamp,
      coordinatorEpoch: producer.coordinatorEpoch,
      currentTxnStartOffset: this.transactions.openOf(producer.id)?.firstOffset ?? -1,
    }));
  }

  expire(maxIdleMs: number): void {
    const oldestWallMs = this.clock.wallMs() - maxIdleMs;
    this.forgetWhile((producer) => producer.lastWriteWallMs < oldestWallMs);
    this.guards.voidWhile((guard) => guard.sinceWallMs < oldestWallMs);
  }

  snapshot(endOffset: number): Buffer {
    const producers = [...this.producers.values()]
      .filter(({ firstOffset }) => firstOffset < endOffset)
      .map((producer) => producerAt(producer, endOffset));
    return snapshotSchema.encode({ producers, ...this.transactions.snapshot(endOffset) });
  }

  restore(bytes: Buffer | undefined): void {
    const snapshot = bytes && snapshotSchema.decode(bytes);
    this.producers = new Map(snapshot?.producers.map((producer) => [producer.id, producer]));
    this.transactions.restore(snapshot);
    this.guards.voidWhile(() => true);
  }

  /** A marker that ends nothing is written all the same, since its epochs fence. */
  private checkMarker(marker: MarkerWrite, producer: Producer | undefined): Refusal | undefined {
    const { producerId, producerEpoch, coordinatorEpoch, bumpsEpoch } = marker;
    const openEpoch = this.transactions.openOf(producerId)?.producerEpoch;
    if (bumpsEpoch && openEpoch === producerEpoch && producerEpoch < MAX_EPOCH) {
      return refusal(
        'INVALID_PRODUCER_EPOCH',
        `The marker is for an earlier transaction than the one that producer ${producerId} has open.`,
      );
    }
    if (producer === undefined || coordinatorEpoch >= producer.coordinatorEpoch) return undefined;
    return refusal(
      'TRANSACTION_COORDINATOR_FENCED',
      `The coordinator of producer ${producerId} has moved on to epoch ${producer.coordinatorEpoch}.`,
    );
  }

  private checkTransaction(header: BatchHeader, guard: WriteGuard | undefined): Refusal | undefined {
    const { producerId, producerEpoch, isTransactional } = header;
    const open = this.transactions.openOf(producerId);
    if (open !== undefined) {
      // Anything else would share the outcome of a transaction that it is no part of.
      if (isTransactional && open.producerEpoch === producerEpoch) return undefined;
      // The coordinator has let a later transaction begin, so this one's marker has gone to a newer leader.
      if (guard !== undefined && producerEpoch > open.producerEpoch) {
        return refusal(
          'NOT_LEADER_OR_FOLLOWER',
          `This broker lacks the marker of producer ${producerId}'s last transaction, and may no longer lead the partition.`,
        );
      }
      return refusal(
        'INVALID_TXN_STATE',
        `Producer ${producerId} has a transaction open from offset ${open.firstOffset}, and the batch is not part of it.`,
      );
    }
    if (!isTransactional || (guard !== undefined && guard === this.guards.of(producerId))) return undefined;
    return refusal(
      'INVALID_TXN_STATE',
      `The batch is not part of an open transaction of producer ${producerId}.`,
    );
  }

  private checkSequence(
    { producerId, producerEpoch, baseSequence }: BatchHeader,
    producer: Producer | undefined,
    isLogUnwritten: boolean,
  ): Refusal | undefined {
    if (baseSequence === NO_SEQUENCE) return undefined;
    let expected = producer?.epoch === producerEpoch ? producer.nextSequence : 0;
    if (producer === undefined && !isLogUnwritten) {
      // It may just have expired, unless the log is unwritten or its transaction has an epoch of its own.
      const guard = this.guards.of(producerId);
      if (guard?.bumpsEpoch !== true)
        expected = guard?.producerEpoch === producerEpoch ? guard.baseSequence : NO_SEQUENCE;
    }
    if (expected === NO_SEQUENCE || expected === baseSequence) return undefined;
    return refusal(
      'OUT_OF_ORDER_SEQUENCE_NUMBER',
      `Producer ${producerId} sent sequence ${baseSequence}, and ${expected} is next.`,
    );
  }

  /** Never one with an open transaction: its marker must still be checked. */
  private forgetWhile(shouldForget: (oldest: Producer) => boolean): void {
    for (const producer of this.producers.values()) {
      if (!shouldForget(producer)) return;
      if (this.transactions.openOf(producer.id) === undefined) this.producers.delete(producer.id);
    }
  }
}

function fenced({ id, epoch }: Producer): Refusal {
  return refusal('INVALID_PRODUCER_EPOCH', `Producer ${id} has moved on to epoch ${epoch}.`);
}
