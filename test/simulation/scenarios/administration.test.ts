import { expect } from 'vitest';
import type { Cluster } from '../cluster.ts';
import { expectAllToHold, leaveFirstAlone, recoverAll, story, TOPIC, write } from './replication.fixture.ts';

const orders = { topic: TOPIC };
const settingsOf = ({ image }: Cluster) => Object.fromEntries(image!.topicNamed(TOPIC)!.settings);

story(
  'a lower minimum lets a lone replica commit, and the one that left can no longer be elected',
  {},
  async (cluster, a, b) => {
    await leaveFirstAlone(cluster, ['one', 'two']);
    expect((await cluster.produce(TOPIC, 'refused')).error).toBe('NOT_ENOUGH_REPLICAS');
    expect(await cluster.run(cluster.admin.describeTopics([TOPIC]))).toMatchObject([
      { partitions: [{ isr: [1], eligibleReplicas: [2] }] },
    ]);

    await cluster.run(cluster.admin.alterConfigs(orders, { 'min.insync.replicas': 1 }));
    await write(cluster, 'three');
    await cluster.stop(a, { handOver: true });
    await cluster.start(b);
    await cluster.advance(2000);
    expect(cluster.state(TOPIC).leader).toBe(-1);
    await expectAllToHold(cluster, ['one', 'two', 'three']);
  },
);

story(
  "a topic's setting outranks its broker's, which outranks the cluster's, and all outlast a restart",
  {},
  async (cluster, a) => {
    const alter = (resource, changes) => cluster.run(cluster.admin.alterConfigs(resource, changes));
    const accepts = async () => (await cluster.produce(TOPIC, 'x'.repeat(500), { to: a })).error === 'NONE';
    await alter({ broker: 'default' }, { 'message.max.bytes': 100 });
    await cluster.settle();
    expect(await accepts()).toBe(false);
    await alter({ broker: 2 }, { 'message.max.bytes': 1000 });
    expect(await accepts()).toBe(false);
    await alter({ broker: 1 }, { 'message.max.bytes': 1000 });
    expect(await accepts()).toBe(true);
    await alter(orders, { 'max.message.bytes': 200 });
    await cluster.settle();
    expect(await accepts()).toBe(false);

    for (const { machine } of cluster.nodes) machine.kill();
    await recoverAll(cluster);
    const described = await cluster.run(cluster.admin.describeConfigs({ broker: 1 }));
    expect(
      described.find(({ name }) => name === 'message.max.bytes')!.synonyms.map(({ value }) => value),
    ).toEqual(['1000', '100', '1048588']);
    expect(settingsOf(cluster)).toEqual({ 'max.message.bytes': '200' });
  },
);

story('changes of one topic that meet at the controller all count', {}, async (cluster, a, b, c) => {
  const changes = [{ 'retention.ms': '1000000' }, { 'segment.ms': '2000000' }, { 'flush.ms': '3000000' }];
  const requests = [a, b, c].map((broker, index) =>
    cluster.client.alterTopic(broker, TOPIC, changes[index]!),
  );
  expect(await cluster.run(Promise.all(requests))).toEqual(['NONE', 'NONE', 'NONE']);
  expect(settingsOf(cluster)).toEqual(Object.assign({}, ...changes));
});

story('partitions are added once although the answer of the controller is lost', {}, async (cluster, a) => {
  const controller = cluster.controller!;
  const request = cluster.client.addPartitions(a, TOPIC, 4);
  await cluster.until(() => controller.image!.topicNamed(TOPIC)!.partitions.length > 1);
  cluster.world.network.reset(a.machine.name, controller.machine.name);
  expect(await cluster.run(request)).toBe('NONE');
  await cluster.settle();
  expect(cluster.image!.topicNamed(TOPIC)!.partitions.map(({ replicas }) => replicas.join(''))).toEqual([
    '123',
    '231',
    '312',
    '132',
  ]);
  expect((await cluster.produce(TOPIC, 'new', { partition: 3 })).error).toBe('NONE');
});

story(
  'without a controller a change fails with an unknown outcome, and settings can still be read',
  {},
  async (cluster) => {
    cluster.controller!.machine.kill();
    await expect(
      cluster.run(cluster.admin.alterConfigs(orders, { 'retention.ms': 5 })),
    ).rejects.toMatchObject({ isOutcomeUnknown: true, isRetriable: false });
    expect(await cluster.run(cluster.admin.describeConfigs(orders))).toContainEqual(
      expect.objectContaining({ name: 'retention.ms', value: '604800000' }),
    );
  },
);

story('deleting past the end is refused at once', {}, async (cluster) => {
  const deleting = cluster.admin.deleteRecords([{ topic: TOPIC, partition: 0, offset: 1 }]);
  await expect(cluster.world.run(deleting, 1000)).rejects.toMatchObject({
    code: 'OFFSET_OUT_OF_RANGE',
    isOutcomeUnknown: false,
  });
});

story(
  "lag does not wait for a partition's dead leader",
  { settings: { 'offsets.topic.num.partitions': 1 } },
  async (cluster, _a, _b, c) => {
    await cluster.topic('lonely', { replicas: [3] });
    await write(cluster, ['one', 'two']);
    const offsets = ['lonely', TOPIC].map((topic) => ({ topic, partition: 0, offset: 0 }));
    await cluster.run(cluster.admin.alterGroupOffsets('billing', offsets));
    await cluster.stop(c, { handOver: true });
    expect(await cluster.world.run(cluster.admin.describeGroupLag('billing'), 5000)).toMatchObject([
      { topic: 'lonely', committedOffset: 0, endOffset: undefined, lag: undefined },
      { topic: TOPIC, committedOffset: 0, endOffset: 2, lag: 2 },
    ]);
  },
);
