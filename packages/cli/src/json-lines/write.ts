/** A record as one line of JSON, from which `read.ts` makes the same record again. */
import { isUtf8 } from 'node:buffer';
import type { RecordHeader } from '@lograft/protocol';

interface Contents {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly RecordHeader[];
}

interface PlacedRecord extends Contents {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
}

export function recordFields(record: PlacedRecord): object {
  const { topic, partition, offset, timestamp } = record;
  return addContents({ topic, partition, offset, timestamp }, record);
}

export function addContents(fields: Record<string, unknown>, { key, value, headers }: Contents): object {
  addBytes(fields, 'key', key);
  addBytes(fields, 'value', value);
  fields.headers = headers.map((header) => addBytes({ key: header.key }, 'value', header.value));
  return fields;
}

/** Bytes that are not text go under another name, so that no text can be mistaken for them. */
function addBytes(fields: Record<string, unknown>, name: 'key' | 'value', bytes: Buffer | null): object {
  if (bytes === null || isUtf8(bytes)) fields[name] = bytes && bytes.toString();
  else fields[`${name}Base64`] = bytes.toString('base64');
  return fields;
}
