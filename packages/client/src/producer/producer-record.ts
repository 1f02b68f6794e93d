import type { NewRecord, RecordHeader } from '@lograft/protocol';
import { integer, invalidArgument } from '../options.ts';

/** A string is sent as UTF-8. */
type Data = string | Uint8Array | null;

type HeaderList = readonly { readonly key: string; readonly value: Data }[];

export interface ProducerRecord {
  readonly topic: string;
  readonly value: Data;
  readonly key?: Data | undefined;
  /** A list can repeat a key. */
  readonly headers?: Readonly<Record<string, Data>> | HeaderList | undefined;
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
  readonly timestamp: number;
}

/** A record's promise and what settles it. An estimate, but without it tiny records would be almost free. */
const RECORD_OVERHEAD_BYTES = 256;

/** Throws INVALID_ARGUMENT. The result may share memory with the caller's bytes. */
export function encodeRecord(record: ProducerRecord, nowMs: number): NewRecord {
  const { topic, partition, timestamp, headers } = record;
  if (typeof topic !== 'string') throw invalidArgument("A record's topic must be a string.");
  if (partition !== undefined) integer('partition', partition, 0);
  return {
    key: bytesOf('key', record.key ?? null),
    value: bytesOf('value', record.value),
    headers: headers === undefined ? undefined : encodeHeaders(headers),
    timestamp: timestamp === undefined ? nowMs : integer('timestamp', timestamp, 0, Number.MAX_SAFE_INTEGER),
  };
}

export function copyRecord({ key, value, headers, timestamp }: NewRecord): NewRecord {
  const copy = (bytes: Buffer | null): Buffer | null => bytes && Buffer.from(bytes);
  return {
    key: copy(key),
    value: copy(value),
    headers: headers?.map((header) => ({ key: header.key, value: copy(header.value) })),
    timestamp,
  };
}

/** What a record counts for against `maxBufferedBytes`. */
export function heldBytesOf({ key, value, headers = [] }: NewRecord): number {
  let sizeBytes = RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  for (const header of headers) sizeBytes += 2 + header.key.length + (header.value?.length ?? 0);
  return sizeBytes;
}

function encodeHeaders(headers: NonNullable<ProducerRecord['headers']>): RecordHeader[] {
  const list = isList(headers) ? headers : Object.entries(headers).map(([key, value]) => ({ key, value }));
  return list.map(({ key, value }) => {
    if (typeof key !== 'string') throw invalidArgument("A header's key must be a string.");
    return { key, value: bytesOf('header', value) };
  });
}

function isList(headers: object): headers is HeaderList {
  return Array.isArray(headers);
}

function bytesOf(name: string, data: Data): Buffer | null {
  if (data === null || Buffer.isBuffer(data)) return data;
  if (typeof data === 'string') return Buffer.from(data);
  if (data instanceof Uint8Array) return Buffer.from(data.buffer, data.byteOffset, data.length);
  throw invalidArgument(`A record's ${name} must be a string, bytes or null, not ${typeof data}.`);
}
