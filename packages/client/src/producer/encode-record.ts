import { messageOf } from '@lograft/host';
import type { NewRecord, RecordHeader } from '@lograft/protocol';
import { ClientError, invalidArgument } from '../client-error.ts';
import { show, unknownName } from '../option-rules.ts';
import { integer } from '../options.ts';
import type { Serializer } from '../serializers.ts';
import type { HeaderList, ProducerRecord } from './producer-record.ts';

/** What is kept of a record beside its bytes. An estimate, but without it tiny records would be almost free. */
const RECORD_OVERHEAD_BYTES = 128;
/** At 100 MiB a broker closes the connection without a word, and the other partitions on it would suffer too. */
const MAX_RECORD_BYTES = 96 * 1024 * 1024;

const FIELDS = ['topic', 'value', 'key', 'headers', 'partition', 'timestamp'];
/** The others are those of a consumed record, so that one can be sent on. */
const ACCEPTED_FIELDS: ReadonlySet<string> = new Set([...FIELDS, 'offset', 'leaderEpoch', 'timestampType']);

export interface EncodedRecord extends NewRecord {
  readonly topic: string;
  readonly partition: number | undefined;
  /** What it counts for against `maxBufferedBytes`. */
  readonly heldBytes: number;
}

export interface Serializers<Key, Value> {
  readonly keySerializer?: Serializer<Key> | undefined;
  readonly valueSerializer?: Serializer<Value> | undefined;
}

/** Checks a record and serializes it. The result may share memory with the caller's bytes. */
export function encodeRecord<Key, Value>(
  record: ProducerRecord<Key, Value>,
  { keySerializer, valueSerializer }: Serializers<Key, Value>,
  nowMs: number,
): EncodedRecord {
  if (typeof record !== 'object' || record === null || Array.isArray(record)) {
    throw invalidArgument(`A record must be an object, not ${show(record)}.`);
  }
  const { topic, partition, timestamp = nowMs } = record;
  if (typeof topic !== 'string')
    throw invalidArgument(`A record's topic must be a string, not ${show(topic)}.`);
  if (record.value === undefined) throw invalidArgument('A record needs a value, which may be null.');
  for (const name in record) {
    if (!ACCEPTED_FIELDS.has(name)) throw unknownName('A record has no field', name, FIELDS);
  }
  if (partition !== undefined) integer('partition', partition, 0);
  if (timestamp !== nowMs) integer('timestamp', timestamp, 0, Number.MAX_SAFE_INTEGER);

  const key = serialize('key', record.key ?? null, keySerializer, topic);
  const value = serialize('value', record.value, valueSerializer, topic);
  const headers = record.headers === undefined ? undefined : encodeHeaders(record.headers);
  const heldBytes = heldBytesOf(key, value, headers);
  if (heldBytes > MAX_RECORD_BYTES) {
    throw new ClientError('MESSAGE_TOO_LARGE', `A record may have at most ${MAX_RECORD_BYTES} bytes.`);
  }
  return { topic, partition, key, value, headers, timestamp, heldBytes };
}

export function copyRecord(record: EncodedRecord): EncodedRecord {
  const { topic, partition, timestamp, heldBytes } = record;
  const copy = (bytes: Buffer | null): Buffer | null => bytes && Buffer.from(bytes);
  const headers = record.headers?.map(({ key, value }) => ({ key, value: copy(value) }));
  return {
    topic,
    partition,
    key: copy(record.key),
    value: copy(record.value),
    headers,
    timestamp,
    heldBytes,
  };
}

export function heldBytesOf(
  key: Buffer | null,
  value: Buffer | null,
  headers?: readonly RecordHeader[],
): number {
  let sizeBytes = RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  if (headers === undefined) return sizeBytes;
  for (const header of headers) sizeBytes += 2 + header.key.length + (header.value?.length ?? 0);
  return sizeBytes;
}

function serialize<Given>(
  name: string,
  given: Given | null,
  serializer: Serializer<Given> | undefined,
  topic: string,
): Buffer | null {
  if (given === null || serializer === undefined) return bytesOf(name, given);
  try {
    return bytesOf(name, serializer.serialize(given, topic));
  } catch (cause) {
    const message = `A record's ${name} cannot be serialized (${messageOf(cause).split('\n')[0]}).`;
    throw new ClientError('SERIALIZATION_FAILED', message, { cause });
  }
}

function encodeHeaders(headers: NonNullable<ProducerRecord['headers']>): RecordHeader[] {
  // A Map, or the Headers of a web request, would seem to have no entries.
  if (!isList(headers) && (typeof headers !== 'object' || headers === null || Symbol.iterator in headers)) {
    throw invalidArgument("A record's headers must be a plain object, or a list of keys and values.");
  }
  const list = isList(headers) ? headers : Object.entries(headers).map(([key, value]) => ({ key, value }));
  return Array.from(list, (header) => {
    if (typeof header?.key !== 'string') throw invalidArgument("A header's key must be a string.");
    return { key: header.key, value: bytesOf('header', header.value) };
  });
}

function isList(headers: object): headers is HeaderList {
  return Array.isArray(headers);
}

function bytesOf(name: string, data: unknown): Buffer | null {
  if (data === null || Buffer.isBuffer(data)) return data;
  if (typeof data === 'string') return Buffer.from(data);
  // Not `instanceof`, since a test runner may give its tests a Uint8Array of their own.
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  throw invalidArgument(`A record's ${name} must be a string, bytes or null, not ${show(data)}.`);
}
