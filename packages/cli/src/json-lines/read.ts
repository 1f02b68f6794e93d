/** A line of JSON as a record. Nothing is guessed: what could be stored as something else than was meant is refused. */
import { isUtf8 } from 'node:buffer';
import { messageOf, OperatorError } from '@lograft/host';
import type { RecordHeader } from '@lograft/protocol';
import { MAX_INT } from '../flags.ts';
import { nearest } from '../nearest.ts';
import type { LineRecord } from '../produce/line-reader.ts';
import type { Line } from '../produce/lines.ts';
import { parseDateTime } from '../time.ts';
import { memberText } from './member-text.ts';

const HEADER_FIELDS = ['key', 'value', 'valueBase64'];
/** An offset is the broker's to give, so that field is accepted and not used. */
const RECORD_FIELDS = [...HEADER_FIELDS, 'keyBase64', 'headers', 'topic', 'partition', 'offset', 'timestamp'];

type Fields = Readonly<Record<string, unknown>>;

/** Completes "Line 7 …". */
class Fault extends Error {}

export function readJsonLine(line: Line): LineRecord {
  try {
    if (!isUtf8(line.bytes)) throw new Fault('is not UTF-8, as JSON must be');
    return readRecord(line.bytes.toString());
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    throw new OperatorError(`Line ${line.number} ${error.message}.`);
  }
}

function readRecord(json: string): LineRecord {
  const fields = parse(json);
  if (!isObject(fields) || !RECORD_FIELDS.some((name) => name in fields)) {
    throw new Fault('is not an object with a "value"; to send each line as it is, leave out --format jsonl');
  }
  checkNames(fields, RECORD_FIELDS, '');
  const key = bytesOf(fields, 'key', json) ?? null;
  const value = bytesOf(fields, 'value', json);
  if (value === undefined) throw new Fault('has no "value", which is null for a tombstone');
  return {
    topic: readTopic(fields.topic ?? undefined),
    partition: readPartition(fields.partition ?? undefined),
    timestamp: readTimestamp(fields.timestamp ?? undefined),
    key,
    value,
    headers: readHeaders(fields.headers ?? []),
  };
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    if (/^\s*[[{]\s*$/.test(json))
      throw new Fault('opens JSON that spans lines; jq -c puts each record on one');
    throw new Fault(`is not a whole JSON object (${messageOf(error)})`);
  }
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function checkNames(fields: Fields, known: readonly string[], where: string): void {
  for (const name in fields) {
    if (known.includes(name)) continue;
    throw new Fault(
      `has the unknown field ${quoted(name)}${where}; the nearest is "${nearest(name, known)}"`,
    );
  }
}

/** With `json`, the text that `fields` came from, anything but a string stands for its own JSON text. */
function bytesOf(fields: Fields, name: 'key' | 'value', json?: string): Buffer | null | undefined {
  const given = fields[name];
  const encoded = fields[name === 'key' ? 'keyBase64' : 'valueBase64'] ?? undefined;
  if (encoded !== undefined) {
    if (given !== undefined && given !== null) throw new Fault(`has both "${name}" and "${name}Base64"`);
    return decodeBase64(encoded) ?? refuse(`"${name}Base64"`, encoded, 'base64');
  }
  if (given === undefined || given === null) return given;
  if (typeof given === 'string') return Buffer.from(wellFormed(given));
  return json === undefined
    ? refuse("a header's value", given, 'a string or null')
    : Buffer.from(memberText(json, name));
}

/** `Buffer.from` alone would skip whatever is not base64. */
function decodeBase64(text: unknown): Buffer | undefined {
  if (typeof text !== 'string') return undefined;
  const bytes = Buffer.from(text, 'base64');
  const again = bytes.toString('base64');
  return again === text.padEnd(again.length, '=') ? bytes : undefined;
}

function wellFormed(text: string): string {
  if (/\p{Cs}/u.test(text)) throw new Fault('has half of a surrogate pair, which UTF-8 cannot hold');
  return text;
}

function readHeaders(given: unknown): RecordHeader[] {
  const list = isObject(given) ? Object.entries(given).map(([key, value]) => ({ key, value })) : given;
  if (!Array.isArray(list)) return refuse('"headers"', given, 'a list or an object');
  return list.map((header: unknown) => {
    if (!isObject(header)) return refuse('a header', header, 'an object');
    checkNames(header, HEADER_FIELDS, ' in a header');
    const value = bytesOf(header, 'value');
    if (typeof header.key === 'string' && value !== undefined) return { key: wellFormed(header.key), value };
    throw new Fault('has a header that lacks a string as its "key", or a "value"');
  });
}

function readTopic(given: unknown): string | undefined {
  if (given === undefined || (typeof given === 'string' && given !== '')) return given;
  return refuse('"topic"', given, 'a name');
}

function readPartition(given: unknown): number | undefined {
  if (given === undefined || isWhole(given, MAX_INT)) return given;
  return refuse('"partition"', given, `a whole number from 0 to ${MAX_INT}`);
}

function readTimestamp(given: unknown): number | undefined {
  // Kafka's -1 means that a record has none.
  if (given === undefined || given === -1) return undefined;
  if (isWhole(given, Number.MAX_SAFE_INTEGER)) return given;
  return (
    (typeof given === 'string' ? parseDateTime(given) : undefined) ??
    refuse(
      '"timestamp"',
      given,
      'a number of milliseconds since 1970, or a time such as 2025-03-01T12:00:00Z',
    )
  );
}

function isWhole(value: unknown, max: number): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= max;
}

function refuse(what: string, given: unknown, expected: string): never {
  throw new Fault(`has ${quoted(given)} as ${what}, which must be ${expected}`);
}

function quoted(value: unknown): string {
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'a list' : 'an object';
  return JSON.stringify(typeof value === 'string' && value.length > 40 ? `${value.slice(0, 40)}…` : value);
}
