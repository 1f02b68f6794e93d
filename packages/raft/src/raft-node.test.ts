import { NotLeaderError } from './index.ts';
import { expect, test } from 'vitest';
import { Cluster, ELECTION_TIMEOUT_MS } from './cluster.fixture.ts';

/** In simulated time, and too short for any election timer to have run out. */
const PROMPTLY_MS = ELECTION_TIMEOUT_MS / 4;
const seeds = [1, 2, 3, 4, 5];

test.each(seeds)('founding, restart and failover wait for no timeout (seed %i)', async (seed) => {
  const cluster = new Cluster(3, { brokerCount: 1, seed });
  await cluster.start(PROMPTLY_MS);
  await cluster.commit('a');

  for (const node of cluster.nodes) node.machine.powerCut();
  cluster.port += 1;
  const leader = await cluster.start(PROMPTLY_MS);
  await cluster.commit('b');

  leader.machine.kill();
  const successor = await cluster.agree(PROMPTLY_MS);
  await cluster.commit('c');
  const { term } = successor.raft;
  await cluster.start(PROMPTLY_MS);
  expect(cluster.nodes.map(({ applied, raft }) => [applied.join(''), raft.term])).toEqual(
    Array(4).fill(['abc', term]),
  );
  expect(cluster.nodes.flatMap((node) => cluster.warnings(node))).toEqual([]);
});

test('a lone voter leads at once, and keeps what it acknowledged through a power cut', async () => {
  const cluster = new Cluster(1);
  const alone = await cluster.start(PROMPTLY_MS);
  await cluster.commit('a');
  alone.machine.powerCut('lose-unsynced');
  await cluster.start(PROMPTLY_MS);
  await cluster.world.run(alone.raft.confirmLeadership());
  await cluster.world.run(alone.raft.handOver(), 1);
  expect([alone.applied, alone.raft.isActiveLeader]).toEqual([['a'], true]);
});

test('a voter that comes up late is campaigned with at once', async () => {
  const cluster = new Cluster(3);
  await cluster.start();
  for (const node of cluster.nodes) node.machine.kill();
  cluster.at(3).start();
  await cluster.world.advance(5000);
  cluster.at(2).start();
  expect(await cluster.agree(PROMPTLY_MS)).toBeDefined();
});

test('a leader that falls silent is replaced, and fails the calls that wait on it', async () => {
  const cluster = new Cluster(3, { brokerCount: 1 });
  const deposed = await cluster.start();
  cluster.world.network.isolate(deposed.name);
  const calls = Promise.allSettled([
    deposed.raft.propose(Buffer.from('orphan')),
    deposed.raft.confirmLeadership(),
  ]);
  expect(await cluster.world.run(calls)).toEqual(
    Array(2).fill({ status: 'rejected', reason: new NotLeaderError() }),
  );
  await cluster.world.runUntil(() => cluster.leader !== undefined);
  await cluster.commit('successor');
  cluster.world.network.heal();
  await cluster.agree();
  expect(deposed.applied).toEqual(['successor']);
  await expect(deposed.raft.propose(Buffer.from('late'))).rejects.toThrow(NotLeaderError);
});

test('a sync that stalls on every node causes no election', async () => {
  const cluster = new Cluster(3);
  const { raft } = await cluster.start();
  for (const node of cluster.nodes) node.machine.disk.stall('sync');
  const proposal = raft.propose(Buffer.from('a'));
  await cluster.world.advance(5000);
  await cluster.world.run(raft.confirmLeadership(), PROMPTLY_MS);
  expect(cluster.history).toEqual([]);
  for (const node of cluster.nodes) node.machine.disk.heal();
  await cluster.world.run(proposal);
  expect(cluster.nodes.map((node) => node.raft.term)).toEqual([1, 1, 1]);
});

test('a failed sync stops the node before it acknowledges', async () => {
  const cluster = new Cluster(1);
  const { raft, machine } = await cluster.start();
  machine.disk.failNext('sync');
  const failure = machine.expectFailure();
  void raft.propose(Buffer.from('a'));
  expect(await cluster.world.run(failure)).toMatchObject({ code: 'EIO' });
  expect(cluster.history).toEqual([]);
});

test('entries and snapshots of several megabytes reach a node that was away', async () => {
  const cluster = new Cluster(3);
  await cluster.start();
  const away = cluster.nodes.find((node) => node !== cluster.leader)!;
  away.machine.kill();
  await cluster.commit('a'.repeat(2_500_000), 'b'.repeat(1_200_000), 'c');
  await cluster.start();
  expect(away.restoreCount).toBe(1);
  expect(away.applied.map((text) => text.length)).toEqual([2_500_000, 1_200_000, 1]);
});

