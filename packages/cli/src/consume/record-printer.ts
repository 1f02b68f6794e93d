import {
  ClientError,
  type ClientErrorCode,
  type ClientOptions,
  type ConsumedBatch,
  type ConsumedRecord,
  Consumer,
} from '@lograft/client/node';
import { print } from '../output.ts';
import { nameOf, type Range } from './range.ts';
import type { RecordFormat } from './record-format.ts';

/** Less than the client's defaults, to stay within 200 MiB. An answer from each broker comes on top of the prefetch. */
const FETCH_MAX_BYTES = 2 * 1024 * 1024;
const PREFETCH_BYTES = 4 * 1024 * 1024;
/** Bounds the objects and the text that one write takes, however small or well compressed the records are. */
const RECORDS_PER_WRITE = 2000;
/** The partition has gone to another member, which prints the same records again. */
const LOST_PARTITION: readonly ClientErrorCode[] = [
  'ILLEGAL_GENERATION',
  'PARTITION_NOT_ASSIGNED',
  'REBALANCE_IN_PROGRESS',
  'UNKNOWN_MEMBER_ID',
];

interface Limits {
  readonly maxCount: number;
  /** Time spent joining a group, or waiting for the output to be read, does not count. */
  readonly idleTimeoutMs: number | undefined;
}

/** Prints a batch, then commits it, and only then takes the next. */
export class RecordPrinter {
  /** How many records, and bytes, the output has taken. */
  count = 0;
  sizeBytes = 0;
  readonly #consumer: Consumer;
  readonly #stopping = new AbortController();
  readonly #atEnd = new Set<string>();
  #idleTimer: NodeJS.Timeout | undefined;
  #isBusy = false;

  constructor(
    client: ClientOptions,
    private readonly range: Range,
    private readonly format: RecordFormat,
    private readonly limits: Limits,
  ) {
    this.#consumer = new Consumer({
      ...client,
      ...range.start,
      ...(range.start.groupId !== undefined && { autoCommit: false }),
      fetchMaxBytes: FETCH_MAX_BYTES,
      prefetchBytes: PREFETCH_BYTES,
      signal: this.#stopping.signal,
      onAssigned: () => {
        this.#awaitSilence();
        this.#stopIfAllEnded();
      },
    });
  }

  async printAll(): Promise<void> {
    if (this.limits.maxCount === 0) return;
    if (this.range.start.groupId === undefined) this.#awaitSilence();
    const batches = this.#consumer.batches({ maxRecords: RECORDS_PER_WRITE, includeEmpty: true });
    for await (const batch of batches) {
      this.#isBusy = true;
      await this.#printBatch(batch);
      this.#isBusy = false;
      this.#awaitSilence();
    }
  }

  /** `printAll` ends once the batch in hand is printed and committed. */
  stop(): void {
    this.#stopping.abort();
  }

  close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    return this.#consumer.close();
  }

  async #printBatch(batch: ConsumedBatch): Promise<void> {
    const { topic, partition } = batch;
    const end = this.range.endOf?.(batch) ?? Infinity;
    const records = batch.records
      .filter((record) => record.offset < end && this.range.isWanted(record))
      .slice(0, this.limits.maxCount - this.count);
    if (records.length > 0) {
      const output = this.format(records);
      await print(output);
      this.count += records.length;
      this.sizeBytes += output.length;
    }
    await this.#commit(records.length === batch.records.length ? batch : records.at(-1));

    if (this.count === this.limits.maxCount) return this.stop();
    if (batch.nextOffset < end) return;
    this.#atEnd.add(nameOf(batch));
    this.#consumer.pause([{ topic, partition }]);
    this.#stopIfAllEnded();
  }

  async #commit(through: ConsumedBatch | ConsumedRecord | undefined): Promise<void> {
    if (this.range.start.groupId === undefined || through === undefined) return;
    await this.#consumer.commit(through).catch((error: unknown) => {
      if (!(error instanceof ClientError && LOST_PARTITION.includes(error.code))) throw error;
    });
  }

  #stopIfAllEnded(): void {
    if (this.range.endOf === undefined) return;
    if (this.#consumer.assignment().every((partition) => this.#atEnd.has(nameOf(partition)))) this.stop();
  }

  #awaitSilence(): void {
    const { idleTimeoutMs } = this.limits;
    if (idleTimeoutMs === undefined) return;
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.#isBusy || this.stop(), idleTimeoutMs);
  }
}
