import type { Data } from './producer-options.ts';

export type HeaderList = readonly { readonly key: string; readonly value: Data | null }[];

export interface ProducerRecord<Key = Data, Value = Data> {
  readonly topic: string;
  /** Null deletes the key from a compacted topic. */
  readonly value: Value | null;
  readonly key?: Key | null | undefined;
  /** A list can repeat a key. */
  readonly headers?: Readonly<Record<string, Data | null>> | HeaderList | undefined;
  /** By default the key chooses, and records without one fill a batch of one partition at a time. */
  readonly partition?: number | undefined;
  /** Milliseconds since 1970; now by default. */
  readonly timestamp?: number | undefined;
}

export interface RecordMetadata {
  readonly topic: string;
  readonly partition: number;
  /** -1 with acks=0, when the broker does not say. */
  readonly offset: number;
  /** The broker's own, if the topic has `message.timestamp.type=LogAppendTime`. */
  readonly timestamp: number;
}
