import { errorName } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { registerBroker } from './broker-decisions.ts';
import { DecidedCluster, errorsIn, origin, withOrders } from './cluster.fixture.ts';
import { addTopics, removeTopics } from './topic-decisions.ts';

const BAD_ASSIGNMENT = 'INVALID_REPLICA_ASSIGNMENT';

test('a new topic has its settings, and each partition its first live replica as leader', () => {
  const cluster = new DecidedCluster();
  cluster.fence(2);
  const assignment = [
    [1, 2],
    [2, 3],
  ];
  expect(cluster.add(cluster.placed('orders', assignment, { 'flush.messages': '1' }))).toEqual(['NONE']);
  expect(cluster.image.topicNamed('orders')).toMatchObject({
    settings: new Map([['flush.messages', '1']]),
    partitions: [
      { index: 0, replicas: [1, 2], leader: 1, isr: [1] },
      { index: 1, replicas: [2, 3], leader: 3, isr: [3] },
    ],
  });
});

test.each<[string, Parameters<DecidedCluster['placed']>, string, RegExp]>([
  ['a name that is a path', ['../up'], 'INVALID_TOPIC_EXCEPTION', /character/],
  ['a name in use', ['a.b'], 'TOPIC_ALREADY_EXISTS', /'a.b' already exists/],
  ['a name that looks like one in use', ['a_b'], 'INVALID_TOPIC_EXCEPTION', /collides with topic 'a.b'/],
  ['a lookalike of an internal topic to come', ['__consumer.offsets'], 'INVALID_TOPIC_EXCEPTION', /collides/],
  ['no partition', ['new', []], BAD_ASSIGNMENT, /no partition/],
  ['no replica', ['new', [[]]], BAD_ASSIGNMENT, /no replica/],
  ['an unknown broker', ['new', [[1], [9]]], BAD_ASSIGNMENT, /Partition 1 names broker 9/],
  ['a broker twice', ['new', [[2, 2]]], BAD_ASSIGNMENT, /broker 2 twice/],
  ['unequal partitions', ['new', [[1], [1, 2]]], BAD_ASSIGNMENT, /differ/],
  ['a partition with no live broker', ['new', [[1], [3]]], BAD_ASSIGNMENT, /partition 1 is down/],
  ['an unknown setting', ['new', [[1]], { nonsense: '1' }], 'INVALID_CONFIG', /nonsense/],
  ['a bad value', ['new', [[1]], { 'min.insync.replicas': '0' }], 'INVALID_CONFIG', /min.insync/],
])('refuses %s', (_, topic, error, message) => {
  const cluster = new DecidedCluster();
  cluster.add(cluster.placed('a.b'));
  cluster.fence(3);
  const request = { origin, validateOnly: false, topics: [cluster.placed(...topic)] };
  const [outcome] = cluster.commit(addTopics(cluster.image, cluster.config, request)).outcomes;
  expect([errorName(outcome!.errorCode), outcome!.errorMessage]).toEqual([
    error,
    expect.stringMatching(message),
  ]);
  expect(cluster.image.topics.size).toBe(1);
});

test('names that differ only by case collide once any disk ignores case', () => {
  const { cluster, image, config } = withOrders();
  expect(cluster.add(cluster.placed('Orders'))).toEqual(['NONE']);
  cluster.commit(registerBroker(image, config, cluster.registration(4, { diskIgnoresCase: true })));
  expect(cluster.add(cluster.placed('ORDERS'), cluster.placed('orders'))).toEqual([
    'INVALID_TOPIC_EXCEPTION',
    'TOPIC_ALREADY_EXISTS',
  ]);
});

describe('the topics of one request', () => {
  test('succeed or fail each by itself, and see those before them', () => {
    const cluster = new DecidedCluster();
    const errors = cluster.add(...['a.b', '', 'a.b', 'a_b', 'c'].map((name) => cluster.placed(name)));
    expect(errors.join()).toBe(
      'NONE,INVALID_TOPIC_EXCEPTION,TOPIC_ALREADY_EXISTS,INVALID_TOPIC_EXCEPTION,NONE',
    );
    expect([...cluster.image.topics.values()].map(({ name }) => name)).toEqual(['a.b', 'c']);
  });

  test("count together towards the cluster's limit on partitions", () => {
    const cluster = new DecidedCluster([1], { maxPartitionsPerCluster: 4 });
    const sized = (name: string, length: number) =>
      cluster.placed(
        name,
        Array.from({ length }, () => [1]),
      );
    cluster.add(sized('a', 1));
    expect(cluster.add(sized('b', 2), sized('c', 2), sized('d', 1))).toEqual([
      'NONE',
      'POLICY_VIOLATION',
      'NONE',
    ]);
  });

  test('are judged, but not created, when it only validates', () => {
    const { cluster, image, config } = withOrders();
    const topics = [cluster.placed('new'), cluster.placed('orders')];
    const reply = cluster.commit(addTopics(image, config, { origin, validateOnly: true, topics }));
    expect([errorsIn(reply), image.topics.size]).toEqual([['NONE', 'TOPIC_ALREADY_EXISTS'], 1]);
  });
});

describe('a repeated request', () => {
  test('to create succeeds, and leaves the topic as it has become', () => {
    const cluster = new DecidedCluster();
    const topic = cluster.placed('orders');
    cluster.add(topic);
    cluster.fence(1);
    expect(cluster.add(topic)).toEqual(['NONE']);
    expect(cluster.state('orders')).toMatchObject({ leader: 2, leaderEpoch: 1 });
  });

  test('to create does not bring back a deleted topic, whose old logs would pass for its own', () => {
    const cluster = new DecidedCluster();
    const topic = cluster.placed('orders');
    cluster.add(topic);
    cluster.commit(removeTopics(cluster.image, [topic.id]));
    cluster.add(topic);
    cluster.image.restore(cluster.image.snapshot());
    cluster.add(topic);
    expect(cluster.image.topics.size).toBe(0);
  });

  test("to delete spares the topic's namesake", () => {
    const { cluster, image, orders } = withOrders();
    const { topicId } = orders();
    cluster.commit(removeTopics(image, [topicId, topicId]));
    expect(cluster.add(cluster.placed('orders'))).toEqual(['NONE']);
    expect(removeTopics(image, [topicId])).toMatchObject({ ok: true, records: [] });
  });
});
