import { ErrorCode } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster } from '../fake-cluster.fixture.ts';
import { Admin } from '../index.ts';

async function setUp() {
  const cluster = await FakeCluster.start();
  return { cluster, world: cluster.world, admin: new Admin(cluster.host, { bootstrapServers }) };
}

const created = (errorCode: number, errorMessage = null) => ({
  topics: [{ name: 't', errorCode, errorMessage, numPartitions: 2, replicationFactor: 1 }],
});

test('a topic is created through a change of controller, and can be described at once', async () => {
  const { cluster, world, admin } = await setUp();
  cluster.once('CreateTopics', () => {
    cluster.scripts.CreateTopics = () => {
      cluster.host.clock.after(300, () => cluster.topic('t', 3, 1));
      return created(0);
    };
    return created(ErrorCode.NOT_CONTROLLER);
  });
  const topic = { name: 't', assignment: [[3], [1]], configs: { 'retention.ms': '5' } };
  expect(await world.run(admin.createTopic(topic))).toMatchObject({ partitions: 2, replicationFactor: 1 });
  expect(cluster.requests('CreateTopics')[1]?.request.topics).toEqual([
    {
      name: 't',
      numPartitions: -1,
      replicationFactor: -1,
      assignments: [
        { partitionIndex: 0, brokerIds: [3] },
        { partitionIndex: 1, brokerIds: [1] },
      ],
      configs: [{ name: 'retention.ms', value: '5' }],
    },
  ]);
  expect(await world.run(admin.listTopics())).toEqual(['t']);
  await admin.close();
  await expect(admin.listTopics()).rejects.toMatchObject({ code: 'CLIENT_CLOSED' });
  await cluster.expectNothingLeftOpen();
});

test("a refusal keeps the broker's code and words, on one line", async () => {
  const { cluster, world, admin } = await setUp();
  cluster.scripts.CreateTopics = () => created(ErrorCode.INVALID_CONFIG, 'Unknown setting\n\x1bx' as never);
  await expect(world.run(admin.createTopic({ name: 't' }))).rejects.toMatchObject({
    code: 'INVALID_CONFIG',
    message: 'Unknown setting x.',
  });
  await expect(admin.createTopic({ name: 't', replicationFactor: 70_000 })).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
  });
});

test('an unknown topic fails at once', async () => {
  const { cluster, world, admin } = await setUp();
  cluster.scripts.DeleteTopics = () => ({
    responses: [{ name: 't', errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION }],
  });
  for (const call of [
    () => admin.describeTopics(['t']),
    () => admin.deleteTopic('t'),
    () => admin.listOffsets('t', 'latest'),
  ]) {
    await expect(world.run<unknown>(call(), 200)).rejects.toMatchObject({
      code: 'UNKNOWN_TOPIC_OR_PARTITION',
      message: 'The broker knows no topic "t".',
    });
  }
});

test('topics and their settings are described in order', async () => {
  const { cluster, world, admin } = await setUp();
  cluster.topic('b', 1, -1);
  cluster.topic('a', 1);
  cluster.fenced.add(3);
  const placement = { leaderEpoch: 0, replicas: [1, 2, 3], isr: [1, 2], offlineReplicas: [3] };
  expect(await world.run(admin.describeTopics())).toMatchObject([
    { name: 'a' },
    {
      name: 'b',
      partitions: [
        { partition: 0, leader: 1, ...placement },
        { partition: 1, leader: undefined, ...placement },
      ],
    },
  ]);

  const config = (name: string, configSource: number) => ({
    name,
    value: '1',
    configSource,
    readOnly: false,
    isSensitive: false,
    synonyms: [],
  });
  cluster.scripts.DescribeConfigs = () => ({
    results: [
      {
        errorCode: 0,
        errorMessage: null,
        resourceType: 2,
        resourceName: 'a',
        configs: [config('z', 1), config('y', 5), config('x', 99)],
      },
    ],
  });
  expect(await world.run(admin.describeConfigs({ topic: 'a' }))).toMatchObject([
    { name: 'z', value: '1', source: 'DYNAMIC_TOPIC_CONFIG' },
    { name: 'y', value: '1', source: 'DEFAULT_CONFIG' },
    { name: 'x', value: '1', source: 'UNKNOWN' },
  ]);
});

