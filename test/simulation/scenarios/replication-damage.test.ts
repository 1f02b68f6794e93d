// Bits that flip in what had been safely stored.
import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import {
  always,
  elect,
  expectAllToHold,
  leaveFirstAlone,
  NO_TAIL_CACHE,
  story,
  TOPIC,
  untilLeads,
  write,
} from './replication.fixture.ts';

const VALUES = ['first', 'second', 'third'];
const FROM_DISK = { settings: NO_TAIL_CACHE };

function damage(node: ClusterNode, offset: number) {
  const { path, position, bytes } = node.batches(TOPIC)[offset]!;
  node.machine.disk.flip(path, position + bytes.length - 2);
}

async function expectReadToFail(cluster: Cluster, offset: number) {
  expect(await cluster.fetch(TOPIC, { offset })).toMatchObject({ error: 'KAFKA_STORAGE_ERROR', values: [] });
}

story(
  'a leader that reads a damaged batch steps down, cuts there and fetches the rest again',
  FROM_DISK,
  async (cluster, a, b, c) => {
    await write(cluster, VALUES);
    damage(a, 1);
    always(cluster, 'only an untrusted log is short', () => {
      const { isr, eligible } = cluster.state(TOPIC);
      return [a, b, c].every(
        (node) => node.batches(TOPIC).length === 3 || ![...isr, ...eligible].includes(node.id),
      );
    });
    expect((await cluster.fetch(TOPIC)).values).toEqual(['first']);
    await expectReadToFail(cluster, 1);
    await untilLeads(cluster, b);
    await expectAllToHold(cluster, VALUES);
    expect(cluster.logged(/Cutting the damaged log of orders-0 at offset 1/)).toHaveLength(1);
  },
);

story(
  'a damaged follower that is elected cuts nobody else, and is repaired',
  FROM_DISK,
  async (cluster, a, b, c) => {
    await write(cluster, VALUES);
    damage(b, 0);
    always(cluster, 'the sound follower is whole', () => c.batches(TOPIC).length === 3);
    await cluster.restart(a, { handOver: true });
    await cluster.settle();
    await expectReadToFail(cluster, 0);
    await cluster.leaderChange(TOPIC);
    await expectAllToHold(cluster, VALUES);
  },
);

story("a follower's fetch finds the leader's damage too", FROM_DISK, async (cluster, a, _b, c) => {
  await write(cluster, VALUES);
  damage(a, 1);
  c.wipe();
  await expectAllToHold(cluster, VALUES);
  expect(cluster.logged(/Cutting the damaged log/)).toHaveLength(1);
});

story(
  'the only copy is never cut: the damaged batch fails loudly, and the rest is served',
  { ...FROM_DISK, replicas: [1] },
  async (cluster, a) => {
    await write(cluster, VALUES);
    await cluster.restart(a);
    await cluster.settle();
    damage(a, 1);
    await expectReadToFail(cluster, 1);
    await cluster.advance(3000);
    await write(cluster, 'fourth');
    await cluster.restart(a);
    await cluster.settle();
    await expectReadToFail(cluster, 1);
    expect((await cluster.fetch(TOPIC, { offset: 2 })).values).toEqual(['third', 'fourth']);
    expect(cluster.logged(/The log of orders-0 failed/)).not.toEqual([]);
  },
);

story(
  'the last live copy stays whole until an eligible one is back to repair it',
  FROM_DISK,
  async (cluster, a, b) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    damage(a, 0);
    await expectReadToFail(cluster, 0);
    await cluster.advance(3000);
    expect((await cluster.fetch(TOPIC, { from: a, offset: 1 })).values).toEqual(['last']);
    await cluster.start(b);
    await untilLeads(cluster, b);
    await expectAllToHold(cluster, ['shared', 'last']);
  },
);

story(
  'an eligible replica that restarts cleanly with a shortened log does not erase the others',
  {},
  async (cluster, a, b) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    await cluster.stop(a);
    const { path, position } = b.batches(TOPIC)[1]!;
    b.machine.disk.cut(path, position);
    await cluster.start(b);
    await cluster.advance(3000);
    await expectAllToHold(cluster, ['shared', 'last']);
  },
);

