import type { NewRecord } from '@lograft/protocol';
import { type TopicDescription, topicLabel } from '../cluster/topic.ts';
import type { Delivery } from './outstanding.ts';
import { PartitionWriter } from './partition-writer.ts';
import { Partitioner } from './partitioner.ts';
import { copyRecord } from './producer-record.ts';
import type { Sender } from './sender.ts';

interface Unplaced {
  readonly record: NewRecord;
  readonly partition: number | undefined;
  readonly delivery: Delivery;
}

/** Gives one topic's records to its partitions, and keeps them in order while the topic is being found. */
export class TopicWriter {
  private readonly writers = new Map<number, PartitionWriter>();
  private readonly partitioner: Partitioner;
  private readonly unplaced: Unplaced[] = [];

  constructor(
    private readonly sender: Sender,
    private readonly topic: string,
  ) {
    this.partitioner = new Partitioner(sender.cluster.host.random, sender.settings.batchBytes);
  }

  append(record: NewRecord, partition: number | undefined, delivery: Delivery): void {
    const { cluster } = this.sender;
    const description = cluster.lastKnown(this.topic);
    if (description !== undefined && this.unplaced.length === 0) {
      this.place({ record, partition, delivery }, description);
      return;
    }
    this.unplaced.push({ record: copyRecord(record), partition, delivery });
    if (this.unplaced.length === 1) this.find().catch(cluster.host.fail);
  }

  wake(): void {
    for (const writer of this.writers.values()) writer.wake();
  }

  /** Asking creates the topic, if the cluster allows that. */
  private async find(): Promise<void> {
    const { cluster, outstanding } = this.sender;
    const action = `find ${topicLabel(this.topic)}`;
    await cluster.retries
      .run(action, cluster.settings.timeoutMs, () => cluster.topic(this.topic))
      .then(
        (description) => this.unplaced.splice(0).forEach((unplaced) => this.place(unplaced, description)),
        (error: unknown) =>
          this.unplaced.splice(0).forEach(({ delivery }) => outstanding.fail(delivery, error)),
      );
  }

  private place({ record, partition: given, delivery }: Unplaced, { partitions }: TopicDescription): void {
    const partition = given ?? this.partitioner.choose(record.key, record.value?.length ?? 0, partitions);
    let writer = this.writers.get(partition);
    if (writer === undefined) {
      writer = new PartitionWriter(this.sender, { topic: this.topic, partition });
      this.writers.set(partition, writer);
    }
    writer.append(record, delivery);
  }
}
