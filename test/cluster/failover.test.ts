// The failures that need real processes: the Raft leader's, and every node's at once.
import { expect, test } from 'vitest';
import { activeControllerId, createTopic, describeTopic, only, waitForIsr } from '../support/admin.ts';
import { type ClusterNode, waitFor } from '../support/index.ts';
import { storedDigest } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { batchOf, fetch, newProducer, produce, valuesIn } from './requests.fixture.ts';

const ALL = [1, 2, 3];
const cluster = await useCluster({ nodes: 3 });

async function createWithReplicas(topic: string, replicas: ClusterNode[]) {
  await createTopic(cluster, topic, { assignment: [replicas.map(({ id }) => id)] });
}

async function write(leader: ClusterNode, topic: string, value: string) {
  expect((await produce(leader, topic, batchOf([value]))).error).toBe('NONE');
}

/** Starts whatever is down, and expects every replica to come to the same bytes, holding `values`. */
async function expectToConverge(topic: string, values: string[]) {
  await cluster.startAll();
  const { leaderId } = only(await waitForIsr(cluster, topic, ALL));
  const { records } = await waitFor(
    `${values.length} records to be committed`,
    () => fetch(cluster.node(leaderId), topic, 0),
    { until: ({ highWatermark }) => highWatermark >= values.length },
  );
  expect(valuesIn(records)).toEqual(values);
  const digests = ALL.map((id) => storedDigest(cluster.node(id), topic));
  expect(digests).toEqual(ALL.map(() => digests[0]));
  return cluster.node(leaderId);
}

test('when the controller dies leading a partition, the next replica in assignment order leads', async () => {
  const controller = cluster.node(await activeControllerId(cluster));
  const [second, third] = cluster.nodes.filter((node) => node !== controller) as [ClusterNode, ClusterNode];
  await createWithReplicas('orders', [controller, third, second]);
  await write(controller, 'orders', 'before');

  await controller.kill();
  const partition = only(await waitForIsr(cluster, 'orders', [second.id, third.id]));
  expect(partition).toMatchObject({ leaderId: third.id, offlineReplicas: [controller.id] });
  await write(third, 'orders', 'after');

  await expectToConverge('orders', ['before', 'after']);
});

test.for([
  ['kill -9', () => cluster.killAll()],
  [
    'SIGTERM',
    async () => expect(await Promise.all(cluster.nodes.map((node) => node.stop()))).toEqual([0, 0, 0]),
  ],
] as const)(
  'after %s of every node, records, topic ids and producers are remembered',
  async ([how, stopAll]) => {
    const topic = `restarted-${how.replaceAll(' ', '')}`;
    const first = cluster.node(1);
    await createWithReplicas(topic, [...cluster.nodes]);
    const { topicId } = await describeTopic(first, topic);
    const producer = await newProducer(first);
    const batch = batchOf(['a', 'b'], { ...producer, baseSequence: 0 });
    expect((await produce(first, topic, batch)).error).toBe('NONE');

    await stopAll();
    const leader = await expectToConverge(topic, ['a', 'b']);

    expect((await describeTopic(leader, topic)).topicId).toBe(topicId);
    expect(await produce(leader, topic, batch)).toMatchObject({ error: 'NONE', baseOffset: 0 });
    const next = batchOf(['c'], { ...producer, baseSequence: 2 });
    expect(await produce(leader, topic, next)).toMatchObject({ error: 'NONE', baseOffset: 2 });
    expect((await newProducer(first)).producerId).not.toBe(producer.producerId);
  },
);
