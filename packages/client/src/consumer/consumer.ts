import { closedError, invalidArgument } from '../client-error.ts';
import { Cluster } from '../cluster/cluster.ts';
import type { TopicPartition } from '../cluster/topic.ts';
import { checkOptions } from '../option-rules.ts';
import type { ClientHost } from '../options.ts';
import type { AnyBatch, AnyRecord } from './backlog.ts';
import { placeOf } from './claim.ts';
import {
  batchRules,
  checkPartitions,
  type ConsumerSettings,
  consumerSettings,
  fetchRules,
  positionsAfter,
  runRules,
  startOf,
} from './consumer-options.ts';
import { fetchOnce } from './fetch-once.ts';
import { type Input, TAKE_INPUT } from './input.ts';
import { Loop, runHandlers } from './loops.ts';
import { Session } from './session.ts';
import type {
  BatchOptions,
  ConsumedBatch,
  ConsumedRecord,
  ConsumerOptions,
  FetchOptions,
  PartitionPosition,
  RunOptions,
} from './types.ts';

const DEFAULT_BATCH_RECORDS = 10_000;

type Consumed<Key, Value> = ConsumedRecord<Key, Value> | ConsumedBatch<Key, Value>;

/**
 * Reads each partition in order, in one loop: over the consumer itself, over `batches`, or in `run`. It connects
 * when that starts, and closes when it ends.
 */
export class Consumer<Key = Buffer, Value = Buffer> implements AsyncIterable<ConsumedRecord<Key, Value>> {
  private readonly settings: ConsumerSettings;
  private readonly cluster: Cluster;
  private readonly session: Session;
  private hasStarted = false;

  constructor(host: ClientHost, options: ConsumerOptions<Key, Value>) {
    this.settings = consumerSettings(options);
    this.cluster = new Cluster(host, this.settings);
    this.session = new Session(this.cluster, this.settings);
    const { signal } = options;
    // A loop sees that nothing more is handed out, and closes once the application is back for more.
    const abort = (): void => (this.hasStarted ? this.session.assignment.stop() : void this.close());
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    void this.cluster.closed.then(() => signal?.removeEventListener('abort', abort));
  }

  /** A record is finished when the next is asked for. Leaving the loop commits all before the one in hand. */
  [Symbol.asyncIterator](): AsyncIterator<ConsumedRecord<Key, Value>, undefined> {
    const loop = new Loop<AnyRecord>(this.start(), {
      atOnce: (hand) => hand.recordAtOnce(),
      soon: (hand) => hand.record(),
    });
    return loop as Loop<ConsumedRecord<Key, Value>>;
  }

  /** Like the loop over records, for what has been fetched of one partition at a time. */
  batches(options: BatchOptions = {}): AsyncIterable<ConsumedBatch<Key, Value>> {
    checkOptions('batches', options, batchRules);
    const { maxRecords = DEFAULT_BATCH_RECORDS, includeEmpty = false } = options;
    return {
      [Symbol.asyncIterator]: () =>
        new Loop<AnyBatch>(this.start(), {
          atOnce: () => undefined,
          async soon(hand) {
            let batch = await hand.batch(maxRecords);
            while (batch?.records.length === 0 && !includeEmpty) batch = await hand.batch(maxRecords);
            return batch;
          },
        }) as Loop<ConsumedBatch<Key, Value>>,
    };
  }

  /**
   * Handles several partitions at once, each in order, until the consumer is closed. If a handler throws, those
   * in flight finish, all but its record is committed, and this rejects with its error.
   */
  async run(
    handler: (record: ConsumedRecord<Key, Value>) => unknown,
    options: RunOptions = {},
  ): Promise<void> {
    if (typeof handler !== 'function')
      throw invalidArgument('run takes a function, which is called with each record.');
    checkOptions('run', options, runRules);
    await runHandlers(this.start(), handler as (record: AnyRecord) => unknown, options.concurrency ?? 1);
  }

  /** One fetch, from any partition. It does not wait for records, and has no effect on the loop or the group. */
  async fetch(options: FetchOptions): Promise<ConsumedBatch<Key, Value>> {
    checkOptions('fetch', options, fetchRules);
    if (this.session.isClosed) throw closedError();
    return (await fetchOnce(this.cluster, this.settings, options)) as ConsumedBatch<Key, Value>;
  }

  /** Commits up to and including these records or batches. Without any, all that is finished: not what is in hand. */
  async commit(through?: Consumed<Key, Value> | readonly Consumed<Key, Value>[]): Promise<void> {
    await this.session.commit(through === undefined ? undefined : positionsAfter([through].flat()));
  }

  /** The partition's next record comes from there, whatever has been fetched ahead. Given a record, it is that one. */
  seek(position: PartitionPosition | ConsumedRecord<Key, Value>): void {
    const isRecord = Object.hasOwn(Object(position) as object, 'timestampType');
    const start = startOf('seek', isRecord ? { ...placeOf(position), offset: position.offset } : position);
    if (start === undefined) throw invalidArgument('seek needs an offset or a timestamp.');
    this.session.seek(position, start);
  }

  /** Hands out nothing of these partitions, or of any, until they are resumed. It lasts through rebalances. */
  pause(partitions?: readonly TopicPartition[]): void {
    if (partitions !== undefined) checkPartitions('pause', partitions);
    this.session.assignment.setPaused(true, partitions);
  }

  resume(partitions?: readonly TopicPartition[]): void {
    if (partitions !== undefined) checkPartitions('resume', partitions);
    this.session.assignment.setPaused(false, partitions);
  }

  /** The partitions that the consumer has now. */
  assignment(): TopicPartition[] {
    return this.session.assignment.claims.map(placeOf);
  }

  /**
   * Commits what is finished, leaves the group and ends the loop. It does not wait for what is in hand, so a
   * handler may call it; to let handlers finish first, abort `signal`.
   */
  close(): Promise<void> {
    return this.session.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** For `producer.transaction`. */
  [TAKE_INPUT](consumed: object): Input {
    return this.session.takeInput(consumed);
  }

  private start(): Session {
    if (this.settings.topics === undefined && this.settings.partitions === undefined) {
      throw invalidArgument('A consumer needs either topics or partitions to read.');
    }
    if (this.hasStarted)
      throw invalidArgument('A consumer has one loop, and this one has been started before.');
    this.hasStarted = true;
    this.session.start();
    return this.session;
  }
}
