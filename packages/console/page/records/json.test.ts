import fc from 'fast-check';
import { expect, test } from 'vitest';
import { indentJson } from './json.ts';

test('lays any document out as JSON.stringify does', () => {
  fc.assert(
    fc.property(fc.array(fc.jsonValue({ maxDepth: 5 })), fc.constantFrom('', '\t'), (value, gap) => {
      expect(indentJson(JSON.stringify(value, null, gap))).toBe(JSON.stringify(value, null, 2));
    }),
  );
});

test('keeps what parsing would lose', () => {
  expect(indentJson('{"a":12345678901234567890,"a":1.10,"\\u0041":[ ],"1":1e999}')).toBe(
    '{\n  "a": 12345678901234567890,\n  "a": 1.10,\n  "\\u0041": [],\n  "1": 1e999\n}',
  );
});

test.each(['', 'paid', '42', '{"a":', '["open', '{} {}', '['.repeat(50_000) + ']'.repeat(50_000)])(
  'leaves text %# as it is',
  (text) => expect(indentJson(text)).toBeUndefined(),
);
