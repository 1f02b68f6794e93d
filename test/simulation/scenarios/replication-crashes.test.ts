// Who may lead once replicas have lost what they had not synced.
import { NO_LEADER } from '@lograft/metadata';
import { expect } from 'vitest';
import type { Cluster } from '../cluster.ts';
import {
  elect,
  expectAllToHold,
  FIRST_SEGMENT,
  leaveFirstAlone,
  recoverAll,
  story,
  TOPIC,
  untilLeads,
  write,
} from './replication.fixture.ts';

const FLUSHED = { 'flush.messages': 1 };

async function expectOffline(cluster: Cluster) {
  await cluster.advance(5000);
  expect(cluster.state(TOPIC).leader).toBe(NO_LEADER);
}

story(
  'the last replica standing loses power, and does not get to erase the others',
  {},
  async (cluster, a, b, c) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    a.powerCut();
    await cluster.start(a, c);
    expect(a.values(TOPIC)).toEqual([]);
    await expectOffline(cluster);
    await cluster.start(b);
    await untilLeads(cluster, b);
    await expectAllToHold(cluster, ['shared', 'last']);
    expect(cluster.state(TOPIC)).toMatchObject({ eligible: [], lastKnownEligible: [] });
    expect(cluster.logged(/are lost|Losing/)).toEqual([]);
  },
);

story(
  'the last replica standing leads again after a clean stop, but not after a crash just after it',
  {},
  async (cluster, a) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    await cluster.restart(a);
    await untilLeads(cluster, a);
    a.powerCut();
    await cluster.start(a);
    await expectOffline(cluster);
  },
);

story('a crash during shutdown does not pass for a clean stop', {}, async (cluster, a) => {
  await leaveFirstAlone(cluster, ['shared', 'last']);
  a.machine.disk.failNext('sync', { pathSuffix: FIRST_SEGMENT });
  const failure = a.machine.expectFailure();
  a.beginStop();
  await cluster.run(failure);
  a.powerCut();
  await cluster.start(a);
  await expectOffline(cluster);
  await expectAllToHold(cluster, ['shared', 'last']);
});

story(
  'a leader that is power-cycled inside its session loses its seat',
  { settings: { 'broker.session.timeout.ms': 60_000 } },
  async (cluster, a, b) => {
    await write(cluster, 'acknowledged');
    a.powerCut();
    await cluster.start(a);
    expect([cluster.logged(/Fencing/), cluster.leader(TOPIC).id]).toEqual([[], b.id]);
    await expectAllToHold(cluster, ['acknowledged']);
  },
);

for (const intactId of [1, 2, 3]) {
  story(
    `after everything has crashed the one intact log leads, if it is broker ${intactId}'s`,
    {},
    async (cluster) => {
      await write(cluster, ['first', 'second']);
      for (const node of cluster.nodes) {
        if (node.id === intactId) node.kill();
        else node.powerCut();
      }
      await cluster.start(cluster.node(101), cluster.node(intactId));
      await expectAllToHold(cluster, ['first', 'second']);
      expect(cluster.leader(TOPIC).id).toBe(intactId);
      expect(cluster.logged(/^Leading orders-0/)).toEqual([
        expect.stringMatching(/crashed.* from offset 0 on/),
      ]);
    },
  );
}

story(
  'after everything has crashed, nobody leads until each that was in sync has reported',
  {},
  async (cluster, a, b, c) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    await cluster.start(b);
    await cluster.settle();
    b.kill();
    a.powerCut();
    b.start();
    await cluster.until(() => cluster.state(TOPIC).lastKnownEligible.includes(b.id));
    b.machine.pause();
    await cluster.start(a, c);
    await expectOffline(cluster);
    expect(cluster.state(TOPIC)).toMatchObject({ eligible: [], lastKnownEligible: [2, 1] });
    await expectAllToHold(cluster, ['shared', 'last']);
  },
);

story(
  'with unclean election off, a partition waits for a complete replica and comes back whole',
  {},
  async (cluster, a, _b, c) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    await cluster.stop(a);
    await cluster.start(c);
    await expectOffline(cluster);
    expect((await cluster.produce(TOPIC, 'refused', { to: c })).error).toBe('NOT_LEADER_OR_FOLLOWER');
    await expectAllToHold(cluster, ['shared', 'last']);
  },
);

for (const isAutomatic of [true, false]) {
  const manner = isAutomatic ? "the topic's setting" : "an operator's request";
  const topic = { 'unclean.leader.election.enable': isAutomatic };
  story(
    `by ${manner} an out-of-sync replica leads, the logs converge, and the loss is logged`,
    { topic },
    async (cluster, a, _b, c) => {
      await leaveFirstAlone(cluster, ['shared', 'doomed']);
      await cluster.stop(a);
      await cluster.start(c);
      if (!isAutomatic) expect(await elect(cluster, 'UNCLEAN', c)).toBe('NONE');
      await untilLeads(cluster, c);
      expect(cluster.state(TOPIC)).toMatchObject({ isr: [3], eligible: [] });
      expect(cluster.logged(/^Leading orders-0/)).toEqual([
        expect.stringMatching(/unclean.* from offset 0 on/),
      ]);
      await write(cluster, 'successor', 1);
      await expectAllToHold(cluster, ['shared', 'successor']);
      expect(cluster.logged(/Losing committed records: dropping offsets 1 to 1 of orders-0/)).toHaveLength(2);
    },
  );
}

