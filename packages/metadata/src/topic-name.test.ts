import { expect, test } from 'vitest';
import { checkTopicName, isReservedTopic } from './topic-name.ts';

test.each(['a', 'Orders_v2.eu-1', '...', '-', 'x'.repeat(249)])('accepts %j', (name) => {
  expect(checkTopicName(name)).toBeUndefined();
});

test.each([
  ['', 'is empty'],
  ['.', "may not be '.'"],
  ['..', "may not be '..'"],
  ['x'.repeat(250), 'has 250 characters'],
  ...['../up', 'a\\b', 'a b', 'café', 'a\0', 'line\n'].map((name) => [name, JSON.stringify(name)]),
])('refuses %j', (name, cause) => {
  expect(checkTopicName(name)).toMatchObject({
    error: 'INVALID_TOPIC_EXCEPTION',
    message: expect.stringContaining(cause),
  });
});

test('only the names of the internal topics are reserved, not their prefix', () => {
  const names = ['__cluster_metadata', '__consumer_offsets', '__transaction_state', '__mine'];
  expect(names.map(isReservedTopic)).toEqual([true, true, true, false]);
});
