import { asClientError, type ClientError, invalidArgument } from '../client-error.ts';
import { show } from '../option-rules.ts';
import { type EncodedRecord, encodeRecord, type Serializers } from './encode-record.ts';
import type { Call } from './outstanding.ts';
import type { ProducerRecord, RecordMetadata } from './producer-record.ts';
import type { Sender } from './sender.ts';
import type { StampsFor } from './sequence.ts';
import { TopicWriter } from './topic-writer.ts';

/** Gives records to their topics' writers: those of a whole producer, or of one transaction. */
export class Writers<Key, Value> {
  private readonly topics = new Map<string, TopicWriter>();
  private refusal: ClientError | undefined;

  constructor(
    private readonly sender: Sender,
    private readonly serializers: Serializers<Key, Value>,
    private readonly stampsFor: StampsFor,
  ) {}

  send(record: ProducerRecord<Key, Value>): Promise<RecordMetadata> {
    return new Promise((resolve, reject) => {
      const encoded = encodeRecord(record, this.serializers, this.sender.cluster.host.clock.wallMs());
      this.append(encoded, this.open(encoded.heldBytes, undefined, resolve, reject), 0);
    });
  }

  sendMany(records: readonly ProducerRecord<Key, Value>[]): Promise<RecordMetadata[]> {
    return new Promise((resolve, reject) => {
      if (!Array.isArray(records)) throw invalidArgument(`sendMany takes a list, not ${show(records)}.`);
      if (records.length === 0) return resolve([]);
      const nowMs = this.sender.cluster.host.clock.wallMs();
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

  flush(): Promise<void> {
    const flushed = this.sender.outstanding.flush();
    this.advance();
    return flushed;
  }

  /** Takes no more records. Those that it has are still delivered. */
  refuse(reason: ClientError): void {
    this.refusal ??= reason;
  }

  /** Takes no more records, and fails those that it has. */
  abort(reason: ClientError): void {
    this.refusal = reason;
    for (const topic of this.topics.values()) topic.abort(reason);
  }

  private open(
    heldBytes: number,
    count: number | undefined,
    resolve: Call['resolve'],
    reject: Call['reject'],
  ): Call {
    if (this.refusal !== undefined) throw this.refusal;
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
        writer = new TopicWriter(this.sender, topic, this.stampsFor, () => this.topics.delete(topic));
        this.topics.set(topic, writer);
      }
      writer.append(record, call, index);
    } catch (error) {
      this.sender.cluster.host.fail(error);
      this.sender.outstanding.settle(call, index, asClientError(error));
      this.sender.outstanding.release(record.heldBytes);
    }
  }

  private advance(): void {
    for (const topic of this.topics.values()) topic.advance();
  }
}
