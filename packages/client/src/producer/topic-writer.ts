import { asClientError, type ClientError } from '../client-error.ts';
import { type TopicDescription, topicLabel } from '../cluster/topic.ts';
import { copyRecord, type EncodedRecord } from './encode-record.ts';
import type { Call } from './outstanding.ts';
import { PartitionWriter } from './partition-writer.ts';
import { Partitioner } from './partitioner.ts';
import type { Sender } from './sender.ts';
import type { StampsFor } from './sequence.ts';

interface Unplaced {
  readonly record: EncodedRecord;
  readonly call: Call;
  readonly index: number;
}

/** Gives one topic's records to its partitions, and keeps them in order while the topic is being found. */
export class TopicWriter {
  private readonly writers = new Map<number, PartitionWriter>();
  private readonly partitioner: Partitioner;
  private readonly unplaced: Unplaced[] = [];

  /** After `onNotFound` it holds nothing, and can be dropped. */
  constructor(
    private readonly sender: Sender,
    private readonly topic: string,
    private readonly stampsFor: StampsFor,
    private readonly onNotFound: () => void,
  ) {
    this.partitioner = new Partitioner(
      sender.cluster.host.random,
      sender.settings.batchBytes,
      (partition) => this.writers.get(partition)?.hasOpenBatch ?? false,
    );
  }

  append(record: EncodedRecord, call: Call, index: number): void {
    const { cluster } = this.sender;
    const description = cluster.lastKnown(this.topic);
    if (description !== undefined && this.unplaced.length === 0) {
      this.writerFor(record, description).append(record, call, index);
      return;
    }
    this.unplaced.push({ record: copyRecord(record), call, index });
    if (this.unplaced.length === 1) this.find().catch(cluster.host.fail);
  }

  advance(): void {
    for (const writer of this.writers.values()) writer.advance();
  }

  abort(error: ClientError): void {
    const { outstanding } = this.sender;
    for (const { record, call, index } of this.unplaced.splice(0)) {
      outstanding.settle(call, index, error);
      outstanding.release(record.heldBytes);
    }
    for (const writer of this.writers.values()) writer.abort(error);
  }

  /** Asking creates the topic, if the cluster allows that. */
  private async find(): Promise<void> {
    const { cluster, settings } = this.sender;
    const timeoutMs = Math.min(cluster.settings.timeoutMs, settings.deliveryTimeoutMs);
    let description: TopicDescription;
    try {
      description = await cluster.retries.run(`find ${topicLabel(this.topic)}`, timeoutMs, () =>
        cluster.topic(this.topic),
      );
    } catch (error) {
      this.abort(asClientError(error));
      this.onNotFound();
      return;
    }
    for (const { record, call, index } of this.unplaced.splice(0)) {
      this.writerFor(record, description).append(record, call, index);
    }
  }

  private writerFor(record: EncodedRecord, { partitions }: TopicDescription): PartitionWriter {
    const partition =
      record.partition ?? this.partitioner.choose(record.key, record.value?.length ?? 0, partitions);
    let writer = this.writers.get(partition);
    if (writer === undefined) {
      const place = { topic: this.topic, partition };
      writer = new PartitionWriter(this.sender, place, this.stampsFor(place));
      this.writers.set(partition, writer);
    }
    return writer;
  }
}