test('offsets come from each leader, once there is one', async () => {
  const { cluster, world, admin } = await setUp();
  const [first, second] = cluster.topic('t', 2, -1);
  Object.assign(first, { startOffset: 4, endOffset: 9 });
  cluster.host.clock.after(1000, () => second.moveTo(3));
  expect(await world.run(admin.listOffsets('t', 'latest'))).toEqual([
    { topic: 't', partition: 0, offset: 9 },
    { topic: 't', partition: 1, offset: 0 },
  ]);
  expect((await world.run(admin.listOffsets('t', 'earliest')))[0]).toEqual({
    topic: 't',
    partition: 0,
    offset: 4,
  });
});

test.each(['pause', 'kill', 'powerCut'] as const)(
  "after a %s, a replica's log end is soon reported as unknown",
  async (fault) => {
    const { cluster, world, admin } = await setUp();
    cluster.topic('t', 2, 3)[0].endOffset = 100;
    world.machine('b3')[fault]();
    const replicas = (...ends: unknown[]) =>
      ends.map((logEndOffset, index) => ({ brokerId: index + 1, logEndOffset }));
    expect(await world.run(admin.describeReplicas('t'), 2000)).toEqual([
      { partition: 0, highWatermark: 100, replicas: replicas(101, 102, undefined) },
      { partition: 1, highWatermark: undefined, replicas: replicas(1, 2, undefined) },
    ]);
  },
);

test('fenced brokers are described only by a broker that can list them', async () => {
  const { cluster, world, admin } = await setUp();
  cluster.scripts.DescribeCluster = () => ({
    errorCode: 0,
    clusterId: 'c',
    brokers: [
      { brokerId: 2, host: 'b2', port: 1, rack: 'r', isFenced: true },
      { brokerId: 1, host: 'b1', port: 1 },
    ],
  });
  expect((await world.run(admin.describeCluster({ includeFencedBrokers: true }))).brokers).toEqual([
    { id: 1, host: 'b1', port: 1, rack: undefined, isFenced: false },
    { id: 2, host: 'b2', port: 1, rack: 'r', isFenced: true },
  ]);
  cluster.maxVersions.DescribeCluster = 1;
  const older = new Admin(cluster.host, { bootstrapServers });
  await expect(world.run(older.describeCluster({ includeFencedBrokers: true }))).rejects.toMatchObject({
    code: 'UNSUPPORTED_VERSION',
  });
});

test.each<[(admin) => Promise<unknown>, string]>([
  [(admin) => admin.createTopic({ name: 't', partition: 2 }), 'did you mean partitions?'],
  [(admin) => admin.createPartitions('t', { count: 2 }), 'has no option "count"'],
  [(admin) => admin.deleteTopic(), 'topic must be a string'],
  [(admin) => admin.describeTopics('t'), 'must be a list'],
  [(admin) => admin.describeConfigs({ topic: 't', broker: 1 }), 'exactly one of topic, broker and groupId'],
  [
    (admin) => admin.alterConfigs({ topic: 't' }, { 'retention.ms': undefined }),
    'changes must be an object of',
  ],
  [(admin) => admin.alterConfigs({ topic: 't' }, {}, { validateonly: true }), 'did you mean validateOnly?'],
  [(admin) => admin.listOffsets('t', 5), 'takes earliest, latest or { timestamp }'],
  [(admin) => admin.listOffsets('t', null), 'takes an object of options, not null'],
  [
    (admin) => admin.deleteRecords([{ topic: 't', partition: 0, offset: '5' }]),
    'offset must be a whole number',
  ],
  [
    (admin) =>
      admin.alterGroupOffsets(
        'g',
        [0, 1].map((offset) => ({ topic: 't', partition: 0, offset })),
      ),
    'twice',
  ],
  [(admin) => admin.alterPartitionReassignments([{ topic: 't', partition: 0 }]), 'replicas'],
  [
    (admin) => admin.alterPartitionReassignments([{ topic: 't', partition: 0, replicas: ['1'] }]),
    'replicas must be',
  ],
  [(admin) => admin.listPartitionReassignments('t'), 'takes a list of partitions'],
  [(admin) => admin.describeGroupLag(''), 'groupId must be a string'],
])('misuse %# is refused by name', async (misuse, cause) => {
  const { admin } = await setUp();
  await expect(misuse(admin)).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringContaining(cause),
  });
});
