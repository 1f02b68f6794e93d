import { asClientError, type ClientError, closedError, invalidArgument } from '../client-error.ts';
import { Cluster } from '../cluster/cluster.ts';
import { checkOptions, flag, show } from '../option-rules.ts';
import { type ClientHost, clientSettings } from '../options.ts';
import { type EncodedRecord, encodeRecord, type Serializers } from './encode-record.ts';
import type { Call } from './outstanding.ts';
import { type Data, type ProducerOptions, producerSettings } from './producer-options.ts';
import type { ProducerRecord, RecordMetadata } from './producer-record.ts';
import { Sender } from './sender.ts';
import { TopicWriter } from './topic-writer.ts';

/** Connects on first use, batches by itself, and keeps the order of `send` calls within each partition. */
export class Producer<Key = Data, Value = Data> {
  private readonly sender: Sender;
  private readonly serializers: Serializers<Key, Value>;
  private readonly topics = new Map<string, TopicWriter>();
  private closeReason: ClientError | undefined;

  constructor(
    private readonly host: ClientHost,
    options: ProducerOptions<Key, Value>,
  ) {
    const settings = producerSettings(options);
    const cluster = new Cluster(host, clientSettings(options), true);
    this.sender = new Sender(cluster, settings);
    this.serializers = { keySerializer: options.keySerializer, valueSerializer: options.valueSerializer };
    cluster.closed.then((reason) => this.abort(reason)).catch(host.fail);
  }

  /**
   * Resolves once the record is acknowledged. Its bytes are copied at once. If it fails, the records behind it
   * are sent regardless, and the error's `isOutcomeUnknown` says whether it may have been stored all the same.
   */
  send(record: ProducerRecord<Key, Value>): Promise<RecordMetadata> {
    return new Promise((resolve, reject) => {
      const encoded = encodeRecord(record, this.serializers, this.host.clock.wallMs());
      this.append(encoded, this.open(encoded.heldBytes, undefined, resolve, reject), 0);
    });
  }

  /**
   * Like a `send` of each, at less cost. If one is invalid, none is sent. Otherwise it settles when all have,
   * and if any has failed, the error's `results` say what became of each.
   */
  sendMany(records: readonly ProducerRecord<Key, Value>[]): Promise<RecordMetadata[]> {
    return new Promise((resolve, reject) => {
      if (!Array.isArray(records)) throw invalidArgument(`sendMany takes a list, not ${show(records)}.`);
      if (records.length === 0) return resolve([]);
      const nowMs = this.host.clock.wallMs();
      const encoded: EncodedRecord[] = [];
      let heldBytes = 0;
      for (const record of records as readonly ProducerRecord<Key, Value>[]) {
        const one = encodeRecord(record, this.serializers, nowMs);
        heldBytes += one.heldBytes;
        encoded.push(one);
      }
      const call = this.open(heldBytes, encoded.length, resolve, reject);
      encoded.forEach((one, index) => this.append(one, call, index));
    });
  }

  /** Backpressure, for a caller that does not await each send: resolves when the buffer has room. */
  ready(): Promise<void> {
    return this.sender.outstanding.room();
  }

  /** Resolves when every earlier send has settled. Their failures are theirs to report. */
  flush(): Promise<void> {
    const flushed = this.sender.outstanding.flush();
    this.advance();
    return flushed;
  }

  /** Flushes, then disconnects. With `discard`, what is not yet acknowledged fails with CLIENT_CLOSED. */
  async close(options: { readonly discard?: boolean | undefined } = {}): Promise<void> {
    checkOptions('close', options, { discard: flag });
    const { cluster } = this.sender;
    this.closeReason ??= closedError();
    if (options.discard) cluster.close();
    await this.flush();
    cluster.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private open(
    heldBytes: number,
    count: number | undefined,
    resolve: Call['resolve'],
    reject: Call['reject'],
  ): Call {
    if (this.closeReason !== undefined) throw this.closeReason;
    const { outstanding } = this.sender;
    const call = outstanding.open(heldBytes, count, resolve, reject);
    // It has just filled the buffer, so no batch can hope for more records.
    if (outstanding.isFull && !call.isWaiting && this.sender.settings.lingerMs > 0) this.advance();
    return call;
  }

  private append(record: EncodedRecord, call: Call, index: number): void {
    const { topic } = record;
    try {
      let writer = this.topics.get(topic);
      if (writer === undefined) {
        writer = new TopicWriter(this.sender, topic, () => this.topics.delete(topic));
        this.topics.set(topic, writer);
      }
      writer.append(record, call, index);
    } catch (error) {
      this.host.fail(error);
      this.sender.outstanding.settle(call, index, asClientError(error));
      this.sender.outstanding.release(record.heldBytes);
    }
  }

  private advance(): void {
    for (const topic of this.topics.values()) topic.advance();
  }

  private abort(reason: ClientError): void {
    this.closeReason = reason;
    for (const topic of this.topics.values()) topic.abort(reason);
  }
}
