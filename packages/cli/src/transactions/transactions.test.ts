import { expect, test } from 'vitest';
import { ageText } from './age.ts';
import { actionOf } from './flags.ts';

test.each([
  [{}, /needs exactly one of --list/],
  [{ describe: true }, '--describe needs --transactional-id.'],
  [{ 'describe-producers': true }, '--describe-producers needs --topic.'],
  [{ 'find-hanging': true, partition: 0 }, '--partition needs --topic.'],
  [{ list: true, topic: 't' }, '--topic cannot be used with --list.'],
  [{ abort: true, topic: 't', partition: 0 }, /--abort needs exactly one of/],
  [{ abort: true, topic: 't', 'start-offset': 0 }, '--start-offset needs --partition.'],
  [{ abort: true, 'transactional-id': 'id', topic: 't' }, '--topic cannot be used with --transactional-id.'],
])('%j is refused', (flags, message) => {
  expect(() => actionOf(flags)).toThrow(message);
});

test('a hanging transaction may start at offset 0 of partition 0', () => {
  expect(actionOf({ abort: true, topic: 't', partition: 0, 'start-offset': 0 })).toBe('abort');
});

test('an age is shown in the largest unit that it fills', () => {
  expect([0, 59_000, 90_000, 3_600_000, 3e8].map(ageText)).toEqual(['0.0s', '59.0s', '1.5m', '1.0h', '3.5d']);
});
