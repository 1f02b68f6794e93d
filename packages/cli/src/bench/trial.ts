/** One run of load on a topic of the bench's own: a producer, and a consumer that reads the records back. */
import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type ClientOptions, Consumer, Producer } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import type { Delivery } from '../client-options.ts';
import { counted } from '../progress.ts';
import { type BenchFlags, DEFAULT_SECONDS, STAMP_BYTES } from './flags.ts';
import { applyLoad, type Plan } from './load.ts';
import { type Figures, Measure } from './measure.ts';

/** With no limit on the rate the buffer is always full, and its size sets the latency. */
const MAX_BUFFERED_BYTES = 16 * 1024 * 1024;
const GROUP_BYTES = 256 * 1024;
const MAX_GROUP_RECORDS = 1000;
/** Wider than any batch, so that a codec meets no value twice. */
const FILLER_BYTES = 4 * 1024 * 1024;
/** How long the consumer may see nothing before the records that it lacks count as missing. */
const SILENCE_TIMEOUT_MS = 30_000;
const POLL_INTERVAL_MS = 10;

export interface TrialResult {
  readonly produce: Figures;
  readonly endToEnd: Figures | null;
  readonly unsentRecords: number;
}

export class Trial {
  readonly #producer: Producer;
  readonly #consumer: Consumer | undefined;
  readonly #failing = new AbortController();
  readonly #filler: Buffer;
  #fillerPosition = 0;
  #measureFromMs = Infinity;
  #acknowledged = new Measure(Infinity);
  #received = new Measure(Infinity);
  #lastReceiptMs = 0;

  constructor(
    private readonly topic: string,
    private readonly flags: BenchFlags,
    options: ClientOptions,
    delivery: Delivery,
  ) {
    this.#producer = new Producer({
      ...options,
      ...delivery,
      maxBufferedBytes: MAX_BUFFERED_BYTES,
    });
    this.#consumer = flags['produce-only']
      ? undefined
      : new Consumer({ ...options, topics: [topic], autoOffsetReset: 'earliest' });
    // Random capitals, as Kafka's own tool sends.
    this.#filler = randomBytes(FILLER_BYTES + flags['record-size']);
    this.#filler.set(this.#filler.map((byte) => 65 + (byte % 26)));
  }

  status(): string {
    const seconds = (performance.now() - this.#measureFromMs) / 1000;
    return seconds < 0
      ? 'Warming up'
      : `${counted(this.#acknowledged.count, 'record')} in ${seconds.toFixed(0)} s`;
  }

  /** After `stop` it sends no more, and gives the figures so far. */
  async run(stop: AbortSignal): Promise<TrialResult> {
    const { flags } = this;
    const failed = this.#failing.signal;
    this.#receive().catch((error: unknown) => this.#failing.abort(error));
    await this.#connect();

    this.#measureFromMs = performance.now() + flags['warm-up'] * 1000;
    this.#acknowledged = new Measure(this.#measureFromMs);
    this.#received = new Measure(this.#measureFromMs);
    const target = {
      nowMs: () => performance.now(),
      pause: (durationMs: number) => (durationMs > 0 ? sleep(durationMs) : nextTurn()),
      ready: () => this.#producer.ready(),
      send: (dueTimesMs: readonly number[]) => this.#send(dueTimesMs),
    };
    const load = await applyLoad(this.#plan(), target, AbortSignal.any([stop, failed]));
    await this.#waitFor(() => this.#acknowledged.count === load.sentCount);
    await this.#waitForReceipt(load.sentCount);

    const figuresOf = (measure: Measure): Figures =>
      measure.figures(flags['record-size'], load.scheduleEndMs);
    return {
      produce: figuresOf(this.#acknowledged),
      endToEnd: this.#consumer === undefined ? null : figuresOf(this.#received),
      unsentRecords: load.unsentCount,
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.#producer.close({ discard: true }), this.#consumer?.close()]);
  }

  #plan(): Plan {
    const { duration, 'num-records': recordCount, 'record-size': recordBytes } = this.flags;
    return {
      recordsPerSecond: this.flags.throughput,
      durationMs: (duration ?? (recordCount === undefined ? DEFAULT_SECONDS : Infinity)) * 1000,
      recordCount: recordCount ?? Infinity,
      measureFromMs: this.#measureFromMs,
      groupSize: Math.min(MAX_GROUP_RECORDS, Math.ceil(GROUP_BYTES / recordBytes)),
    };
  }

  /** One record to each partition, so that neither connecting nor a new topic's first election is measured. */
  async #connect(): Promise<void> {
    const { topic } = this;
    const value = Buffer.alloc(STAMP_BYTES);
    await this.#producer.sendMany(
      Array.from({ length: this.flags.partitions }, (_, partition) => ({ topic, partition, value })),
    );
  }

  #send(dueTimesMs: readonly number[]): void {
    const { topic } = this;
    const sizeBytes = this.flags['record-size'];
    const records = dueTimesMs.map((dueMs) => {
      // A group's values never overlap, and the producer has copied them before the next group is stamped.
      const start = this.#fillerPosition;
      this.#fillerPosition = start + sizeBytes < FILLER_BYTES ? start + sizeBytes : 0;
      const value = this.#filler.subarray(start, start + sizeBytes);
      value.writeDoubleBE(dueMs);
      return { topic, value };
    });
    this.#producer.sendMany(records).then(
      () => {
        const nowMs = performance.now();
        for (const dueMs of dueTimesMs) this.#acknowledged.add(dueMs, nowMs);
      },
      (error: unknown) => this.#failing.abort(error),
    );
  }

  async #receive(): Promise<void> {
    if (this.#consumer === undefined) return;
    for await (const { records } of this.#consumer.batches()) {
      const nowMs = (this.#lastReceiptMs = performance.now());
      for (const { value } of records) {
        if (value?.length === this.flags['record-size']) this.#received.add(value.readDoubleBE(), nowMs);
      }
    }
  }

  async #waitForReceipt(count: number): Promise<void> {
    if (this.#consumer === undefined) return;
    this.#lastReceiptMs = performance.now();
    await this.#waitFor(() => {
      if (this.#received.count >= count) return true;
      if (performance.now() - this.#lastReceiptMs < SILENCE_TIMEOUT_MS) return false;
      throw new OperatorError(
        `Only ${this.#received.count} of the ${count} records sent could be read back.`,
      );
    });
  }

  async #waitFor(isDone: () => boolean): Promise<void> {
    for (;;) {
      this.#failing.signal.throwIfAborted();
      if (isDone()) return;
      await sleep(POLL_INTERVAL_MS);
    }
  }
}
