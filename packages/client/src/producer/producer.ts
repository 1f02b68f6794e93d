import { ClientError, closedError } from '../client-error.ts';
import { Cluster } from '../cluster/cluster.ts';
import { type ClientHost, clientSettings } from '../options.ts';
import { type ProducerOptions, producerSettings } from './producer-options.ts';
import { encodeRecord, heldBytesOf, type ProducerRecord, type RecordMetadata } from './producer-record.ts';
import { Sender } from './sender.ts';
import { TopicWriter } from './topic-writer.ts';

/** Connects on first use, batches by itself, and keeps the order of `send` calls within each partition. */
export class Producer {
  private readonly sender: Sender;
  private readonly topics = new Map<string, TopicWriter>();
  private isClosed = false;

  constructor(
    private readonly host: ClientHost,
    options: ProducerOptions,
  ) {
    this.sender = new Sender(new Cluster(host, clientSettings(options), true), producerSettings(options));
  }

  /**
   * Resolves once the record is acknowledged. Its bytes are copied at once. A record that fails by a timeout
   * may still have been stored, and the records behind it are sent regardless.
   */
  send(record: ProducerRecord): Promise<RecordMetadata> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw closedError();
      const { outstanding, settings } = this.sender;
      if (outstanding.heldBytes >= settings.maxBufferedBytes) {
        const held = `Undelivered records hold ${outstanding.heldBytes} bytes`;
        throw new ClientError('BUFFER_FULL', `${held}, so await ready() before sending more.`);
      }
      const encoded = encodeRecord(record, this.host.clock.wallMs());
      const delivery = outstanding.add({
        timestamp: encoded.timestamp,
        heldBytes: heldBytesOf(encoded),
        resolve,
        reject,
      });
      this.writerOf(record.topic).append(encoded, record.partition, delivery);
    });
  }

  /** Backpressure, for a caller that does not await each `send`: resolves while half the buffer is free. */
  ready(): Promise<void> {
    const { outstanding, settings } = this.sender;
    return outstanding.changed.until(() => outstanding.heldBytes < settings.maxBufferedBytes / 2);
  }

  /** Resolves when every earlier `send` has settled. Their failures are theirs to report. */
  flush(): Promise<void> {
    const flushed = this.sender.outstanding.flush();
    for (const topic of this.topics.values()) topic.wake();
    return flushed;
  }

  /** Flushes, then disconnects. With `discard`, what is not yet acknowledged fails with CLIENT_CLOSED. */
  async close({ discard = false } = {}): Promise<void> {
    this.isClosed = true;
    if (discard) this.sender.cluster.close();
    await this.flush();
    this.sender.cluster.close();
  }

  private writerOf(topic: string): TopicWriter {
    let writer = this.topics.get(topic);
    if (writer === undefined) this.topics.set(topic, (writer = new TopicWriter(this.sender, topic)));
    return writer;
  }
}
