import type { Timer } from '@lograft/host';
import {
  BatchBuilder,
  compressBatch,
  ErrorCode,
  type NewRecord,
  readRecords,
  stampProducer,
} from '@lograft/protocol';
import { accepted, ClientError, closedError, isRetriable } from '../client-error.ts';
import type { Patience } from '../cluster/retries.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import type { Delivery } from './outstanding.ts';
import type { ProduceAnswer } from './produce-requests.ts';
import type { Sender } from './sender.ts';
import { Sequence } from './sequence.ts';

interface Batch {
  readonly builder: BatchBuilder;
  readonly deliveries: Delivery[];
  readonly createdMs: number;
}

/** The partition ends with neither our last batch nor this one: it was recreated, or cut by an election. */
const SEQUENCE_LOST: readonly number[] = [
  ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER,
  ErrorCode.UNKNOWN_PRODUCER_ID,
];

/**
 * Batches one partition's records and delivers them in order. A batch is sent only when the one before has
 * been stored or has failed, so no retry can overtake, with or without idempotence.
 */
export class PartitionWriter {
  /** Only the last one takes more records. Their bytes are bounded by `maxBufferedBytes`. */
  private readonly batches: Batch[] = [];
  private readonly sequence: Sequence | undefined;
  private readonly label: string;
  private linger: Timer | undefined;
  private isDraining = false;

  constructor(
    private readonly sender: Sender,
    private readonly place: TopicPartition,
  ) {
    this.sequence = sender.settings.isIdempotent ? new Sequence(sender) : undefined;
    this.label = partitionLabel(place);
  }

  append(record: NewRecord, delivery: Delivery): void {
    const open = this.batches.at(-1);
    if (open?.builder.append(record, this.sender.settings.batchBytes)) {
      open.deliveries.push(delivery);
      return;
    }
    const builder = new BatchBuilder();
    builder.append(record);
    this.batches.push({
      builder,
      deliveries: [delivery],
      createdMs: this.sender.cluster.host.clock.monotonicMs(),
    });
    this.wake();
  }

  /** Sends what is due, from the end of this turn on. */
  wake(): void {
    if (this.isDraining || this.batches.length === 0) return;
    this.isDraining = true;
    this.linger?.cancel();
    const { host } = this.sender.cluster;
    host.clock.endOfTurn(() => void this.drain().catch(host.fail));
  }

  private async drain(): Promise<void> {
    const { cluster, settings, outstanding } = this.sender;
    const { clock } = cluster.host;
    for (let batch = this.batches[0]; batch !== undefined; batch = this.batches[0]) {
      const lingerMs = batch.createdMs + settings.lingerMs - clock.monotonicMs();
      if (lingerMs > 0 && this.batches.length === 1 && !outstanding.isFlushing) {
        this.linger = clock.after(lingerMs, () => this.wake());
        break;
      }
      this.batches.shift();
      await this.deliver(batch);
    }
    this.isDraining = false;
  }

  private async deliver(batch: Batch): Promise<void> {
    const { cluster, settings, outstanding } = this.sender;
    const { deliveries } = batch;
    const plain = batch.builder.finish();
    try {
      const bytes = await compressBatch(cluster.host.work, plain, settings.codec);
      const { baseOffset, logAppendTimeMs } = await cluster.retries.run(
        `deliver to ${this.label}`,
        settings.deliveryTimeoutMs,
        (patience) => this.attempt(bytes, patience),
        batch.createdMs,
      );
      this.sequence?.advance(deliveries.length);
      const { topic, partition } = this.place;
      deliveries.forEach((delivery, index) => {
        const offset = baseOffset < 0 ? -1 : baseOffset + index;
        const timestamp = logAppendTimeMs < 0 ? delivery.timestamp : logAppendTimeMs;
        outstanding.succeed(delivery, { topic, partition, offset, timestamp });
      });
    } catch (error) {
      this.sequence?.restart();
      if (isTooLarge(error) && deliveries.length > 1) {
        // No attempt can have stored a batch of this size, unless the limit was lowered in between.
        for (const half of halves(batch, plain)) await this.deliver(half);
        return;
      }
      for (const delivery of deliveries) outstanding.fail(delivery, error);
    }
  }

  private async attempt(bytes: Buffer, patience: Patience): Promise<ProduceAnswer> {
    const { cluster } = this.sender;
    const leader = await cluster.leaderOf(this.place);
    const stamp = await this.sequence?.next();
    if (patience.isOver) throw closedError();
    if (stamp !== undefined) stampProducer(bytes, stamp);
    try {
      const answer = await this.sender.to(leader).produce(this.place, bytes, patience);
      if (answer?.errorCode === ErrorCode.DUPLICATE_SEQUENCE_NUMBER) return { ...answer, baseOffset: -1 };
      if (answer !== undefined && SEQUENCE_LOST.includes(answer.errorCode) && !patience.isOver) {
        this.sequence?.restart();
      }
      return accepted(answer, this.label);
    } catch (error) {
      if (isRetriable(error)) cluster.doubt(this.place.topic);
      throw error;
    }
  }
}

function isTooLarge(error: unknown): boolean {
  return (
    error instanceof ClientError &&
    (error.code === 'MESSAGE_TOO_LARGE' || error.code === 'RECORD_LIST_TOO_LARGE')
  );
}

/** A topic's limit may be below `batchBytes`. Only a record that is too large by itself should fail. */
function halves({ deliveries, createdMs }: Batch, plain: Buffer): Batch[] {
  const records = [...readRecords(plain)];
  const middle = deliveries.length >> 1;
  return [
    [0, middle],
    [middle, deliveries.length],
  ].map(([start, end]) => {
    const builder = new BatchBuilder();
    for (const record of records.slice(start, end)) builder.append(record);
    return { builder, deliveries: deliveries.slice(start, end), createdMs };
  });
}
