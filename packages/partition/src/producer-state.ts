import type { Clock } from '@lograft/host';
import {
  type BatchHeader,
  id64,
  int16,
  int32,
  int64,
  type ReadStruct,
  type Refusal,
  refusal,
  Schema,
  structs,
} from '@lograft/protocol';
import type { DerivedState } from '@lograft/storage';
import type { ActiveProducer, Appended } from './partition.ts';

/** An idempotent producer has at most this many batches in flight to one partition. */
const REMEMBERED_BATCHES = 5;
/** Past this many on one partition, the producer that has been silent longest is forgotten. */
const MAX_PRODUCERS = 100_000;
const SEQUENCE_RANGE = 2 ** 31;

const producerFields = {
  id: id64,
  epoch: int16,
  /** By this broker's clock: a producer may well give its records old timestamps. */
  lastWriteWallMs: int64,
  /** Oldest first. */
  batches: structs({
    baseSequence: int32,
    baseOffset: int64,
    endOffset: int64,
    logAppendTimeMs: int64,
    maxTimestamp: int64,
  }),
};
const snapshotSchema = new Schema({ producers: structs(producerFields) });

type Producer = ReadStruct<typeof producerFields>;

export function appendedAs(header: BatchHeader): Appended {
  const logAppendTimeMs = header.hasLogAppendTime ? header.maxTimestamp : -1;
  return { ok: true, baseOffset: header.baseOffset, endOffset: header.lastOffset + 1, logAppendTimeMs };
}

/**
 * What each idempotent producer last wrote to one partition. It follows from the log's batches, so every
 * replica has it, and a retry is recognised after a restart or a failover as well. It outlives those batches: a log
 * keeps a snapshot of what it has deleted, and hands it to a follower that starts from there.
 */
export class ProducerState implements DerivedState {
  /** In order of last write. */
  private producers = new Map<bigint, Producer>();

  constructor(private readonly clock: Clock) {}

  /** Undefined if the batch comes next, its first place in the log if it is a retry, and otherwise a refusal. */
  check(header: BatchHeader, isLogUnwritten: boolean): Appended | Refusal | undefined {
    const { producerId, producerEpoch, baseSequence, recordCount } = header;
    if (producerId < 0n) return undefined;
    const expect = (sequence: number): Refusal | undefined =>
      baseSequence === sequence
        ? undefined
        : refusal(
            'OUT_OF_ORDER_SEQUENCE_NUMBER',
            `Producer ${producerId} sent sequence ${baseSequence}, and ${sequence} is next.`,
          );

    const producer = this.producers.get(producerId);
    const last = producer?.batches.at(-1);
    // An unknown producer may just have expired. On an unwritten log it cannot have: its first batch is late.
    if (producer === undefined || last === undefined) return isLogUnwritten ? expect(0) : undefined;
    if (producerEpoch > producer.epoch) return expect(0);
    if (producerEpoch < producer.epoch) {
      return refusal(
        'INVALID_PRODUCER_EPOCH',
        `Producer ${producerId} has moved on to epoch ${producer.epoch}.`,
      );
    }
    for (const { baseSequence: sequence, baseOffset, endOffset, logAppendTimeMs } of producer.batches) {
      if (sequence === baseSequence && endOffset - baseOffset === recordCount) {
        return { ok: true, baseOffset, endOffset, logAppendTimeMs };
      }
    }
    return expect((last.baseSequence + last.endOffset - last.baseOffset) % SEQUENCE_RANGE);
  }

  apply(header: BatchHeader): void {
    const { producerId: id, producerEpoch: epoch, baseSequence, maxTimestamp } = header;
    if (id < 0n) return;
    const previous = this.producers.get(id);
    const batches = previous?.epoch === epoch ? previous.batches : [];
    const { baseOffset, endOffset, logAppendTimeMs } = appendedAs(header);
    if (
      batches.push({ baseSequence, baseOffset, endOffset, logAppendTimeMs, maxTimestamp }) >
      REMEMBERED_BATCHES
    )
      batches.shift();
    this.producers.delete(id);
    this.producers.set(id, { id, epoch, lastWriteWallMs: this.clock.wallMs(), batches });
    if (this.producers.size > MAX_PRODUCERS) this.forgetWhile(() => this.producers.size > MAX_PRODUCERS);
  }

  /** Whether a retry of the batch would be recognised. Compaction keeps such headers, for replicas yet to copy them. */
  remembers({ producerId, baseOffset }: BatchHeader): boolean {
    return this.producers.get(producerId)?.batches.some((batch) => batch.baseOffset === baseOffset) ?? false;
  }

  describe(): ActiveProducer[] {
    return [...this.producers.values()].flatMap(({ id, epoch, batches }) =>
      batches.slice(-1).map(({ baseSequence, baseOffset, endOffset, maxTimestamp }) => ({
        producerId: id,
        producerEpoch: epoch,
        lastSequence: (baseSequence + endOffset - baseOffset - 1) % SEQUENCE_RANGE,
        lastTimestamp: maxTimestamp,
      })),
    );
  }

  expire(maxIdleMs: number): void {
    const oldestWallMs = this.clock.wallMs() - maxIdleMs;
    this.forgetWhile((producer) => producer.lastWriteWallMs < oldestWallMs);
  }

  /** A batch that later ones have pushed out is missing, but it was acknowledged, so no retry of it will come. */
  snapshot(endOffset: number): Buffer {
    const producers = [...this.producers.values()]
      .map((producer) => ({
        ...producer,
        batches: producer.batches.filter((batch) => batch.endOffset <= endOffset),
      }))
      .filter(({ batches }) => batches.length > 0);
    return snapshotSchema.encode({ producers });
  }

  restore(snapshot: Buffer | undefined): void {
    const producers = snapshot === undefined ? [] : snapshotSchema.decode(snapshot).producers;
    this.producers = new Map(producers.map((producer) => [producer.id, producer]));
  }

  private forgetWhile(shouldForget: (oldest: Producer) => boolean): void {
    for (const producer of this.producers.values()) {
      if (!shouldForget(producer)) return;
      this.producers.delete(producer.id);
    }
  }
}
