import { expect, test } from 'vitest';
import { recordFormat } from './record-format.ts';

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
  expect(recordFormat(pairs)(records).toString()).toBe(text);
});

test('bytes that are not text pass unchanged', () => {
  const value = Buffer.from([0xff, 0x00]);
  expect(recordFormat([])([{ ...records[1], value }]).toString('hex')).toBe('ff000a');
});
