import { expect, test } from 'vitest';
import {
  activeControllerId,
  createTopic,
  describeTopic,
  only,
  waitForIsr,
  waitForPartitions,
} from '../support/admin.ts';
import { type ClusterNode, waitFor } from '../support/index.ts';
import { storedDigest } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { batchOf, fetch, newProducer, produce, valuesIn } from './requests.fixture.ts';

const ALL = [1, 2, 3];
const cluster = await useCluster({ nodes: 3 });

/** The controller, then the other two. */
async function nodesByOffice() {
  const controller = cluster.node(await activeControllerId(cluster));
  const [second, third] = cluster.nodes.filter((node) => node !== controller);
  return [controller, second!, third!] as const;
}

async function createWithReplicas(topic: string, replicas: ClusterNode[], configs = {}) {
  await createTopic(cluster, topic, { assignment: [replicas.map(({ id }) => id)], configs });
}

async function write(leader: ClusterNode, topic: string, value: string) {
  expect((await produce(leader, topic, batchOf([value]))).error).toBe('NONE');
}

/** Starts whatever is down, and expects every replica to come to the same bytes, holding `values`. */
async function expectToConverge(topic: string, values: string[], replicaIds = ALL) {
  await cluster.startAll();
  const { leaderId } = only(await waitForIsr(cluster, topic, replicaIds));
  const { records } = await waitFor(
    `${values.length} records to be committed`,
    () => fetch(cluster.node(leaderId), topic, 0),
    { until: ({ highWatermark }) => highWatermark >= values.length },
  );
  expect(valuesIn(records)).toEqual(values);
  const digests = replicaIds.map((id) => storedDigest(cluster.node(id), topic));
  expect(digests).toEqual(replicaIds.map(() => digests[0]));
  return cluster.node(leaderId);
}

test('when the controller dies leading a partition, the next replica in assignment order leads', async () => {
  const [controller, second, third] = await nodesByOffice();
  await createWithReplicas('orders', [controller, third, second]);
  await write(controller, 'orders', 'before');

  await controller.kill();
  const partition = only(await waitForIsr(cluster, 'orders', [second.id, third.id]));
  expect(partition).toMatchObject({ leaderId: third.id, offlineReplicas: [controller.id] });
  await write(third, 'orders', 'after');

  await expectToConverge('orders', ['before', 'after']);
});

test('a leader that froze is replaced, and acknowledges nothing when it wakes', async ({
  onTestFinished,
}) => {
  const [controller, frozen, third] = await nodesByOffice();
  await createWithReplicas('frozen', [frozen, controller, third]);
  await write(frozen, 'frozen', 'before');

  frozen.pause();
  onTestFinished(() => frozen.resume());
  const toTheOldLeader = produce(frozen, 'frozen', batchOf(['orphan']));
  await waitFor('a new leader', () => describeTopic(controller, 'frozen'), {
    until: ({ partitions }) => only(partitions).leaderId === controller.id,
  });
  await write(controller, 'frozen', 'after');
  frozen.resume();

  expect(await toTheOldLeader).toMatchObject({ error: 'NOT_LEADER_OR_FOLLOWER', baseOffset: -1 });
  await expectToConverge('frozen', ['before', 'after']);
});

test('with no in-sync replica alive a partition waits, unless it allows an unclean election', async () => {
  const [, ahead, behind] = await nodesByOffice();
  await createWithReplicas('clean', [ahead, behind]);
  await createWithReplicas('unclean', [ahead, behind], { 'unclean.leader.election.enable': true });
  const topics = ['clean', 'unclean'];
  for (const topic of topics) await write(ahead, topic, 'on both');
  await behind.kill();
  for (const topic of topics) await waitForIsr(cluster, topic, [ahead.id]);
  for (const topic of topics) await write(ahead, topic, 'on one');

  await ahead.kill();
  await behind.start();
  await waitForIsr(cluster, 'unclean', [behind.id]);
  await waitForPartitions(cluster, 'clean', 'no leader', ({ leaderId }) => leaderId === -1);
  await write(behind, 'unclean', 'in its place');

  await expectToConverge('clean', ['on both', 'on one'], [ahead.id, behind.id]);
  await expectToConverge('unclean', ['on both', 'in its place'], [ahead.id, behind.id]);
});

test('a topic made while a broker is down gives it replicas but no lead', async () => {
  const [, , absent] = await nodesByOffice();
  await createWithReplicas('witness', [...cluster.nodes]);
  await absent.kill();
  await waitForIsr(
    cluster,
    'witness',
    ALL.filter((id) => id !== absent.id),
  );

  const partitions = await createTopic(cluster, 'short-handed', { partitions: 3, replicationFactor: 3 });
  expect(partitions.map(({ leaderId }) => leaderId)).not.toContain(absent.id);
  await absent.start();
  await waitForIsr(cluster, 'short-handed', ALL);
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
