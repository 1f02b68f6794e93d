import { expect, test } from 'vitest';
import { describeLines } from './describe.ts';
import { inTopicOrder } from './java-order.ts';
import { topicPattern } from './pattern.ts';

const topic = {
  name: 't',
  id: 'ID',
  partitions: [
    { partition: 0, leader: 0, replicas: [0, 1, 2], isr: [0, 1, 2] },
    { partition: 1, leader: 2, replicas: [1, 2, 0], isr: [2, 0] },
    { partition: 2, leader: 2, replicas: [2, 0, 1], isr: [2] },
    { partition: 3, leader: undefined, replicas: [0, 2, 1], isr: [] },
  ],
};
const defaults = [{ name: 'min.insync.replicas', value: '2', source: 'DEFAULT_CONFIG' }];
const settings = [...defaults, { name: 'flush.ms', value: '5', source: 'DYNAMIC_TOPIC_CONFIG' }];
const topicLine = 'Topic: t\tTopicId: ID\tPartitionCount: 4\tReplicationFactor: 3\tConfigs: flush.ms=5';

test('a topic and its partitions', () => {
  const lines = describeLines({ topic, settings }, {});
  expect(lines).toHaveLength(5);
  expect([lines[0], lines[2], lines[4]]).toEqual([
    topicLine,
    '\tTopic: t\tPartition: 1\tLeader: 2\tReplicas: 1,2,0\tIsr: 2,0\tElr: N/A\tLastKnownElr: N/A',
    '\tTopic: t\tPartition: 3\tLeader: none\tReplicas: 0,2,1\tIsr: \tElr: N/A\tLastKnownElr: N/A',
  ]);
});

test('a replica that a move is adding is shown, and counts neither in the factor nor as missing', () => {
  const moving = { ...topic, partitions: [{ partition: 0, leader: 0, replicas: [3, 0, 1], isr: [0, 1] }] };
  const moves = [{ partition: 0, replicas: [3, 0, 1], addingReplicas: [3], removingReplicas: [1] }];
  expect(describeLines({ topic: moving, settings, moves }, {})).toEqual([
    expect.stringContaining('ReplicationFactor: 2'),
    expect.stringContaining('Isr: 0,1\tAdding Replicas: 3\tRemoving Replicas: 1\tElr'),
  ]);
  expect(describeLines({ topic: moving, settings, moves }, { 'under-replicated-partitions': true })).toEqual(
    [],
  );
});

test('--replicas adds columns, with N/A for a replica that gave no answer', () => {
  const replicas = [{ brokerId: 1 }, { brokerId: 2, logEndOffset: 9 }, { brokerId: 0, logEndOffset: 7 }];
  const positions = [undefined, { partition: 1, highWatermark: 7, replicas }];
  expect(describeLines({ topic, settings, positions }, {})[2]).toMatch(
    /\tOsr: 1\tLeo: 1=N\/A,2=9,0=7\tHw: 7$/,
  );
});

test.each([
  ['under-replicated-partitions', '123'],
  ['at-min-isr-partitions', '1'],
  ['under-min-isr-partitions', '23'],
  ['unavailable-partitions', '3'],
  ['unavailable-partitions at-min-isr-partitions', '13'],
])('%s shows only partitions %s', (names, partitions) => {
  const flags = Object.fromEntries(names.split(' ').map((name) => [name, true]));
  const lines = describeLines({ topic, settings }, flags);
  expect(lines.map((line) => /\tPartition: (\d)/.exec(line)![1]).join('')).toBe(partitions);
});

test('--topics-with-overrides shows only the lines of such topics', () => {
  const flags = { 'topics-with-overrides': true };
  expect(describeLines({ topic, settings }, flags)).toEqual([topicLine]);
  expect(describeLines({ topic, settings: defaults }, flags)).toEqual([]);
});

// Each is what Kafka 4.4's tool printed, on Java 17.
test.each(['6p2r 3p3r 4p2r', '6p2r zebra Apple 3p3r a.b 4p2r payments x1 orders x2 x3'])(
  'topics come as %s',
  (printed) => {
    const sorted = printed
      .split(' ')
      .sort()
      .map((name) => ({ name }));
    expect(
      inTopicOrder(sorted)
        .map(({ name }) => name)
        .join(' '),
    ).toBe(printed);
  },
);

test('a pattern matches whole names, and a comma means "or"', () => {
  const names = ['a', 'ab', 'b', 'b12', 'cb1'];
  expect(names.filter((name) => topicPattern('"a, b\\d+"').test(name))).toEqual(['a', 'b12']);
});
