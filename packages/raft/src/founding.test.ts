import { OperatorError } from '@lograft/host';
import { type Api, Connection, isConnectionError } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { Discover, messageApis } from './apis.ts';
import { Cluster, DIRECTORY, ELECTION_TIMEOUT_MS, type TestNode } from './cluster.fixture.ts';

const LOG_PATH = `${DIRECTORY}/raft.log`;
const LONG_MS = 10 * ELECTION_TIMEOUT_MS;
const directoryIds = (nodes: readonly { directoryId: string }[] = []) =>
  nodes.map((node) => node.directoryId);

/** Gives the node the directory that it would have in another cluster, of this many voters. */
async function estrange(node: TestNode, voterCount: number) {
  const other = new Cluster(voterCount, { brokerCount: 4, seed: 99 });
  await other.start();
  node.machine.kill();
  node.machine.disk.write(LOG_PATH, other.at(node.nodeId).machine.disk.read(LOG_PATH));
}

test('a majority founds nothing, and says whom it waits for', async () => {
  const cluster = new Cluster(3);
  const early = [cluster.at(1).start(), cluster.at(2).start()];
  await cluster.world.advance(LONG_MS);
  expect(early.map(({ raft }) => raft.clusterId)).toEqual([undefined, undefined]);
  expect(cluster.warnings(cluster.at(1))).toMatchObject([
    { fields: { peers: ['n2:9093 is controller 2, in no cluster', 'n3:9093 does not answer'] } },
  ]);
  await cluster.start(ELECTION_TIMEOUT_MS / 4);
});

test('a crash at any moment of the founding leaves one cluster', async () => {
  const stride = process.env.LOGRAFT_TEST_FULL ? 1 : 7;
  for (let eventCount = 1, isFounded = false; !isFounded; eventCount += stride) {
    const cluster = new Cluster(3, { seed: eventCount });
    const { world } = cluster;
    const seen = new Set<string | undefined>();
    world.afterEachEvent(() => cluster.live.forEach(({ raft }) => seen.add(raft.clusterId)));
    for (const node of cluster.nodes) node.start();
    await world.runUntil(() => world.trace.eventCount >= eventCount);
    isFounded = eventCount > 400 && cluster.leader !== undefined;
    for (const { nodeId, machine } of cluster.nodes) {
      if (nodeId > 1 && world.random.oneIn(2)) continue;
      if (world.random.oneIn(3)) machine.kill();
      else machine.powerCut();
    }
    const leader = await cluster.start();
    seen.delete(undefined);
    expect([...seen]).toEqual([leader.raft.clusterId]);
  }
});

test('a founder that is wiped while its founding is on the way founds the only cluster', async () => {
  const cluster = new Cluster(3);
  const { world } = cluster;
  const founder = cluster.at(1);
  founder.machine.disk.stall('rename');
  for (const node of cluster.nodes) node.start();
  // The others' questions pile up behind the founding, and their answers then wait in the network.
  await world.advance(200);
  for (const nodeId of [2, 3]) world.network.cut(founder.name, cluster.at(nodeId).name);
  founder.machine.disk.heal();
  await world.advance(50);
  const lostId = founder.raft.clusterId;
  founder.machine.powerCut();
  founder.wipe();
  // Its replacement is another machine, with routes of its own.
  const host = world.machine('replacement').start();
  for (const { endpoint } of [cluster.at(2), cluster.at(3)]) {
    const connection = await world.run(
      Connection.open(host, endpoint, { clientId: '', connectTimeoutMs: 100 }),
    );
    const member = { nodeId: 1, directoryId: founder.directoryId, endpoint: founder.endpoint };
    const answer = await world.run(
      connection.request(Discover, 0, { member, mayVote: true, clusterId: null }, 100),
    );
    expect(answer.clusterId).toBeNull();
  }
  world.network.heal();
  await world.advance(100);
  const leader = await cluster.start();
  expect(lostId).toBeDefined();
  expect(leader.raft.clusterId).not.toBe(lostId);
});

test('each voter in turn is wiped, catches up and replaces itself', async () => {
  const cluster = new Cluster(3);
  cluster.snapshotIntervalBytes = 100;
  const { clusterId } = (await cluster.start()).raft;
  for (const node of cluster.nodes) {
    await cluster.commit(`before ${node.name}`, 'and', 'more');
    node.wipe().start();
    await cluster.world.runUntil(() =>
      directoryIds(cluster.leader?.raft.describe()?.voters).includes(node.directoryId),
    );
    await cluster.commit(`after ${node.name}`);
    await cluster.agree();
  }
  expect(directoryIds(cluster.leader!.raft.describe()!.voters)).toEqual(directoryIds(cluster.nodes));
  for (const { raft, applied } of cluster.nodes)
    expect([raft.clusterId, applied.length]).toEqual([clusterId, 12]);
});

test('a wiped voter gives no vote to a node that missed a committed entry', async () => {
  const cluster = new Cluster(3);
  const leader = await cluster.start();
  const [behind, witness] = cluster.nodes.filter((node) => node !== leader) as [TestNode, TestNode];
  behind.machine.kill();
  await cluster.commit('a');
  leader.machine.kill();
  witness.wipe().start();
  behind.start();
  await cluster.world.advance(LONG_MS);
  expect(cluster.leader).toBeUndefined();
  await cluster.start();
  expect([behind.applied, witness.applied]).toEqual([['a'], ['a']]);
});

