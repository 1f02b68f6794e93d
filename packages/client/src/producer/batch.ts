import type { Work } from '@lograft/host';
import {
  BatchBuilder,
  type Codec,
  compressBatch,
  Lease,
  type NewRecord,
  readRecords,
  stampProducer,
} from '@lograft/protocol';
import type { ClientError } from '../client-error.ts';
import type { TopicPartition } from '../cluster/topic.ts';
import { heldBytesOf } from './encode-record.ts';
import type { Call, Outstanding } from './outstanding.ts';
import { type Stamp, stampAfter } from './sequence.ts';

export interface Stored {
  /** Either is -1 if the broker does not say. */
  readonly baseOffset: number;
  readonly logAppendTimeMs: number;
}

/** Records on their way to one partition, the calls that wait for them, and what attempts have shown so far. */
export class Batch {
  /** Given for the first attempt. A retry keeps it, which is how a broker knows it for one. */
  stamp: Stamp | undefined;
  isInFlight = false;
  /** The last attempt began when every earlier batch had been settled. */
  wasSentFirst = false;
  /** Some attempt may have put it in the log. */
  mayBeStored = false;
  /** How the last attempt ended, until its writer has acted on that. */
  outcome: Stored | ClientError | undefined;
  private state: 'open' | 'closed' | 'compressing' | 'sealed' = 'open';
  private readonly builder: BatchBuilder;
  private compressed: Buffer | undefined;
  private heldBytes = 0;
  private attemptCount = 0;
  // One element for each record: its call, its place in that call, and its time.
  private readonly calls: Call[] = [];
  private readonly indexes: number[] = [];
  private readonly timestamps: number[] = [];

  constructor(
    private readonly memory: Lease,
    readonly createdMs: number,
  ) {
    this.builder = new BatchBuilder(memory.bytes);
  }

  get recordCount(): number {
    return this.calls.length;
  }

  /** Before compression. */
  get sizeBytes(): number {
    return this.builder.sizeBytes;
  }

  get isOpen(): boolean {
    return this.state === 'open';
  }

  get needsSealing(): boolean {
    return this.state === 'open' || this.state === 'closed';
  }

  get isSealed(): boolean {
    return this.state === 'sealed';
  }

  /** Declines a record that would take it past `maxBytes`, unless that is its first. */
  append(record: NewRecord, heldBytes: number, call: Call, index: number, maxBytes: number): boolean {
    if (!this.builder.append(record, maxBytes)) return false;
    this.heldBytes += heldBytes;
    this.calls.push(call);
    this.indexes.push(index);
    this.timestamps.push(record.timestamp);
    return true;
  }

  /** Takes no more records. Gives a promise if it is not sealed at once, because another thread compresses it. */
  seal(work: Work, codec: Codec): Promise<void> | undefined {
    const finish = (compressed: Buffer | undefined): undefined => {
      this.compressed = compressed;
      this.state = 'sealed';
    };
    if (codec === 'none') return finish(undefined);
    this.state = 'compressing';
    const compressed = compressBatch(work, this.builder.finish(), codec);
    return Buffer.isBuffer(compressed) ? finish(compressed) : compressed.then(finish);
  }

  /** The bytes for one attempt. */
  depart(): Buffer {
    this.isInFlight = true;
    this.attemptCount += 1;
    if (this.compressed === undefined) return this.builder.finish(this.stamp);
    if (this.stamp !== undefined) stampProducer(this.compressed, this.stamp);
    return this.compressed;
  }

  /** The halves take its sequence numbers between them, so the batches behind it keep theirs. */
  split(): Batch[] {
    const records = [...readRecords(this.builder.finish())];
    const middle = records.length >> 1;
    return [0, middle].map((start) => {
      const half = new Batch(new Lease(Buffer.allocUnsafe(this.sizeBytes >> 1)), this.createdMs);
      half.state = 'closed';
      half.stamp = this.stamp && stampAfter(this.stamp, start);
      half.mayBeStored = this.mayBeStored;
      records.slice(start, start === 0 ? middle : undefined).forEach((record, at) => {
        const heldBytes = heldBytesOf(record.key, record.value, record.headers);
        const index = this.indexes[start + at] as number;
        half.append(record, heldBytes, this.calls[start + at] as Call, index, Infinity);
      });
      return half;
    });
  }

  succeed(outstanding: Outstanding, { topic, partition }: TopicPartition, stored: Stored): void {
    const { baseOffset, logAppendTimeMs } = stored;
    const { calls, indexes, timestamps } = this;
    for (let at = 0; at < calls.length; at++) {
      const offset = baseOffset < 0 ? -1 : baseOffset + at;
      const timestamp = logAppendTimeMs < 0 ? (timestamps[at] as number) : logAppendTimeMs;
      outstanding.settle(calls[at] as Call, indexes[at] as number, { topic, partition, offset, timestamp });
    }
    // The socket of an attempt that failed may not have let go of the bytes.
    if (this.attemptCount === 1) this.memory.release();
    outstanding.release(this.heldBytes);
  }

  fail(outstanding: Outstanding, error: ClientError): void {
    this.calls.forEach((call, at) => outstanding.settle(call, this.indexes[at] as number, error));
    outstanding.release(this.heldBytes);
  }
}