test('handing over moves the lead, and learners follow, without a timeout', async () => {
  const cluster = new Cluster(3, { brokerCount: 1 });
  const former = await cluster.start();
  const proposal = former.raft.propose(Buffer.from('a'));
  await cluster.world.run(Promise.all([proposal, former.raft.handOver()]), PROMPTLY_MS);
  expect(await cluster.agree(PROMPTLY_MS)).not.toBe(former);
});

test('handing over to a voter that never answers ends within an election timeout', async () => {
  const cluster = new Cluster(3);
  const leader = await cluster.start();
  cluster.world.network.isolate(leader.name);
  await expect(cluster.world.run(leader.raft.handOver(), ELECTION_TIMEOUT_MS)).resolves.toBeUndefined();
});

test('a broker finds the leader through one follower, is described, and is forgotten once silent', async () => {
  const cluster = new Cluster(3, { brokerCount: 1 });
  for (const voter of cluster.voters) voter.start();
  const leader = await cluster.agree();
  const broker = cluster.at(4);
  broker.overrides = {
    voters: [],
    bootstrapServers: [cluster.voters.find((voter) => voter !== leader)!.endpoint],
  };
  await cluster.commit('a');
  await cluster.start(PROMPTLY_MS);

  broker.wipe();
  await cluster.start(PROMPTLY_MS);
  await cluster.world.advance(100);
  const { voters, observers, commitIndex } = leader.raft.describe()!;
  expect(voters.map(({ nodeId, matchIndex }) => [nodeId, matchIndex])).toEqual(
    [1, 2, 3].map((id) => [id, commitIndex]),
  );
  expect(observers).toMatchObject([{ nodeId: 4, directoryId: broker.directoryId, matchIndex: commitIndex }]);
  expect(observers[0]!.lastCaughtUpWallMs).toBeGreaterThan(0);
  expect([broker.applied, broker.raft.describe()]).toEqual([['a'], undefined]);

  broker.machine.kill();
  await cluster.world.advance(30 * ELECTION_TIMEOUT_MS);
  expect(leader.raft.describe()?.observers).toEqual([]);
});

test('closing leaves no timer, connection or file, and fails what was waiting', async () => {
  const cluster = new Cluster(3, { brokerCount: 1 });
  const leader = await cluster.start();
  const proposal = leader.raft.propose(Buffer.from('a')).catch((error: unknown) => error);
  for (const node of [leader, ...cluster.nodes.filter((other) => other !== leader)]) await node.close();
  expect(await proposal).toBeInstanceOf(NotLeaderError);
  await expect(cluster.world.runUntil(() => false, 100)).rejects.toThrow('nothing is scheduled');
  expect(cluster.nodes.map(({ machine }) => machine.disk.openFiles)).toEqual([0, 0, 0, 0]);
  expect(cluster.world.network.flows.size).toBe(0);
});

test.each(Array.from({ length: process.env.LOGRAFT_TEST_FULL ? 300 : 6 }, (_, seed) => seed))(
  'nothing acknowledged is lost to kills, power cuts, pauses and cuts (seed %i)',
  async (seed) => {
    const cluster = new Cluster(seed % 3 === 0 ? 5 : 3, { brokerCount: 1, seed });
    const { world, nodes } = cluster;
    cluster.snapshotIntervalBytes = 200;
    const pick = () => nodes[world.random.below(nodes.length)]!;
    const acknowledged: string[] = [];
    await cluster.start();
    for (let step = 0; step < 120; step++) {
      const text = `v${step}`;
      for (const { raft } of cluster.live) {
        raft.propose(Buffer.from(text)).then(
          () => acknowledged.push(text),
          (error) => expect(error).toBeInstanceOf(NotLeaderError),
        );
      }
      await world.advance(world.random.below(8));
      const victim = (world.random.oneIn(2) ? cluster.leader : undefined) ?? pick();
      const faults = [
        () => victim.machine.kill(),
        () => victim.machine.powerCut(),
        () => victim.machine.pause(),
        () => world.network.cut(victim.name, pick().name),
        () => world.network.reset(victim.name, pick().name),
      ];
      faults[world.random.below(4 * faults.length)]?.();
      await world.advance(world.random.oneIn(10) ? 1500 : 20);
      if (step < 119 && !world.random.oneIn(4)) continue;
      world.network.heal();
      for (const node of nodes) {
        if (node.machine.running) node.machine.resume();
        else node.start();
      }
    }
    await world.advance(4 * ELECTION_TIMEOUT_MS);
    await cluster.agree();
    expect(acknowledged.length).toBeGreaterThan(5);
    for (const { applied } of nodes) expect(applied).toEqual(expect.arrayContaining(acknowledged));
  },
);
