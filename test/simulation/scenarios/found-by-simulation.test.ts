// A seed stops reproducing its fault as soon as the code changes, so each fault that one found is told here.
import { CreateTopics, errorName } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { Cluster, scenario } from '../cluster.ts';

const SHAPE = { brokers: 3, controllers: 1 };
const LAST_BYTE_OF_BASE_OFFSET = 7;
const LAST_BYTE_OF_EPOCH = 15;

/** No checksum covers it. */
function raiseEpoch(node: ClusterNode, topic: string, batchIndex: number, mask = 1) {
  const { path, position } = node.batches(topic)[batchIndex]!;
  node.machine.disk.flip(path, position + LAST_BYTE_OF_EPOCH, mask);
}

async function killInTurn(cluster: Cluster, ...nodes: ClusterNode[]) {
  for (const node of nodes) {
    node.kill();
    await cluster.until(() => !cluster.image!.isLive(node.id));
  }
}

test(
  'a short log does not win an election by a leader epoch that damage has raised',
  scenario(SHAPE, async (cluster) => {
    const { name, leader, followers } = await cluster.topic('orders');
    for (const value of ['a', 'b', 'c']) await cluster.produce(name, value);
    await killInTurn(cluster, ...followers, leader);
    raiseEpoch(leader, name, 1);

    await cluster.start();
    await cluster.settle();
    for (const broker of cluster.brokers) expect(broker.values(name)).toEqual(['a', 'b', 'c']);
  }),
);

test(
  'a log whose last leader epoch has not begun competes in an election without that batch',
  scenario(SHAPE, async (cluster) => {
    const { name, leader, followers } = await cluster.topic('orders');
    for (const value of ['a', 'b', 'c']) await cluster.produce(name, value);
    await killInTurn(cluster, ...followers, leader);
    raiseEpoch(leader, name, 2, 64);

    await cluster.start();
    await cluster.settle();
    for (const broker of cluster.brokers)
      expect(broker.batches(name).map(({ header }) => header.leaderEpoch)).toEqual([0, 0, 0]);
  }),
);

test(
  'a short log does not win an election by the epoch in which nobody leads',
  scenario(SHAPE, async (cluster) => {
    const { name, leader, followers } = await cluster.topic('orders');
    for (const value of ['a', 'b', 'c']) await cluster.produce(name, value);
    await killInTurn(cluster, ...followers, leader);
    const { path, position } = leader.batches(name)[2]!;
    leader.machine.disk.cut(path, position);
    raiseEpoch(leader, name, 1, cluster.state(name).leaderEpoch);

    await cluster.start();
    await cluster.settle();
    for (const broker of cluster.brokers) expect(broker.values(name)).toEqual(['a', 'b', 'c']);
  }),
);

test(
  'a follower whose last leader epoch damage has raised still catches up',
  scenario(SHAPE, async (cluster) => {
    const { name, leader, followers } = await cluster.topic('orders');
    const follower = followers[0]!;
    await cluster.produce(name, 'a');
    await killInTurn(cluster, follower);
    await cluster.produce(name, 'b');
    await cluster.restart(leader, { handOver: true });
    await cluster.settle();
    await cluster.produce(name, 'c');
    raiseEpoch(follower, name, 0);

    await cluster.start();
    await cluster.settle();
    expect(follower.batches(name).map(({ header }) => header.leaderEpoch)).toEqual([0, 0, 1]);
  }),
);

test(
  'the replica elected after all crashed cannot lose power and then erase the others',
  scenario(SHAPE, async (cluster) => {
    const { name, leader, followers } = await cluster.topic('orders');
    await cluster.produce(name, 'a');
    await killInTurn(cluster, ...followers, leader);
    for (const follower of followers) cluster.separate(leader, follower);
    for (const node of cluster.brokers) node.start();
    expect(await cluster.leaderChange(name)).toBe(leader);

    leader.powerCut();
    await killInTurn(cluster, ...followers);
    await cluster.start(leader);
    await cluster.advance(1000);
    cluster.heal();
    await cluster.start();
    await cluster.settle();
    expect((await cluster.fetch(name)).values).toEqual(['a']);
  }),
);

