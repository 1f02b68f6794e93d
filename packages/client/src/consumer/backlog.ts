import { messageOf, type Work } from '@lograft/host';
import {
  BATCH_HEADER_BYTES,
  batchCrc,
  type BatchHeader,
  openRecords,
  readBatchHeader,
  type RecordCursor,
  RecordError,
  timestampAt,
} from '@lograft/protocol';
import { asClientError, type ClientError, FinalError } from '../client-error.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import type { Deserializer } from '../serializers.ts';
import type { AbortedTransactions } from './aborted-transactions.ts';
import type { ConsumedBatch, ConsumedRecord } from './types.ts';

const MAX_INFLATED_BYTES = 128 * 1024 * 1024;
/** A batch for the application takes in no further stored batch once its keys and values fill this much. */
const BATCH_BYTES = 1024 * 1024;

export type AnyRecord = ConsumedRecord<unknown, unknown>;
export type AnyBatch = ConsumedBatch<unknown, unknown>;

export interface Decoding {
  readonly work: Work;
  readonly keyDeserializer?: Deserializer<unknown> | undefined;
  readonly valueDeserializer?: Deserializer<unknown> | undefined;
}

/** The next offset to read, and the epoch of the record before it, or -1. */
export interface Position {
  readonly offset: number;
  readonly leaderEpoch: number;
}

/** What one fetch brought of one partition. */
export interface Fetched {
  /** Whole batches, whose checksums have yet to be checked. Reading uses them up. */
  bytes: Buffer;
  /** A broker returns the whole batch that holds this offset, and the records before it are not wanted. */
  readonly from: Position;
  readonly highWatermark: number;
  /** Undefined if no batch is to be left out. */
  readonly aborted: AbortedTransactions | undefined;
  /** It does not go on where the one before ended: the log was truncated, or no longer held that offset. */
  isJump: boolean;
}

/**
 * What has been fetched of one partition and not yet handed out. It stays bytes until a record is asked for,
 * so its memory does not depend on how small or how well compressed the records are.
 */
export class Backlog {
  /** With `leaderEpoch`, the position after the last record that `next` gave. */
  offset = -1;
  leaderEpoch = -1;
  highWatermark = -1;
  /** How many jumps reading has passed. */
  jumpCount = 0;
  sizeBytes = 0;
  readonly fetched: Fetched[] = [];
  /** Ends the partition, once the records before it have been handed out. */
  failure: ClientError | undefined;
  /** Of all the keys and values that have been handed out. */
  decodedBytes = 0;
  /** Set while the open batch, too large to inflate at once, is being inflated. */
  inflating: Promise<void> | undefined;
  private header: BatchHeader | undefined;
  private records: RecordCursor | undefined;

  constructor(
    private readonly place: TopicPartition,
    private readonly decoding: Decoding,
  ) {}

  get isInBatch(): boolean {
    return this.header !== undefined;
  }

  get isEmpty(): boolean {
    return this.header === undefined && this.fetched.length === 0;
  }

  moveTo({ offset, leaderEpoch }: Position): void {
    this.offset = offset;
    this.leaderEpoch = leaderEpoch;
  }

  push(fetched: Fetched): void {
    if (this.failure !== undefined) return;
    this.fetched.push(fetched);
    this.sizeBytes += fetched.bytes.length;
  }

  /** Moves on to the next stored batch. */
  open(): void {
    const fetched = this.fetched[0];
    if (fetched === undefined) return;
    if (fetched.isJump) this.jumpTo(fetched);
    this.highWatermark = fetched.highWatermark;
    if (fetched.bytes.length === 0) return void this.fetched.shift();
    const header = readBatchHeader(fetched.bytes);
    const batch = fetched.bytes.subarray(0, header.sizeBytes);
    this.sizeBytes -= batch.length;
    if (batch.length === fetched.bytes.length) this.fetched.shift();
    else fetched.bytes = fetched.bytes.subarray(batch.length);

    if (batchCrc(batch) !== header.crc)
      return this.fail(corrupt(this.place, header.baseOffset, 'its CRC is wrong'));
    if (fetched.aborted?.covers(header) || header.isControl || header.recordCount === 0)
      return this.pass(header);
    this.header = header;
    try {
      const records = openRecords(this.decoding.work, batch, header, MAX_INFLATED_BYTES);
      if (!(records instanceof Promise)) return void (this.records = records);
      this.inflating = records
        .then((inflated) => void (this.records = inflated))
        .catch((error: unknown) => this.failToRead(error, header))
        .finally(() => (this.inflating = undefined));
    } catch (error) {
      this.failToRead(error, header);
    }
  }

  /** Undefined at the end of the open batch, and at a failure. */
  next(): AnyRecord | undefined {
    const { records, header } = this;
    if (records === undefined || header === undefined) return undefined;
    try {
      while (records.next()) {
        const offset = header.baseOffset + records.offsetDelta;
        if (offset > header.lastOffset) throw records.malformed('an offset past the end of the batch');
        if (offset < this.offset) continue;
        const record = this.decode(records, header, offset);
        this.offset = offset + 1;
        this.leaderEpoch = header.leaderEpoch;
        return record;
      }
      return this.pass(header);
    } catch (error) {
      return this.failToRead(error, header);
    }
  }

