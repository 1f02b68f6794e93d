import { expect, test } from 'vitest';
import { textFormat } from './record-format.ts';

const place = { partition: 2, offset: 9, timestamp: 1000, timestampType: 'CreateTime' };
const headers = [
  { key: 'a', value: Buffer.from('1') },
  { key: 'b', value: null },
];
const records = [
  { ...place, key: Buffer.from('k'), value: Buffer.from('v'), headers },
  { ...place, key: null, value: null, headers: [] },
];
const printing = (...columns) => columns.map((column) => [`print.${column}`, 'true']);

test.each([
  [[], 'v\nnull\n'],
  [
    printing('key', 'headers', 'offset', 'partition', 'timestamp'),
    'CreateTime:1000\tPartition:2\tOffset:9\ta:1,b:null\tk\tv\n' +
      'CreateTime:1000\tPartition:2\tOffset:9\tNO_HEADERS\tnull\tnull\n',
  ],
  [[...printing('key'), ['key.separator', '='], ['line.separator', ';'], ['null.literal', '-']], 'k=v;-=-;'],
  [[...printing('key'), ['print.value', 'false']], 'k\nnull\n'],
])('%j', (pairs, text) => {
  expect(textFormat(pairs, false)(records).toString()).toBe(text);
});

test('bytes that are not text pass unchanged', () => {
  const value = Buffer.from([0xff, 0x00]);
  expect(textFormat([], false)([{ ...records[1], value }]).toString('hex')).toBe('ff000a');
});

test('on a terminal, no part of a record can pass for a separator or move the cursor', () => {
  const headers = [{ key: 'h\u009B', value: Buffer.from('\u0007') }];
  const record = { ...place, key: Buffer.from('a\tb'), value: Buffer.from('\u001B[2J\r\né'), headers };
  expect(textFormat(printing('key', 'headers'), true)([record]).toString()).toBe(
    'h\\x9b:\\x07\ta\\tb\t\\x1b[2J\\r\\né\n',
  );
});