test(
  'a log with both a torn tail and an epoch that has not begun is cut for each',
  scenario(SHAPE, async (cluster) => {
    const { name, followers } = await cluster.topic('orders');
    const follower = followers[0]!;
    for (const value of ['a', 'b', 'c']) await cluster.produce(name, value);
    await killInTurn(cluster, follower);
    const { path, position } = follower.batches(name)[2]!;
    follower.machine.disk.cut(path, position + 10);
    raiseEpoch(follower, name, 1, 64);

    await cluster.start();
    await cluster.settle();
    expect(follower.batches(name).map(({ header }) => header.leaderEpoch)).toEqual([0, 0, 0]);
  }),
);

test(
  'a base offset that damage has raised is not taken for a gap',
  scenario(SHAPE, async (cluster) => {
    const { name, followers } = await cluster.topic('orders');
    const follower = followers[0]!;
    for (const value of ['a', 'b', 'c', 'd']) await cluster.produce(name, value);
    await killInTurn(cluster, follower);
    follower.machine.disk.flip(follower.batches(name)[0]!.path, LAST_BYTE_OF_BASE_OFFSET, 2);

    await cluster.start();
    await cluster.settle();
    expect(follower.values(name)).toEqual(['a', 'b', 'c', 'd']);
  }),
);

test('a data directory whose first run was killed early survives a power cut', async () => {
  const cluster = new Cluster({ brokers: 1 });
  const node = cluster.node(1);
  node.start();
  await cluster.until(() => node.files('.', 'identity').length > 0);
  node.kill();
  await cluster.start();
  const { name } = await cluster.topic('orders', { settings: { 'flush.messages': 1 } });
  await cluster.produce(name, 'a');

  node.powerCut();
  expect(node.values(name)).toEqual(['a']);
});

test(
  'a follower whose truncation uncovers a raised leader epoch still catches up',
  scenario(SHAPE, async (cluster) => {
    const { name, leader: deposed } = await cluster.topic('orders');
    await cluster.produce(name, 'shared');
    cluster.isolate(deposed);
    await cluster.produce(name, 'orphan', { acks: 1 });
    raiseEpoch(deposed, name, 0, 0x40);
    await cluster.leaderChange(name);
    await cluster.produce(name, 'successor');

    cluster.heal();
    await cluster.settle();
    expect(deposed.values(name)).toEqual(['shared', 'successor']);
  }),
);

test(
  'a topic is placed again if a broker is fenced between its placement and its commit',
  scenario(SHAPE, async (cluster) => {
    for (let step = 0; step < 20; step++) {
      cluster.node(3).kill();
      await cluster.advance(step / 4);
      const topic = {
        name: `t${step}`,
        numPartitions: 3,
        replicationFactor: 1,
        assignments: [],
        configs: [],
      };
      const reply = await cluster.run(
        cluster.client.ask(cluster.node(1), CreateTopics, 7, { topics: [topic] }),
      );
      expect(errorName(reply!.topics[0]!.errorCode)).toBe('NONE');
      await cluster.start();
      await cluster.settle();
    }
  }),
);

test(
  'a possible loss is still named if the leader elected despite it is fenced before it hears',
  scenario(SHAPE, async (cluster) => {
    const { name, leader, followers } = await cluster.topic('orders');
    await cluster.produce(name, 'a');
    await killInTurn(cluster, ...followers, leader);
    for (const node of cluster.brokers) node.start();
    await cluster.until(() => cluster.state(name).leader === leader.id);
    cluster.isolate(leader);
    await cluster.stop(leader);
    await cluster.until(() => !cluster.image!.isLive(leader.id));
    expect(cluster.logged(/may be lost/)).toEqual([]);

    cluster.heal();
    await cluster.start();
    await cluster.settle();
    expect(cluster.logged(/may be lost/)).toHaveLength(1);
  }),
);