story(
  'lowering the minimum ends the eligibility of a replica that commits then pass by',
  {},
  async (cluster, a, b) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    const controller = cluster.controller!;
    Object.assign(controller.config, { minInsyncReplicas: 1 });
    await cluster.restart(controller);
    await cluster.until(() => a.image!.defaultMinInsyncReplicas === '1');
    await write(cluster, 'alone');
    await cluster.stop(a);
    await cluster.start(b);
    await expectOffline(cluster);
    await expectAllToHold(cluster, ['shared', 'last', 'alone']);
  },
);

story(
  'with flush.messages=1, all that was acknowledged survives a power cut everywhere',
  { controllers: 0, topic: FLUSHED },
  async (cluster, a) => {
    const acknowledged: string[] = [];
    const values = Array.from({ length: 40 }, (_, index) => `value${index}`);
    for (const value of values) {
      void cluster.client
        .produce(a, TOPIC, [value])
        .then(({ error }) => error === 'NONE' && acknowledged.push(value));
      await cluster.advance(2);
    }
    for (const node of cluster.nodes) node.powerCut();
    await cluster.advance(100);
    expect(acknowledged.length).toBeGreaterThan(0);
    expect(acknowledged.length).toBeLessThan(values.length);
    for (const node of cluster.nodes)
      expect(node.values(TOPIC).slice(0, acknowledged.length)).toEqual(acknowledged);

    await recoverAll(cluster);
    expect((await cluster.fetch(TOPIC)).values.slice(0, acknowledged.length)).toEqual(acknowledged);
  },
);

story(
  'with flush.messages=1, no copy counts before its sync, even for acks=1',
  { topic: FLUSHED },
  async (cluster, a, b) => {
    b.machine.disk.stall('sync');
    expect((await cluster.produce(TOPIC, 'first', { timeoutMs: 500 })).error).toBe('REQUEST_TIMED_OUT');
    cluster.heal();
    a.machine.disk.stall('sync');
    expect((await cluster.produce(TOPIC, 'second', { acks: 1, timeoutMs: 500 })).error).toBe(
      'REQUEST_TIMED_OUT',
    );
    expect((await cluster.fetch(TOPIC)).values).toEqual(['first']);
    await expectAllToHold(cluster, ['first', 'second']);
  },
);

story(
  'with flush.messages=1, batches that arrive together share their syncs',
  { topic: FLUSHED },
  async (cluster, a) => {
    await write(cluster, 'first');
    const syncMs = 100;
    for (const { machine } of cluster.brokers) machine.disk.syncLatency = { minMs: syncMs, maxMs: syncMs };
    const sent = Array.from({ length: 100 }, () =>
      cluster.client.produce(a, TOPIC, ['x'], { timeoutMs: 4 * syncMs }),
    );
    expect(new Set((await cluster.run(Promise.all(sent))).map(({ error }) => error))).toEqual(
      new Set(['NONE']),
    );
  },
);

story(
  'a sync that fails is never acknowledged: its node stops, and returns as one that crashed',
  { topic: FLUSHED },
  async (cluster, a, b) => {
    await leaveFirstAlone(cluster, ['shared', 'last']);
    a.machine.disk.failNext('sync', { pathSuffix: FIRST_SEGMENT });
    const failure = a.machine.expectFailure();
    expect((await cluster.produce(TOPIC, 'unknown', { acks: 1 })).error).toBe('NETWORK_EXCEPTION');
    expect(await cluster.run(failure)).toMatchObject({ code: 'EIO' });
    a.powerCut();
    await cluster.start(a);
    expect(cluster.state(TOPIC)).toMatchObject({ leader: NO_LEADER, eligible: [b.id] });
    await expectAllToHold(cluster, ['shared', 'last']);
  },
);

story(
  'a disk that fills at any byte of a batch refuses it, and spoils none after it',
  // With a reserve, the write that is meant to be cut short would not be tried.
  { settings: { 'log.disk.reserve.bytes': 0 } },
  async (cluster, a) => {
    const kept = ['kept'];
    await write(cluster, 'kept');
    for (let freeBytes = 0; freeBytes < a.batches(TOPIC)[0]!.bytes.length; freeBytes++) {
      a.machine.disk.limitSpace(freeBytes);
      expect(await cluster.produce(TOPIC, 'torn')).toEqual({ error: 'KAFKA_STORAGE_ERROR', offset: -1 });
      cluster.heal();
      expect(await cluster.produce(TOPIC, 'kept')).toEqual({ error: 'NONE', offset: kept.length });
      kept.push('kept');
    }
    a.kill();
    await expectAllToHold(cluster, kept);
  },
);