story(
  'a follower that meets damage while cutting a divergent tail is not trusted until it is whole',
  FROM_DISK,
  async (cluster, a, b, c) => {
    await write(cluster, VALUES);
    await cluster.restart(a, { handOver: true });
    await cluster.settle();
    for (const follower of [a, c]) cluster.separate(b, follower);
    await write(cluster, 'orphan', 1);
    damage(b, 0);
    await elect(cluster, 'PREFERRED', a);
    cluster.heal();
    await cluster.until(() => !cluster.isr(TOPIC).includes(b.id));
    await expectAllToHold(cluster, VALUES);
  },
);

story(
  'an eligible replica whose directory vanished during a clean stop erases nobody',
  {},
  async (cluster, a, b) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    await cluster.stop(a);
    b.machine.disk.remove(`/data/${TOPIC}-0`);
    await cluster.start(b);
    await cluster.advance(3000);
    await expectAllToHold(cluster, ['shared', 'last']);
  },
);

story(
  'the only copy is not cut by a crash either, once a checkpoint covers it',
  { ...FROM_DISK, replicas: [1] },
  async (cluster, a) => {
    await write(cluster, VALUES);
    await cluster.world.advance(31_000);
    a.kill();
    damage(a, 1);
    await cluster.start(a);
    await cluster.settle();
    expect((await cluster.fetch(TOPIC, { offset: 2 })).values).toEqual(['third']);
  },
);

story(
  'a leader whose disk keeps failing reads stops, and the others carry on',
  FROM_DISK,
  async (cluster, a, b, c) => {
    await write(cluster, VALUES);
    void a.machine.expectFailure();
    for (let count = 0; count < 100; count++) a.machine.disk.failNext('read', { pathSuffix: '0.log' });
    await write(cluster, 'unread', 1);
    await untilLeads(cluster, b);
    await write(cluster, 'after');
    expect(c.values(TOPIC)).toEqual([...VALUES, 'after']);
  },
);

story(
  'the only in-sync copy drops a damaged batch that was never committed, so that the others can rejoin',
  FROM_DISK,
  async (cluster, a, b, c) => {
    await write(cluster, VALUES);
    b.kill();
    c.kill();
    await cluster.until(() => cluster.state(TOPIC).isr.length === 1);
    await write(cluster, 'uncommitted', 1);
    damage(a, 3);
    await cluster.start(b, c);
    await expectAllToHold(cluster, VALUES);
  },
);

story(
  'what a failed sync left in the page cache is stored when the node restarts',
  { replicas: [1], topic: { 'flush.messages': 1 } },
  async (cluster, a) => {
    await write(cluster, 'first');
    void a.machine.expectFailure();
    a.machine.disk.failNext('sync', { pathSuffix: '0.log' });
    await cluster.produce(TOPIC, 'second', { acks: 0 });
    await cluster.until(() => a.run === undefined);
    await cluster.start(a);
    await write(cluster, 'third');
    a.powerCut('lose-unsynced');
    await cluster.start(a);
    expect(a.values(TOPIC)).toEqual(VALUES);
  },
);

story(
  'a disk that records have filled is freed by deleting their topic',
  { replicas: [1], settings: { 'log.disk.reserve.bytes': 20_000 } },
  async (cluster, a) => {
    a.machine.disk.limitSpace(50_000);
    const errors = new Set<string>();
    for (let count = 0; count < 60; count++) {
      errors.add((await cluster.produce(TOPIC, 'x'.repeat(1000))).error);
      await cluster.advance(100);
    }
    expect([...errors]).toEqual(['NONE', 'KAFKA_STORAGE_ERROR']);
    await cluster.run(cluster.admin.deleteTopic(TOPIC));
    await cluster.advance(1000);
    expect(a.run).toBeDefined();
    expect(a.machine.disk.freeBytes).toBeGreaterThan(40_000);
  },
);
