import type { RecordHeader } from '@lograft/protocol';
import { Cluster } from '../cluster/cluster.ts';
import { partitionLabel, topicLabel, type TopicPartition } from '../cluster/topic.ts';
import {
  type ClientHost,
  type ClientOptions,
  clientSettings,
  integer,
  invalidArgument,
  oneOf,
} from '../options.ts';
import type { OffsetReset } from './fetch-round.ts';
import { explain, recordsOf } from './fetched-batches.ts';
import { Fetcher } from './fetcher.ts';

interface Assigned extends TopicPartition {
  readonly offset?: number | undefined;
}

export interface ConsumerOptions extends ClientOptions {
  /** Reads every partition that these topics have at the start. */
  readonly topics?: readonly string[] | undefined;
  /** Reads these partitions instead, each from its offset if it has one. */
  readonly partitions?: readonly Assigned[] | undefined;
  /**
   * Where to read from without an offset, or with one that the log does not hold. `latest` by default;
   * with `none`, that is an error.
   */
  readonly autoOffsetReset?: OffsetReset | undefined;
}

/** Its bytes are the caller's to keep, but are views that hold the whole of their fetch in memory. */
export interface ConsumedRecord extends TopicPartition {
  readonly offset: number;
  readonly timestamp: number;
  readonly timestampType: 'CreateTime' | 'LogAppendTime';
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly RecordHeader[];
}

/**
 * Reads assigned partitions, each in order: `for await (const record of consumer)`. It connects when the loop
 * starts, and closes when the loop is left. It also reads the records of open and aborted transactions.
 */
export class Consumer implements AsyncIterable<ConsumedRecord> {
  private readonly cluster: Cluster;
  private readonly fetcher: Fetcher;
  private hasStarted = false;
  private isClosed = false;

  constructor(
    host: ClientHost,
    private readonly options: ConsumerOptions,
  ) {
    const reset = oneOf('autoOffsetReset', options.autoOffsetReset ?? 'latest', [
      'earliest',
      'latest',
      'none',
    ] as const);
    checkAssignment(options);
    this.cluster = new Cluster(host, clientSettings(options));
    this.fetcher = new Fetcher(this.cluster, reset);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ConsumedRecord, void> {
    if (this.hasStarted) throw invalidArgument('A consumer can be iterated only once.');
    this.hasStarted = true;
    try {
      for (const assigned of await this.assignment()) this.fetcher.assign(assigned, assigned.offset);
      for (
        let batches = await this.fetcher.take();
        batches !== undefined;
        batches = await this.fetcher.take()
      ) {
        for (const batch of batches) {
          const { topic, partition } = batch.place;
          const timestampType = batch.header.hasLogAppendTime ? 'LogAppendTime' : 'CreateTime';
          try {
            for (const { offset, timestamp, key, value, headers } of await recordsOf(
              this.cluster.host.work,
              batch,
            )) {
              if (this.isClosed) return;
              if (offset < batch.fromOffset) continue;
              yield { topic, partition, offset, timestamp, timestampType, key, value, headers };
            }
          } catch (error) {
            throw explain(error, batch);
          }
        }
      }
    } catch (error) {
      if (!this.isClosed) throw error;
    } finally {
      await this.close();
    }
  }

  /** Ends the loop, even one that is waiting for records. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.fetcher.stop();
    this.cluster.close();
  }

  private async assignment(): Promise<readonly Assigned[]> {
    const { cluster, options } = this;
    const described = Array.from(new Set(options.topics), (topic) =>
      cluster.retries.run(`find ${topicLabel(topic)}`, cluster.settings.timeoutMs, () =>
        cluster.topic(topic),
      ),
    );
    return (
      options.partitions ??
      (await Promise.all(described)).flatMap(({ name, partitions }) =>
        partitions.map(({ partition }) => ({ topic: name, partition })),
      )
    );
  }
}

function checkAssignment({ topics, partitions, autoOffsetReset }: ConsumerOptions): void {
  if ((topics === undefined) === (partitions === undefined) || (topics ?? partitions)?.length === 0) {
    throw invalidArgument('A consumer needs either topics or partitions to read.');
  }
  if (autoOffsetReset === 'none' && !partitions?.every(({ offset }) => offset !== undefined)) {
    throw invalidArgument('With autoOffsetReset none, every partition needs an offset.');
  }
  const labels = new Set<string>();
  for (const assigned of partitions ?? []) {
    integer('partition', assigned.partition, 0);
    integer('offset', assigned.offset ?? 0, 0, Number.MAX_SAFE_INTEGER);
    const label = partitionLabel(assigned);
    if (labels.has(label)) throw invalidArgument(`The assignment lists ${label} twice.`);
    labels.add(label);
  }
}
