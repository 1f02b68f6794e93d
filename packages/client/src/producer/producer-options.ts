import { CODECS } from '@lograft/protocol';
import { invalidArgument } from '../client-error.ts';
import { checkOptions, choice, flag, type Rules, text, wholeNumber, withMethod } from '../option-rules.ts';
import { type ClientOptions, clientRules } from '../options.ts';
import type { Serializer } from '../serializers.ts';

/** A string is sent as UTF-8. */
export type Data = string | Uint8Array;

type Compression = 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd';

interface AllOptions<Key, Value> extends ClientOptions {
  /** Who must have a record before it counts as sent: `all` in-sync replicas (the default), the leader, or nobody. */
  readonly acks?: 'all' | 1 | 0 | undefined;
  /** Stores a record once however often it is retried. It needs acks=all, and is then the default. */
  readonly idempotent?: boolean | undefined;
  /** `none` by default. */
  readonly compression?: Compression | undefined;
  /** How long a batch waits to fill. With 0, the default, it leaves as soon as its broker can take it. */
  readonly lingerMs?: number | undefined;
  /** Before compression. 256 KiB by default; a larger record goes alone. */
  readonly batchBytes?: number | undefined;
  /** What undelivered records may hold before `ready` and further sends wait. 32 MiB by default. */
  readonly maxBufferedBytes?: number | undefined;
  /** How many calls may wait on top of a full buffer before the next fails with BUFFER_FULL. 1,000 by default. */
  readonly maxWaitingSends?: number | undefined;
  /** How long a batch may wait and be retried. 120 s by default. */
  readonly deliveryTimeoutMs?: number | undefined;
  /** Makes a producer that sends only in transactions. One producer has an id at a time: a new one fences the old. */
  readonly transactionalId?: string | undefined;
  /** How long a transaction may take before it is aborted. 60 s by default. */
  readonly transactionTimeoutMs?: number | undefined;
  /** Without one, a key is a string or bytes. */
  readonly keySerializer?: Serializer<Key> | undefined;
  /** Without one, a value is a string or bytes. */
  readonly valueSerializer?: Serializer<Value> | undefined;
}

type SerializerFor<Given, Name extends string> = [Given] extends [Data | null]
  ? unknown
  : Record<Name, object>;

export type ProducerOptions<Key = Data, Value = Data> = AllOptions<Key, Value> &
  SerializerFor<Key, 'keySerializer'> &
  SerializerFor<Value, 'valueSerializer'>;

const producerRules: Rules<AllOptions<never, never>> = {
  ...clientRules,
  acks: choice('all', 1, 0),
  idempotent: flag,
  compression: choice(...CODECS),
  lingerMs: wholeNumber(0),
  batchBytes: wholeNumber(1, 2 ** 26),
  maxBufferedBytes: wholeNumber(1),
  maxWaitingSends: wholeNumber(0),
  deliveryTimeoutMs: wholeNumber(1),
  transactionalId: text,
  transactionTimeoutMs: wholeNumber(1),
  keySerializer: withMethod('serialize'),
  valueSerializer: withMethod('serialize'),
};

export interface ProducerSettings {
  /** As on the wire. */
  readonly acks: -1 | 1 | 0;
  readonly isIdempotent: boolean;
  readonly codec: Compression;
  readonly lingerMs: number;
  readonly batchBytes: number;
  readonly maxBufferedBytes: number;
  readonly maxWaitingSends: number;
  readonly deliveryTimeoutMs: number;
  readonly transactionTimeoutMs: number;
}

/** Checks every option, the common ones too. */
export function producerSettings(options: AllOptions<never, never>): ProducerSettings {
  checkOptions('Producer', options, producerRules);
  const { acks = 'all', idempotent = acks === 'all', lingerMs = 0, deliveryTimeoutMs = 120_000 } = options;
  if (idempotent && acks !== 'all') throw invalidArgument('An idempotent producer needs acks to be all.');
  if (options.transactionalId !== undefined && !idempotent)
    throw invalidArgument('A producer with a transactionalId must be idempotent, with acks all.');
  if (options.transactionalId === undefined && options.transactionTimeoutMs !== undefined)
    throw invalidArgument('transactionTimeoutMs needs a transactionalId.');
  if (deliveryTimeoutMs <= lingerMs)
    throw invalidArgument('deliveryTimeoutMs must be greater than lingerMs.');
  return {
    acks: acks === 'all' ? -1 : acks,
    isIdempotent: idempotent,
    codec: options.compression ?? 'none',
    lingerMs,
    batchBytes: options.batchBytes ?? 256 * 1024,
    maxBufferedBytes: options.maxBufferedBytes ?? 32 * 1024 * 1024,
    maxWaitingSends: options.maxWaitingSends ?? 1000,
    deliveryTimeoutMs,
    transactionTimeoutMs: options.transactionTimeoutMs ?? 60_000,
  };
}
