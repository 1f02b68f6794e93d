// Stops, replacements and mistakes of the kind that operators make, and the loss of the controller.
import { expect } from 'vitest';
import { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import {
  always,
  elect,
  expectAllToHold,
  story,
  TOPIC,
  untilIsr,
  untilLeads,
  write,
} from './replication.fixture.ts';

const COMBINED = { controllers: 0 };

/** The same settings on another machine, with a disk of its own. */
function twinOf(cluster: Cluster, { config }: ClusterNode, changes = {}) {
  const moved = JSON.parse(JSON.stringify(config.listeners).replaceAll(`node${config.nodeId}`, 'twin'));
  const world = { machine: () => cluster.world.machine('twin') } as unknown as Cluster['world'];
  return new ClusterNode(world, { ...config, listeners: moved, ...changes });
}

async function voterDirectories(cluster: Cluster) {
  await cluster.settle();
  const voters = cluster.controller!.run!.node!['raft'].describe()!.voters;
  return new Map(voters.map(({ nodeId, directoryId }) => [nodeId, directoryId]));
}

story(
  'reads and writes go on while the controller quorum is lost, and its return deposes nobody',
  { controllers: 3 },
  async (cluster, a) => {
    const before = cluster.state(TOPIC);
    for (const voter of cluster.voters.slice(0, 2)) voter.kill();
    await cluster.advance(10_000);
    expect(cluster.controller).toBeUndefined();
    await write(cluster, 'meanwhile');
    expect((await cluster.fetch(TOPIC, { from: a })).values).toEqual(['meanwhile']);
    await expectAllToHold(cluster, ['meanwhile']);
    await cluster.advance(4000);
    expect(cluster.state(TOPIC)).toEqual(before);
  },
);

story(
  'a node that is told to stop hands over its partitions and the controller role first',
  COMBINED,
  async (cluster) => {
    const leaving = cluster.controller!;
    const others = cluster.brokers.filter((node) => node !== leaving);
    await cluster.topic('led', { replicas: [leaving, ...others].map(({ id }) => id) });
    await cluster.stop(leaving, { handOver: true });
    expect(cluster.state('led')).toMatchObject({ leader: others[0]!.id, isr: others.map(({ id }) => id) });
    // Far sooner than any election timeout.
    await cluster.until(() => cluster.controller !== undefined, 100);
    expect(cluster.logged(/Fencing/)).toEqual([`Fencing broker ${leaving.id}: it is shutting down`]);
  },
);

story(
  'a rolling restart never leaves a partition without a leader or under its minimum',
  COMBINED,
  async (cluster) => {
    always(cluster, 'two replicas are in sync', () => cluster.isr(TOPIC).length >= 2);
    for (const node of cluster.nodes) {
      await cluster.stop(node, { handOver: true });
      await cluster.settle();
      await write(cluster, `without ${node.id}`);
      await cluster.start(node);
      await cluster.settle();
    }
    await expectAllToHold(cluster, ['without 1', 'without 2', 'without 3']);
  },
);

story(
  'the last node stops when told to, though nobody is left to hand over to',
  COMBINED,
  async (cluster, a, b, c) => {
    await write(cluster, 'kept');
    for (const node of [a, b, c]) await cluster.stop(node, { handOver: true });
    await expectAllToHold(cluster, ['kept']);
    expect(cluster.logged(/are lost|Losing/)).toEqual([]);
  },
);

story(
  'a preferred leader returns by itself, but only once it is in sync',
  { settings: { 'auto.leader.rebalance.enable': true, 'leader.imbalance.check.interval.seconds': 1 } },
  async (cluster, a, b) => {
    await cluster.stop(a, { handOver: true });
    await untilLeads(cluster, b);
    await write(cluster, 'missed');
    cluster.separate(a, b);
    await cluster.start(a);
    await cluster.advance(3000);
    expect(cluster.leader(TOPIC).id).toBe(b.id);
    cluster.heal();
    await untilLeads(cluster, a);
    await expectAllToHold(cluster, ['missed']);
  },
);

story(
  'with rebalancing off, a preferred leader returns only when asked',
  { settings: { 'leader.imbalance.check.interval.seconds': 1 } },
  async (cluster, a, b, c) => {
    expect(await elect(cluster, 'PREFERRED', c)).toBe('ELECTION_NOT_NEEDED');
    await cluster.stop(a, { handOver: true });
    expect(await elect(cluster, 'PREFERRED', c)).toBe('PREFERRED_LEADER_NOT_AVAILABLE');
    await cluster.start(a);
    await untilIsr(cluster, a, b, c);
    await cluster.advance(3000);
    expect(cluster.leader(TOPIC).id).toBe(b.id);
    expect(await elect(cluster, 'PREFERRED', c)).toBe('NONE');
    expect(c.image!.topicNamed(TOPIC)!.partitions[0]!.leader).toBe(a.id);
  },
);

const RAFT_DIRECTORY = '/data/__cluster_metadata';
const mishaps = {
  wiped: (node: ClusterNode) => node.wipe(),
  'whose Raft files were deleted': (node: ClusterNode) => node.machine.disk.remove(RAFT_DIRECTORY),
  'whose Raft log is damaged'({ machine: { disk } }: ClusterNode) {
    const path = `${RAFT_DIRECTORY}/${disk.list(RAFT_DIRECTORY)[0]}`;
    // The zeros at its end are spare room.
    disk.flip(path, Math.floor(disk.read(path).findLastIndex((byte) => byte !== 0) / 2));
  },
};

for (const [mishap, strike] of Object.entries(mishaps)) {
  story(
    `a voter ${mishap} rejoins under a new directory id, and votes again`,
    COMBINED,
    async (cluster, a, b) => {
      await write(cluster, 'before');
      const before = await voterDirectories(cluster);
      await cluster.stop(a);
      strike(a);
      await cluster.start(a);
      await cluster.advance(3000);
      const after = await voterDirectories(cluster);
      expect([1, 2, 3].map((id) => after.has(id) && after.get(id) === before.get(id))).toEqual([
        false,
        true,
        true,
      ]);
      expect(after.get(1)).toBe(cluster.image!.brokers.get(1)!.directoryId);

      b.kill();
      await cluster.settle();
      await write(cluster, 'after');
      await expectAllToHold(cluster, ['before', 'after']);
    },
  );
}

story(
  "a second process with a live broker's node.id gives up, and disturbs nothing",
  {},
  async (cluster, a) => {
    const before = cluster.state(TOPIC);
    const twin = twinOf(cluster, a, { initialRegistrationTimeoutMs: 5000 });
    const failure = twin.machine.expectFailure();
    twin.start();
    expect(String(await cluster.run(failure))).toMatch(/a live broker already has node.id 1/);
    await write(cluster, 'undisturbed');
    expect(cluster.state(TOPIC)).toEqual(before);
  },
);

story("a second process with a live voter's node.id does not take its vote", COMBINED, async (cluster) => {
  const before = await voterDirectories(cluster);
  const original = cluster.voters.find((node) => node !== cluster.controller)!;
  const twin = twinOf(cluster, original, { initialRegistrationTimeoutMs: 5000 });
  const failure = twin.machine.expectFailure();
  twin.start();
  expect(String(await cluster.run(failure))).toMatch(/could not join its cluster/);
  expect(await voterDirectories(cluster)).toEqual(before);
});

story(
  'a process that was replaced while frozen stops before it can act as its successor',
  { replicas: [1] },
  async (cluster, a) => {
    const twin = twinOf(cluster, a);
    // So that the metadata, and not the answer to a heartbeat, is the first news that it gets.
    Object.assign(a.config, { brokerHeartbeatIntervalMs: 600_000 });
    await cluster.restart(a);
    await cluster.settle();
    const { leaderEpoch } = cluster.state(TOPIC);
    await cluster.advance(100);
    a.machine.pause();
    twin.start();
    await untilLeads(cluster, twin);
    always(
      cluster,
      'the replaced process leads no new epoch',
      () => (a.replica(cluster.state(TOPIC))?.leader?.leaderEpoch ?? -1) <= leaderEpoch,
    );
    const failure = a.machine.expectFailure();
    a.machine.resume();
    expect(String(await cluster.run(failure))).toMatch(
      /Another process has joined the cluster with node.id 1/,
    );
    expect((await cluster.produce(TOPIC, 'served', { to: twin })).error).toBe('NONE');
  },
);