test('two wiped voters do not found a second cluster beside the third', async () => {
  const cluster = new Cluster(3);
  await cluster.start();
  const wiped = [cluster.at(1).wipe(), cluster.at(2).wipe()];
  await cluster.world.advance(LONG_MS);
  for (const node of wiped) node.start();
  await cluster.world.advance(LONG_MS);
  expect([cluster.leader, ...wiped.map(({ raft }) => raft.clusterId)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test('a voter that slept through a replacement follows the replacement as leader', async () => {
  const cluster = new Cluster(5);
  await cluster.start();
  const [sleeper, replacement] = [cluster.at(5), cluster.at(1)];
  sleeper.machine.kill();
  replacement.wipe().start();
  await cluster.world.advance(4 * ELECTION_TIMEOUT_MS);
  // Among voters that are level, the lowest id is the first to campaign.
  const former = await cluster.agree();
  former.machine.kill();
  await cluster.agree();
  expect((await cluster.start()).name).toBe(replacement.name);
});

test.each([
  ['a voter', 3, 3],
  ['a lone voter', 1, 1],
  ['a broker', 4, 3],
])(
  '%s with another cluster’s directory stops, and the rest carry on',
  async (_who, nodeId, otherVoterCount) => {
    const cluster = new Cluster(3, { brokerCount: 1 });
    await cluster.start();
    const stranger = cluster.at(nodeId);
    await estrange(stranger, otherVoterCount);
    const leader = await cluster.agree();
    const { term, clusterId } = leader.raft;
    for (let attempt = 0; attempt < 2; attempt++) {
      const failure = stranger.machine.expectFailure();
      stranger.start();
      const error = await cluster.world.run(failure, ELECTION_TIMEOUT_MS);
      expect(error).toBeInstanceOf(OperatorError);
      expect(String(error)).toContain(`are in cluster ${clusterId}`);
    }
    await cluster.commit('a');
    expect([leader.raft.term, cluster.warnings(leader).length]).toEqual([term, 1]);
  },
);

test('a stray lone voter that has elected itself still stops once it meets its peers', async () => {
  const cluster = new Cluster(3);
  await cluster.start();
  const stranger = cluster.at(1);
  await estrange(stranger, 1);
  cluster.world.network.isolate(stranger.name);
  stranger.start();
  await cluster.world.advance(LONG_MS);
  const failure = stranger.machine.expectFailure();
  cluster.world.network.heal();
  expect(await cluster.world.run(failure, LONG_MS)).toBeInstanceOf(OperatorError);
});

test('one stranger does not stop a voter whose other peer is down', async () => {
  const cluster = new Cluster(3);
  await cluster.start();
  await estrange(cluster.at(3), 3);
  cluster.at(2).machine.kill();
  cluster.at(3).start();
  await cluster.world.advance(LONG_MS);
  expect(cluster.at(1).isUp).toBe(true);
  const failure = cluster.at(3).machine.expectFailure();
  cluster.at(2).start();
  expect(await cluster.world.run(failure)).toBeInstanceOf(OperatorError);
  await cluster.agree();
});

test('nonsense from a node that is no voter changes nothing', async () => {
  const cluster = new Cluster(3);
  const { world } = cluster;
  const leader = await cluster.start();
  await cluster.commit('a');
  const { clusterId, term } = leader.raft;
  const host = world.machine('outsider').start();
  const oneOf = <Value>(...values: Value[]) => values[world.random.below(values.length)]!;
  const number = () => oneOf(-5, 0, 1, 2, 3, 1000, Number.MAX_SAFE_INTEGER);

  for (const node of cluster.nodes) {
    const connection = await world.run(
      Connection.open(host, node.endpoint, { clientId: '', connectTimeoutMs: 100 }),
    );
    const send = (api: Api, body: object) => world.run(connection.request(api, 0, body as never, 100));
    for (let count = 0; count < 150; count++) {
      const member = {
        nodeId: oneOf(1, 2, 3, 9),
        directoryId: 'other',
        endpoint: { host: 'outsider', port: 1 },
      };
      const numbers =
        'lastIndex lastTerm previousIndex previousTerm commitIndex matchIndex hintIndex hintTerm round sizeBytes position endPosition receivedBytes';
      const body = {
        ...Object.fromEntries(numbers.split(' ').map((name) => [name, number()])),
        isTransfer: true,
        granted: true,
        entries: [{ term: number(), command: Buffer.from('forged'), voters: [] }],
      };
      await send(Discover, { member, mayVote: true, clusterId });
      const envelope = { clusterId, from: member, to: node, term: oneOf(term, term, number()) };
      await send(oneOf<Api>(...Object.values(messageApis)), { ...envelope, body });
    }
    const unreachable = { nodeId: 9, directoryId: '', endpoint: { host: 'not a host', port: 0 } };
    await expect(send(Discover, { member: unreachable, clusterId })).rejects.toSatisfy(isConnectionError);
  }
  await cluster.commit('b');
  expect(await cluster.agree()).toBe(leader);
  expect([leader.raft.term, cluster.history]).toEqual([term, ['a', 'b']]);
  expect(directoryIds(leader.raft.describe()!.voters)).toEqual(directoryIds(cluster.nodes));
});
