// Who is in sync, and what may be committed.
import { Fetch } from '@lograft/protocol';
import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { RawClient } from '../raw-client.ts';
import {
  always,
  expectAllToHold,
  FIRST_SEGMENT,
  highWatermarkOf,
  NO_TAIL_CACHE,
  SHORT_LAG,
  story,
  TOPIC,
  untilIsr,
  untilLeads,
  write,
} from './replication.fixture.ts';

/** A leader may then be cut off from the controller for a while, and stay the leader. */
const LONG_SESSION = { ...SHORT_LAG, 'broker.session.timeout.ms': 60_000 };

async function dropThird(cluster: Cluster, a: ClusterNode, b: ClusterNode, c: ClusterNode) {
  cluster.separate(a, c);
  await write(cluster, 'missed');
  await untilIsr(cluster, a, b);
  // Until the controller's reply has come too, the leader sends no other proposal.
  await cluster.advance(100);
}

const proposalOf = (cluster: Cluster, node: ClusterNode) =>
  node.replica(cluster.state(TOPIC))?.leader?.proposal;

story(
  'a lagging follower falls out of sync, holds nothing up, and returns',
  { settings: SHORT_LAG },
  async (cluster, a, b, c) => {
    await dropThird(cluster, a, b, c);
    expect((await cluster.produce(TOPIC, 'prompt', { timeoutMs: 100 })).error).toBe('NONE');
    expect([cluster.image!.isLive(c.id), c.values(TOPIC)]).toEqual([true, []]);
    await expectAllToHold(cluster, ['missed', 'prompt']);
    expect(cluster.state(TOPIC)).toMatchObject({ leaderEpoch: 0, partitionEpoch: 2 });
  },
);

story(
  'neither a burst nor a long silence shrinks the ISR',
  { settings: { ...SHORT_LAG, 'replica.fetch.max.bytes': 300 } },
  async (cluster, a, b) => {
    for (let burst = 0; burst < 15; burst++) {
      await cluster.run(
        Promise.all(Array.from({ length: 30 }, () => cluster.client.produce(a, TOPIC, ['x'], { acks: 1 }))),
      );
      expect(b.batches(TOPIC).length).toBeLessThan(a.batches(TOPIC).length);
      await cluster.advance(100);
    }
    await cluster.advance(5000);
    await write(cluster, 'after');
    expect(cluster.state(TOPIC).partitionEpoch).toBe(0);
  },
);

story(
  'a leader waits for a joiner whose admission it has not heard of, however long',
  { settings: LONG_SESSION },
  async (cluster, a, b, c) => {
    await dropThird(cluster, a, b, c);
    cluster.heal();
    cluster.world.network.cut(cluster.controller!.machine.name, a.machine.name);
    await cluster.until(() => cluster.isr(TOPIC).includes(c.id));
    cluster.separate(a, c);

    // Long enough for the proposal to time out, and for its retry to fail.
    expect((await cluster.produce(TOPIC, 'unknown', { timeoutMs: 25_000 })).error).toBe('REQUEST_TIMED_OUT');
    expect([a.replica(cluster.state(TOPIC))!.state.isr, b.values(TOPIC)]).toEqual([
      [1, 2],
      ['missed', 'unknown'],
    ]);
    await expectAllToHold(cluster, ['missed', 'unknown']);
  },
);

story(
  'a leader waits for a laggard until the controller has agreed to drop it',
  { settings: LONG_SESSION },
  async (cluster, a, _b, c) => {
    cluster.separate(a, c);
    cluster.separate(a, cluster.controller!);
    expect((await cluster.produce(TOPIC, 'unknown', { timeoutMs: 3000 })).error).toBe('REQUEST_TIMED_OUT');
    expect([proposalOf(cluster, a)?.isr, highWatermarkOf(cluster, a)]).toEqual([[1, 2], 0]);
  },
);

story(
  'a late proposal does not admit a follower that has been wiped since',
  { settings: LONG_SESSION },
  async (cluster, a, b, c) => {
    await dropThird(cluster, a, b, c);
    cluster.heal();
    cluster.separate(a, cluster.controller!);
    await cluster.until(() => proposalOf(cluster, a) !== undefined);
    c.wipe();
    cluster.separate(a, c);
    await cluster.start(c);
    const { partitionEpoch } = cluster.state(TOPIC);

    cluster.heal();
    cluster.separate(a, c);
    await cluster.until(() => cluster.state(TOPIC).partitionEpoch > partitionEpoch);
    expect([cluster.isr(TOPIC), c.values(TOPIC)]).toEqual([[1, 2], []]);
    await expectAllToHold(cluster, ['missed']);
  },
);

story(
  "a deposed leader's late proposal does not overwrite the ISR",
  { settings: SHORT_LAG },
  async (cluster, a, b, c) => {
    await dropThird(cluster, a, b, c);
    await expectAllToHold(cluster, ['missed']);
    cluster.isolate(a);
    await write(cluster, 'orphan', 1);
    await untilLeads(cluster, b);
    expect(proposalOf(cluster, a)?.isr).toEqual([1]);
    always(cluster, 'the successors are in sync', () => cluster.isr(TOPIC).join().endsWith('2,3'));
    await expectAllToHold(cluster, ['missed']);
  },
);