  /** Takes records until a batch for the application is full, or the next would take waiting or follows a jump. */
  takeBatch(maxRecords: number, fullBytes = BATCH_BYTES): AnyBatch {
    const records: AnyRecord[] = [];
    const fullAtBytes = this.decodedBytes + fullBytes;
    while (records.length < maxRecords) {
      const record = this.next();
      if (record !== undefined) records.push(record);
      else if (this.isInBatch || this.decodedBytes >= fullAtBytes || (this.fetched[0]?.isJump ?? true)) break;
      else this.open();
    }
    const { topic, partition } = this.place;
    return { topic, partition, records, nextOffset: this.offset, highWatermark: this.highWatermark };
  }

  private decode(records: RecordCursor, header: BatchHeader, offset: number): AnyRecord {
    const { keyDeserializer, valueDeserializer } = this.decoding;
    const key = records.key();
    const value = records.value();
    this.decodedBytes += (key?.length ?? 0) + (value?.length ?? 0);
    return {
      topic: this.place.topic,
      partition: this.place.partition,
      offset,
      leaderEpoch: header.leaderEpoch,
      timestamp: timestampAt(records, header),
      timestampType: header.hasLogAppendTime ? 'LogAppendTime' : 'CreateTime',
      key: key && keyDeserializer ? this.deserialize(keyDeserializer, key, 'key', offset) : key,
      value: value && valueDeserializer ? this.deserialize(valueDeserializer, value, 'value', offset) : value,
      headers: records.headers(),
    };
  }

  private deserialize(
    deserializer: Deserializer<unknown>,
    bytes: Buffer,
    part: string,
    offset: number,
  ): unknown {
    try {
      return deserializer.deserialize(bytes, this.place.topic);
    } catch (cause) {
      // A parser's message may quote the record.
      const reason = messageOf(cause)
        .slice(0, 200)
        .replace(/\p{Cc}+/gu, ' ');
      const subject = `The ${part} at offset ${offset} in ${partitionLabel(this.place)}`;
      throw new FinalError('DESERIALIZATION_FAILED', `${subject} cannot be deserialized (${reason}).`, {
        cause,
      });
    }
  }

  private jumpTo(fetched: Fetched): void {
    this.jumpCount++;
    fetched.isJump = false;
    this.moveTo(fetched.from);
  }

  /** Compaction may have taken a batch's last records, or all of them. Their offsets are passed all the same. */
  private pass({ lastOffset, leaderEpoch }: BatchHeader): undefined {
    this.records = this.header = undefined;
    if (lastOffset < this.offset) return;
    this.offset = lastOffset + 1;
    this.leaderEpoch = leaderEpoch;
  }

  private failToRead(error: unknown, { baseOffset }: BatchHeader): undefined {
    if (!(error instanceof RecordError)) return this.fail(asClientError(error));
    const reason = error.message.replace(/^./, (initial) => initial.toLowerCase());
    this.fail(
      new FinalError(error.code, `${unreadable(this.place, baseOffset)}: ${reason}`, { cause: error }),
    );
  }

  private fail(error: ClientError): undefined {
    this.failure = error;
    this.records = this.header = undefined;
    this.fetched.length = this.sizeBytes = 0;
  }
}

/** The whole batches at the start of what a broker sent, which may end in a part of one. */
export interface WholeBatches {
  readonly bytes: Buffer;
  /** The position after them. */
  readonly end: Position;
  /** Where the last of their epochs begins, if it begins among them. */
  readonly epochStartOffset: number | undefined;
  /** Why what follows them can never be read. */
  readonly failure: ClientError | undefined;
}

export function wholeBatches(place: TopicPartition, sent: Buffer, from: Position): WholeBatches {
  let { offset, leaderEpoch } = from;
  let epochStartOffset: number | undefined;
  let failure: ClientError | undefined;
  let position = 0;
  while (position + BATCH_HEADER_BYTES <= sent.length) {
    const header = readBatchHeader(sent, position);
    if (header.magic !== 2) failure = corrupt(place, offset, `it is in format ${header.magic}, not 2`);
    else if (header.sizeBytes < BATCH_HEADER_BYTES)
      failure = corrupt(place, offset, 'its length is impossible');
    else if (header.lastOffset >= Number.MAX_SAFE_INTEGER)
      failure = corrupt(place, offset, 'its offsets are beyond 2^53');
    if (failure !== undefined || header.sizeBytes > sent.length - position) break;
    position += header.sizeBytes;
    if (header.lastOffset < offset) continue;
    if (header.leaderEpoch !== leaderEpoch) epochStartOffset = header.baseOffset;
    offset = header.lastOffset + 1;
    leaderEpoch = header.leaderEpoch;
  }
  const bytes = offset === from.offset ? Buffer.alloc(0) : sent.subarray(0, position);
  return { bytes, end: { offset, leaderEpoch }, epochStartOffset, failure };
}

/** An answer's first batch comes whole, whatever its size. Without one we would ask the same for ever. */
export function noWholeBatch(place: TopicPartition, offset: number): ClientError {
  return corrupt(place, offset, 'the broker did not send it whole');
}

function corrupt(place: TopicPartition, offset: number, reason: string): ClientError {
  return new FinalError('CORRUPT_MESSAGE', `${unreadable(place, offset)}: ${reason}.`);
}

function unreadable(place: TopicPartition, offset: number): string {
  return `The batch at offset ${offset} in ${partitionLabel(place)} cannot be read`;
}
