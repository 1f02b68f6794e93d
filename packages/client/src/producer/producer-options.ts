import { type Codec, CODECS } from '@lograft/protocol';
import { type ClientOptions, integer, invalidArgument, oneOf } from '../options.ts';

export interface ProducerOptions extends ClientOptions {
  /** `all` by default. */
  readonly acks?: 'all' | 1 | 0 | undefined;
  /** Stores a record once however often it is retried. It needs acks=all, and is then the default. */
  readonly idempotent?: boolean | undefined;
  readonly compression?: Codec | undefined;
  /** How long a batch waits to fill. With 0, the default, it takes what is sent in one turn of the event loop. */
  readonly lingerMs?: number | undefined;
  /** Before compression. 256 KiB by default; a larger record goes alone. */
  readonly batchBytes?: number | undefined;
  /** What undelivered records may hold before `send` fails with BUFFER_FULL. 64 MiB by default. */
  readonly maxBufferedBytes?: number | undefined;
  /** How long a batch is retried. 120 s by default. */
  readonly deliveryTimeoutMs?: number | undefined;
}

export interface ProducerSettings {
  /** As on the wire. */
  readonly acks: -1 | 1 | 0;
  readonly isIdempotent: boolean;
  readonly codec: Codec;
  readonly lingerMs: number;
  readonly batchBytes: number;
  readonly maxBufferedBytes: number;
  readonly deliveryTimeoutMs: number;
}

export function producerSettings(options: ProducerOptions): ProducerSettings {
  const acks = oneOf('acks', options.acks ?? 'all', ['all', 1, 0] as const);
  const isIdempotent = options.idempotent ?? acks === 'all';
  if (isIdempotent && acks !== 'all') throw invalidArgument('An idempotent producer needs acks to be all.');
  const lingerMs = integer('lingerMs', options.lingerMs ?? 0, 0);
  return {
    acks: acks === 'all' ? -1 : acks,
    isIdempotent,
    codec: oneOf('compression', options.compression ?? 'none', CODECS),
    lingerMs,
    batchBytes: integer('batchBytes', options.batchBytes ?? 256 * 1024, 1),
    maxBufferedBytes: integer('maxBufferedBytes', options.maxBufferedBytes ?? 64 * 1024 * 1024, 1),
    deliveryTimeoutMs: integer('deliveryTimeoutMs', options.deliveryTimeoutMs ?? 120_000, lingerMs + 1),
  };
}