story(
  'a proposal that went to a frozen controller is decided by the next',
  { controllers: 3, settings: SHORT_LAG },
  async (cluster, a, b, c) => {
    await dropThird(cluster, a, b, c);
    const frozen = cluster.controller!;
    cluster.heal();
    frozen.machine.pause();
    await cluster.until(() => proposalOf(cluster, a) !== undefined);
    await untilIsr(cluster, a, b, c);
    await expectAllToHold(cluster, ['missed']);
    expect(cluster.controller).not.toBe(frozen);
  },
);

story("a follower does not join at a new leader's stale high watermark", {}, async (cluster, a, b, c) => {
  await write(cluster, 'acknowledged');
  c.powerCut();
  a.kill();
  await untilLeads(cluster, b);
  for (let count = 0; count < 3; count++) c.machine.disk.failNext('write', { pathSuffix: FIRST_SEGMENT });
  await cluster.start(c);
  expect([highWatermarkOf(cluster, b), c.values(TOPIC)]).toEqual([0, []]);
  always(
    cluster,
    'the ISR holds the record',
    () => !cluster.isr(TOPIC).includes(c.id) || c.values(TOPIC).length > 0,
  );
  await cluster.settle();
});

story('a fenced broker that keeps up stays out of the ISR', {}, async (cluster, a, b, c) => {
  cluster.separate(c, cluster.controller!);
  await untilIsr(cluster, a, b);
  const fenced = cluster.state(TOPIC);
  await write(cluster, 'copied');
  await cluster.advance(2000);
  expect([c.values(TOPIC), cluster.state(TOPIC)]).toEqual([['copied'], fenced]);
  await expectAllToHold(cluster, ['copied']);
});

story(
  'under the minimum, acks=all is refused unwritten and acks=1 stays unseen',
  {},
  async (cluster, a, b, c) => {
    await write(cluster, 'shared');
    for (const follower of [b, c]) follower.kill();
    await untilIsr(cluster, a);
    expect(await cluster.produce(TOPIC, 'refused')).toEqual({ error: 'NOT_ENOUGH_REPLICAS', offset: -1 });
    await write(cluster, 'lone', 1);
    expect(await cluster.fetch(TOPIC, { maxWaitMs: 1000 })).toMatchObject({
      highWatermark: 1,
      values: ['shared'],
    });
    await expectAllToHold(cluster, ['shared', 'lone']);
  },
);

story(
  'an ISR that shrinks to its leader during a produce does not acknowledge it',
  { settings: SHORT_LAG },
  async (cluster, a, b, c) => {
    for (const follower of [b, c]) cluster.separate(a, follower);
    expect(await cluster.produce(TOPIC, 'unknown', { timeoutMs: 3000 })).toEqual({
      error: 'REQUEST_TIMED_OUT',
      offset: -1,
    });
    expect([cluster.isr(TOPIC), highWatermarkOf(cluster, a)]).toEqual([[1], 0]);
  },
);

story(
  'a minimum above the number of replicas asks for all of them',
  { replicas: [1], topic: { 'min.insync.replicas': 2 } },
  async (cluster) => {
    await write(cluster, 'alone');
    await expectAllToHold(cluster, ['alone']);
  },
);

story(
  'a slow read does not return what was appended meanwhile',
  { settings: NO_TAIL_CACHE },
  async (cluster, a, b) => {
    await write(cluster, 'committed');
    cluster.separate(a, b);
    a.machine.disk.stall('read');
    const reader = new RawClient(cluster.world.machine('reader').start());
    const reading = reader.fetch(a, TOPIC);
    await cluster.advance(50);
    await write(cluster, 'uncommitted', 1);
    a.machine.disk.heal();
    expect((await cluster.run(reading)).values).toEqual(['committed']);
  },
);

story(
  'a consumer that is far behind does not wait for a minimum that whole batches cannot meet',
  {},
  async (cluster, a) => {
    await write(cluster, ['first', 'second', 'third']);
    const limitBytes = a.batches(TOPIC)[0]!.bytes.length + 10;
    const fetch = (fetchOffset: number) => {
      const topics = [
        { topic: TOPIC, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: limitBytes }] },
      ];
      return cluster.run(
        cluster.client.ask(a, Fetch, 12, { maxWaitMs: 60_000, minBytes: limitBytes, topics }, 1000),
      );
    };
    expect((await fetch(0))?.responses[0]?.partitions[0]?.records).toEqual(a.batches(TOPIC)[0]!.bytes);
    expect(await fetch(2)).toBeUndefined();
  },
);

story(
  'a follower is served again after a read that failed, with no append to prompt it',
  { settings: NO_TAIL_CACHE },
  async (cluster, a, b, c) => {
    for (const follower of [b, c]) follower.kill();
    await untilIsr(cluster, a);
    await write(cluster, 'lone', 1);
    a.machine.disk.failNext('read', { pathSuffix: FIRST_SEGMENT });
    await cluster.start(b);
    await untilIsr(cluster, a, b);
    expect(cluster.logged(/The log of orders-0 failed: EIO/)).toHaveLength(1);
  },
);

story("one partition's failing appends hold up no other", {}, async (cluster, _a, b) => {
  await cluster.topic('healthy', { replicas: [1, 2, 3] });
  for (let count = 0; count < 100; count++) b.machine.disk.failNext('write', { pathSuffix: FIRST_SEGMENT });
  await write(cluster, 'stuck', 1);
  await cluster.advance(3000);
  expect(b.values(TOPIC)).toEqual([]);
  for (const value of ['x', 'y', 'z'])
    expect((await cluster.produce('healthy', value, { timeoutMs: 50 })).error).toBe('NONE');
  await expectAllToHold(cluster, ['stuck']);
});
