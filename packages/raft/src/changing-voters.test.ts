// Whole nodes whose settings still list the founders, after the voters have changed.
import { expect, test } from 'vitest';
import { Cluster, ELECTION_TIMEOUT_MS, type TestNode } from './cluster.fixture.ts';

const LONG_MS = 10 * ELECTION_TIMEOUT_MS;

/** The nodes after the founders may vote, and know only node 1's address. */
async function withJoiners(founderCount: number, joinerCount: number) {
  const cluster = new Cluster(founderCount, { brokerCount: joinerCount });
  for (const node of cluster.nodes.slice(founderCount))
    node.overrides = { mayVote: true, voters: [], bootstrapServers: [cluster.at(1).endpoint] };
  await cluster.start();
  return cluster;
}

const voterIds = ({ leader }: Cluster) =>
  leader?.raft.voters.map(({ nodeId }) => nodeId).sort((a, b) => a - b);

async function add(cluster: Cluster, node: TestNode) {
  const { raft } = await cluster.agree();
  await cluster.world.run(raft.addVoter(node.identity));
}

async function remove(cluster: Cluster, node: TestNode) {
  if ((await cluster.agree()) === node) await cluster.world.run(node.raft.handOver());
  const { raft } = await cluster.agree();
  await cluster.world.run(raft.removeVoter(node.identity));
}

async function replaceFounders(cluster: Cluster) {
  for (const nodeId of [4, 5, 6]) await add(cluster, cluster.at(nodeId));
  for (const nodeId of [1, 2, 3]) await remove(cluster, cluster.at(nodeId));
}

test('nodes that only join found nothing, and say so', async () => {
  const cluster = new Cluster(3);
  const bootstrapServers = cluster.nodes.map(({ endpoint }) => endpoint);
  for (const node of cluster.nodes)
    Object.assign(node, { overrides: { voters: [], bootstrapServers } }).start();
  await cluster.world.advance(LONG_MS);
  expect(cluster.nodes.map(({ raft }) => raft.clusterId)).toEqual([undefined, undefined, undefined]);
  expect(cluster.warnings(cluster.at(1))[0]?.message).toContain('Only controller.quorum.voters founds');
});

test('a node that lists itself as the voter joins its bootstrap server’s cluster, however long that is away', async () => {
  const cluster = await withJoiners(1, 1);
  const [founder, joiner] = [cluster.at(1), cluster.at(2)];
  founder.machine.kill();
  joiner.overrides = { ...joiner.overrides, voters: [{ nodeId: 2, endpoint: joiner.endpoint }] };
  joiner.wipe().start();
  await cluster.world.advance(LONG_MS);
  expect(await cluster.start()).toBe(founder);
});

test('one voter grows to three, and does without the first', async () => {
  const cluster = await withJoiners(1, 2);
  await cluster.commit('a');
  for (const nodeId of [2, 3]) await add(cluster, cluster.at(nodeId));
  await cluster.agree();
  for (const { machine } of cluster.nodes) machine.powerCut();
  for (const nodeId of [2, 3]) cluster.at(nodeId).start();
  expect((await cluster.agree()).applied).toEqual(['a']);
});

test('a lone founder that starts a new cluster on an empty disk stops none of those who list it', async () => {
  const cluster = await withJoiners(1, 2);
  for (const nodeId of [2, 3]) await add(cluster, cluster.at(nodeId));
  await cluster.agree();
  for (const { machine } of cluster.nodes) machine.kill();
  cluster.at(1).wipe();
  for (const node of cluster.nodes) node.start();
  await cluster.world.advance(LONG_MS);
  expect(cluster.at(2).raft.leader?.nodeId).toBeOneOf([2, 3]);
});

test('with every founder gone, those that followed find the new voters in their logs', async () => {
  const cluster = await withJoiners(3, 4);
  await replaceFounders(cluster);
  await cluster.agree();
  for (const { machine } of cluster.nodes) machine.powerCut();
  for (const nodeId of [4, 5, 6, 7]) cluster.at(nodeId).start();
  await cluster.agree();
  expect(voterIds(cluster)).toEqual([4, 5, 6]);
});

test.each(['its old log', 'an empty disk'])(
  'a node with %s finds the new voters through one listed address, which has no vote',
  async (disk) => {
    const cluster = await withJoiners(3, 4);
    const sleeper = cluster.at(7);
    sleeper.overrides = {};
    sleeper.machine.kill();
    await replaceFounders(cluster);
    await cluster.commit('a');
    for (const nodeId of [1, 2]) cluster.at(nodeId).machine.kill();
    if (disk === 'an empty disk') sleeper.wipe();
    sleeper.start();
    await cluster.agree();
    expect(sleeper.applied).toEqual(['a']);
  },
);

test('a removed founder neither disturbs the rest nor gets its vote back, on its old disk or a new one', async () => {
  const cluster = await withJoiners(3, 1);
  const former = cluster.at(1);
  await add(cluster, cluster.at(4));
  await cluster.agree();
  former.machine.kill();
  await remove(cluster, former);
  const { term } = cluster.leader!.raft;
  for (const comeBack of [() => former.start(), () => former.wipe().start()]) {
    comeBack();
    await cluster.world.advance(LONG_MS);
    expect([(await cluster.agree()).raft.term, voterIds(cluster)]).toEqual([term, [2, 3, 4]]);
  }
});

test('a voter that no settings list takes back its vote on a new disk', async () => {
  const cluster = await withJoiners(3, 1);
  const joiner = cluster.at(4);
  await add(cluster, joiner);
  joiner.wipe().start();
  await cluster.world.advance(LONG_MS);
  expect(cluster.leader!.raft.voters).toContainEqual({ ...joiner.identity, endpoint: joiner.endpoint });
});

test('a voter that slept through every change votes for one that it has never heard of', async () => {
  const cluster = await withJoiners(3, 2);
  const sleeper = cluster.at(3);
  sleeper.machine.kill();
  for (const nodeId of [4, 5]) await add(cluster, cluster.at(nodeId));
  for (const nodeId of [1, 2]) await remove(cluster, cluster.at(nodeId));
  await cluster.commit('a');
  for (const nodeId of [1, 2, 5]) cluster.at(nodeId).machine.kill();
  await cluster.world.advance(LONG_MS);
  sleeper.start();
  expect([(await cluster.agree()).nodeId, sleeper.applied]).toEqual([4, ['a']]);
});

test('a founder’s id passes to another address, though the others still list the old one', async () => {
  const cluster = await withJoiners(3, 1);
  const [old, machine] = [cluster.at(3), cluster.at(4)];
  for (const node of [old, machine]) node.machine.kill();
  await remove(cluster, old);
  machine.nodeId = 3;
  machine.wipe().start();
  await add(cluster, machine);
  await cluster.agree();
  for (const node of cluster.live) node.machine.kill();
  for (const node of [cluster.at(2), machine]) node.start();
  await cluster.agree();
  await cluster.commit('a');
});
