import { OperatorError } from '@lograft/host';
import type { RecordHeader } from '@lograft/protocol';
import { type Pair, readProperties } from '../flags.ts';
import type { Line } from './lines.ts';

const DEFAULTS = {
  'parse.key': false,
  'key.separator': '\t',
  'parse.headers': false,
  'headers.delimiter': '\t',
  'headers.separator': ',',
  'headers.key.separator': ':',
  'null.marker': undefined as string | undefined,
  'ignore.error': false,
};

const SEPARATORS = [
  'key.separator',
  'headers.delimiter',
  'headers.separator',
  'headers.key.separator',
] as const;

export interface LineRecord {
  readonly topic?: string | undefined;
  readonly partition?: number | undefined;
  readonly timestamp?: number | undefined;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: RecordHeader[];
}

/** Reads `headers<TAB>key<TAB>value`, or the part of that which is asked for, as Kafka's console producer does. */
export function lineReader(pairs: readonly Pair[]): (line: Line) => LineRecord {
  const properties = readProperties('reader-property', pairs, DEFAULTS);
  const empty = SEPARATORS.find((name) => properties[name] === '');
  if (empty !== undefined) throw new OperatorError(`${empty} cannot be empty.`);
  const nullMarker =
    properties['null.marker'] === undefined ? undefined : Buffer.from(properties['null.marker']);
  const orNull = (bytes: Buffer | undefined): Buffer | null =>
    bytes === undefined || nullMarker?.equals(bytes) ? null : bytes;

  /** What comes before the separator, and what after. With errors ignored, nothing comes before a missing one. */
  function cut(bytes: Buffer, name: (typeof SEPARATORS)[number], line: Line): [Buffer | undefined, Buffer] {
    const separator = properties[name];
    const at = bytes.indexOf(separator);
    if (at !== -1) return [bytes.subarray(0, at), bytes.subarray(at + Buffer.byteLength(separator))];
    if (properties['ignore.error']) return [undefined, bytes];
    throw new OperatorError(`Line ${line.number} lacks the ${name}, ${JSON.stringify(separator)}.`);
  }

  function readHeaders(bytes: Buffer | null, line: Line): RecordHeader[] {
    if (bytes === null || bytes.length === 0) return [];
    // Latin-1 maps each byte to a character and back.
    const separator = Buffer.from(properties['headers.separator']).toString('latin1');
    return bytes
      .toString('latin1')
      .split(separator)
      .map((pair) => {
        const [key, rest] = cut(Buffer.from(pair, 'latin1'), 'headers.key.separator', line);
        return key === undefined
          ? { key: rest.toString(), value: null }
          : { key: key.toString(), value: orNull(rest) };
      });
  }

  return (line) => {
    const [headers, rest] = properties['parse.headers']
      ? cut(line.bytes, 'headers.delimiter', line)
      : [undefined, line.bytes];
    const [key, value] = properties['parse.key'] ? cut(rest, 'key.separator', line) : [undefined, rest];
    return { key: orNull(key), value: orNull(value), headers: readHeaders(orNull(headers), line) };
  };
}
