import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toJson } from '../report.ts';
import { memberText } from './member-text.ts';
import { readJsonLine } from './read.ts';
import { recordFields } from './write.ts';

const read = (text) => readJsonLine({ number: 7, bytes: Buffer.from(text) });
const text = fc.string({ unit: 'binary' });
const bytes = fc
  .oneof(fc.constant(null), fc.uint8Array(), text, fc.constantFrom('', '\uFEFFa', 'null', '\u009B\u007F\r'))
  .map((data) => (data === null ? null : Buffer.from(data)));

test('any record comes back as it was, from a line with no control character', () => {
  const records = fc.record({
    topic: fc.constant('t'),
    partition: fc.nat(),
    timestamp: fc.maxSafeNat(),
    key: bytes,
    value: bytes,
    headers: fc.array(fc.record({ key: fc.oneof(text, fc.constant('same')), value: bytes })),
  });
  const property = fc.property(records, (record) => {
    const line = toJson(recordFields({ ...record, offset: 5 }));
    expect(line).not.toMatch(/\p{Cc}/u);
    expect(read(line)).toEqual(record);
  });
  fc.assert(property, { seed: 1 });
});

test('text is written as text, and other bytes under a name of their own', () => {
  const place = { topic: 't', partition: 1, offset: 2, timestamp: 3 };
  const headers = [{ key: 'h', value: Buffer.of(0xfe) }];
  expect(toJson(recordFields({ ...place, key: Buffer.of(0xff), value: Buffer.from('é'), headers }))).toBe(
    '{"topic":"t","partition":1,"offset":2,"timestamp":3,"keyBase64":"/w==","value":"é",' +
      '"headers":[{"key":"h","valueBase64":"/g=="}]}',
  );
});

test('a line as a person writes it is read, and its JSON values keep their digits', () => {
  const value = '{ "id": 12345678901234567890, "note": "a, \\"b\\": }" }';
  expect(
    read(`{"key": 4711, "value": ${value}, "headers": {"a": "1"}, "timestamp": "1970-01-01T01:00:01+01:00"}`),
  ).toEqual({
    key: Buffer.from('4711'),
    value: Buffer.from(value),
    headers: [{ key: 'a', value: Buffer.from('1') }],
    timestamp: 1000,
  });
});

test("a member's text is found in any object", () => {
  const property = fc.property(fc.dictionary(text, fc.jsonValue()), fc.jsonValue(), (others, value) => {
    const json = JSON.stringify({ ...others, value, z: others });
    expect(memberText(json, 'value')).toBe(JSON.stringify(value));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['{"value":', 'is not a whole JSON object'],
  ['[{"value":"v"}]', 'leave out --format jsonl'],
  ['[', 'spans lines'],
  ['{"id":1}', 'leave out --format jsonl'],
  ['{"key":"k"}', 'has no "value"'],
  ['{"value":"v","Key":"k"}', 'has the unknown field "Key"; the nearest is "key"'],
  ['{"value":"v","valueBase64":"dg=="}', 'has both'],
  ['{"valueBase64":"d g!"}', 'which must be base64'],
  ['{"value":"\\ud800"}', 'half of a surrogate pair'],
  ['{"value":"v","partition":"1"}', 'has "1" as "partition"'],
  ['{"value":"v","timestamp":1.5}', 'has 1.5 as "timestamp"'],
  ['{"value":"v","timestamp":"2025-02-30"}', 'as "timestamp"'],
  ['{"value":"v","headers":{"a":1}}', 'a string or null'],
  ['{"value":"v","headers":[{"key":"a"}]}', 'has a header that lacks'],
  [Buffer.from('{"value":"é"}', 'latin1'), 'is not UTF-8'],
])('%s is refused by number', (line, cause) => {
  expect(() => read(line)).toThrow(/^Line 7 /);
  expect(() => read(line)).toThrow(cause);
});
