import type { ConsumedRecord } from '@lograft/client/node';
import { type Pair, readProperties } from '../flags.ts';
import { recordFields } from '../json-lines/write.ts';
import { printable } from '../output.ts';
import { toJson } from '../report.ts';

const DEFAULTS = {
  'print.timestamp': false,
  'print.partition': false,
  'print.offset': false,
  'print.headers': false,
  'print.key': false,
  'print.value': true,
  'key.separator': '\t',
  'line.separator': '\n',
  'headers.separator': ',',
  'null.literal': 'null',
};

/** What it gives is lent until its next call. */
export type RecordFormat = (records: readonly ConsumedRecord[]) => Buffer | string;

type Column = (record: ConsumedRecord) => Buffer;

export const jsonFormat: RecordFormat = (records) =>
  records.map((record) => `${toJson(recordFields(record))}\n`).join('');

/** The bytes that Kafka's console consumer prints. For a terminal, a record's control characters are spelt out. */
export function textFormat(pairs: readonly Pair[], isForTerminal: boolean): RecordFormat {
  const properties = readProperties('formatter-property', pairs, DEFAULTS);
  const nullLiteral = Buffer.from(properties['null.literal']);
  const betweenColumns = Buffer.from(properties['key.separator']);
  const afterLine = Buffer.from(properties['line.separator']);

  const time: Column = ({ timestampType, timestamp }) => Buffer.from(`${timestampType}:${timestamp}`);
  const headers: Column = (record) => {
    if (record.headers.length === 0) return Buffer.from('NO_HEADERS');
    return Buffer.concat(
      record.headers.flatMap(({ key, value }, index) => [
        Buffer.from(`${index === 0 ? '' : properties['headers.separator']}${key}:`),
        value ?? nullLiteral,
      ]),
    );
  };
  const offered: [wanted: boolean, Column][] = [
    [properties['print.timestamp'], time],
    [properties['print.partition'], ({ partition }) => Buffer.from(`Partition:${partition}`)],
    [properties['print.offset'], ({ offset }) => Buffer.from(`Offset:${offset}`)],
    [properties['print.headers'], headers],
    [properties['print.key'], ({ key }) => key ?? nullLiteral],
    [properties['print.value'], ({ value }) => value ?? nullLiteral],
  ];
  const columns = offered
    .filter(([wanted]) => wanted)
    .map(([, column]) => (isForTerminal ? spelledOut(column) : column));

  // Reused, since a new buffer for each write would double the garbage that waits to be collected.
  let output = Buffer.alloc(0);
  let sizeBytes = 0;
  const append = (piece: Buffer): void => {
    const needed = sizeBytes + piece.length;
    if (needed > output.length) output = Buffer.concat([output], needed * 2);
    output.set(piece, sizeBytes);
    sizeBytes = needed;
  };
  return (records) => {
    sizeBytes = 0;
    for (const record of records) {
      for (const column of columns) {
        append(column(record));
        append(column === columns.at(-1) ? afterLine : betweenColumns);
      }
    }
    return output.subarray(0, sizeBytes);
  };
}

function spelledOut(column: Column): Column {
  return (record) => Buffer.from(printable(column(record).toString()));
}
