// Retention and DeleteRecords, through absences, failovers and crashes.
import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import {
  alter,
  cleanUp,
  leaveFirstAlone,
  logOf,
  newProducer,
  recoverAll,
  SHORT_LAG,
  story,
  TOPIC,
  untilIsr,
  untilLeads,
  write,
} from './replication.fixture.ts';

const HOUR_MS = 3_600_000;
const AN_HOUR = { topic: { 'retention.ms': HOUR_MS } };

const startsOf = (cluster: Cluster, ...nodes: ClusterNode[]) =>
  nodes.map((node) => logOf(cluster, node).startOffset);

async function deleteBefore(cluster: Cluster, offset: number) {
  const answer = await cluster.run(
    cluster.client.deleteRecords(cluster.leader(TOPIC), TOPIC, offset, { timeoutMs: 300 }),
  );
  return answer.error === 'NONE' ? answer.lowWatermark : answer.error;
}

async function expire(cluster: Cluster, node: ClusterNode) {
  node.machine.jumpWallClock(2 * HOUR_MS);
  await cleanUp(cluster, node);
  node.machine.jumpWallClock(-2 * HOUR_MS);
}

story(
  "an idle partition's last segment expires by the timer, and offsets go on",
  { settings: { 'log.retention.check.interval.ms': 500 }, topic: { 'retention.ms': 1000 } },
  async (cluster, a, b, c) => {
    await write(cluster, ['one', 'two']);
    await cluster.advance(2000);
    expect([a, b, c].map((node) => node.values(TOPIC))).toEqual([[], [], []]);
    expect((await cluster.fetch(TOPIC)).error).toBe('OFFSET_OUT_OF_RANGE');
    expect(await cluster.produce(TOPIC, 'three')).toEqual({ error: 'NONE', offset: 2 });
  },
);

story(
  'retention spares what is not committed',
  { topic: { 'retention.bytes': 0 } },
  async (cluster, a, b) => {
    await write(cluster, 'committed');
    b.machine.pause();
    await write(cluster, 'waiting', 1);
    await cleanUp(cluster, a);
    expect(a.values(TOPIC)).toEqual(['committed', 'waiting']);
    await recoverAll(cluster);
    await cleanUp(cluster, a);
    expect(a.values(TOPIC)).toEqual([]);
  },
);

story("a follower goes by its own clock, and by its leader's start", AN_HOUR, async (cluster, a, b, c) => {
  await write(cluster, 'old');
  await cluster.settle();
  await expire(cluster, b);
  expect(startsOf(cluster, a, b, c)).toEqual([0, 1, 0]);
  await expire(cluster, a);
  await cluster.advance(100);
  expect(startsOf(cluster, a, b, c)).toEqual([1, 1, 1]);
});

story(
  'a follower that restarted at the start of the log recognises retries of batches that it never had',
  AN_HOUR,
  async (cluster, a, b, c) => {
    const send = await newProducer(cluster);
    await cluster.stop(b, { handOver: true });
    expect(await send([0, 1, 2])).toEqual([0, 1, 2]);
    await expire(cluster, a);
    await recoverAll(cluster);
    expect(cluster.logged(/^Starting orders-0 anew at offset 3/)).toHaveLength(1);

    b.powerCut();
    await recoverAll(cluster);
    await cluster.stop(a, { handOver: true });
    await untilLeads(cluster, b);
    expect(await send([1, 2, 4, 3])).toEqual([1, 2, 'OUT_OF_ORDER_SEQUENCE_NUMBER', 3]);
    expect(c.values(TOPIC)).toEqual(['value3']);
  },
);

story('a follower restarts at a start that lies inside a batch', {}, async (cluster, a, b) => {
  await write(cluster, 'zero');
  await cluster.stop(b, { handOver: true });
  await write(cluster, 'one');
  await cluster.produce(TOPIC, ['two', 'three', 'four']);
  expect(await deleteBefore(cluster, 3)).toBe(3);
  await recoverAll(cluster);
  await cluster.stop(a, { handOver: true });
  await untilLeads(cluster, b);
  expect((await cluster.fetch(TOPIC, { offset: 2 })).error).toBe('OFFSET_OUT_OF_RANGE');
  expect((await cluster.fetch(TOPIC, { offset: 3 })).values).toEqual(['three', 'four']);
});

story("a follower drops a tail that diverges below its leader's start", {}, async (cluster, a, b) => {
  await write(cluster, 'shared');
  cluster.isolate(a);
  await write(cluster, ['orphan1', 'orphan2', 'orphan3', 'orphan4'], 1);
  await cluster.leaderChange(TOPIC);
  await write(cluster, ['deleted1', 'deleted2']);
  expect(await deleteBefore(cluster, -1)).toBe(3);
  await write(cluster, 'kept');
  await recoverAll(cluster);
  expect([a.values(TOPIC), b.values(TOPIC)]).toEqual([['kept'], ['kept']]);
});

story(
  'a follower whose start is past the end of an unclean leader starts over',
  { replicas: [1, 2], topic: { 'unclean.leader.election.enable': true } },
  async (cluster, a, b) => {
    await write(cluster, 'shared');
    await cluster.stop(b, { handOver: true });
    await write(cluster, ['lost1', 'lost2']);
    expect(await deleteBefore(cluster, -1)).toBe(3);
    await cluster.stop(a);
    await cluster.start(b);
    await untilLeads(cluster, b);
    await write(cluster, 'new');
    await recoverAll(cluster);
    expect([a.values(TOPIC), startsOf(cluster, a)]).toEqual([['shared', 'new'], [0]]);
  },
);

story(
  'deleted records stay deleted when the power fails everywhere just after the answer',
  {},
  async (cluster, a, b, c) => {
    await write(cluster, ['one', 'two', 'three']);
    expect([await deleteBefore(cluster, 4), await deleteBefore(cluster, -2)]).toEqual([
      'OFFSET_OUT_OF_RANGE',
      'OFFSET_OUT_OF_RANGE',
    ]);
    expect(await deleteBefore(cluster, 2)).toBe(2);
    for (const node of [a, b, c]) node.powerCut();
    await recoverAll(cluster);
    expect(startsOf(cluster, a, b, c)).toEqual([2, 2, 2]);
    expect(await deleteBefore(cluster, 1)).toBe(2);
  },
);

story('DeleteRecords waits for a replica that is down but could be elected', {}, async (cluster, _a, b) => {
  await leaveFirstAlone(cluster, ['one', 'two']);
  expect(await deleteBefore(cluster, 1)).toBe('REQUEST_TIMED_OUT');
  await cluster.start(b);
  await cluster.settle();
  expect(await deleteBefore(cluster, 1)).toBe(1);
});

story(
  'a replica that missed a deletion joins the ISR only once it has made it',
  { settings: SHORT_LAG },
  async (cluster, a, b, c) => {
    await write(cluster, ['one', 'two']);
    await cluster.stop(c, { handOver: true });
    expect(await deleteBefore(cluster, 1)).toBe(1);
    await cluster.stop(a, { handOver: true });
    await cluster.start(a);
    await untilIsr(cluster, a, b);
    for (let count = 0; count < 100; count++) c.machine.disk.failNext('write', { pathSuffix: 'bounds.tmp' });
    await cluster.start(c);
    await cluster.advance(1500);
    expect([cluster.isr(TOPIC), startsOf(cluster, c)]).toEqual([[1, 2], [0]]);
    cluster.heal();
    await untilIsr(cluster, a, b, c);
    expect(startsOf(cluster, c)).toEqual([1]);
  },
);

story(
  'a full disk with no reserve frees itself by retention',
  { ...AN_HOUR, replicas: [1], settings: { 'log.disk.reserve.bytes': 0 } },
  async (cluster, a) => {
    await write(cluster, 'x'.repeat(5000));
    a.machine.disk.limitSpace(0);
    expect((await cluster.produce(TOPIC, 'refused')).error).toBe('KAFKA_STORAGE_ERROR');
    await expire(cluster, a);
    await cluster.advance(1000);
    expect(await cluster.produce(TOPIC, 'taken')).toEqual({ error: 'NONE', offset: 1 });
  },
);

story('open logs and their leaders follow changed settings', {}, async (cluster, a, b) => {
  const large = 'x'.repeat(1500);
  await write(cluster, large);
  await alter(cluster, { 'internal.segment.bytes': 2048, 'retention.bytes': 1 });
  await write(cluster, large);
  await cluster.settle();
  await cleanUp(cluster, b);
  expect(startsOf(cluster, a, b)).toEqual([0, 1]);
  await alter(cluster, { 'max.message.bytes': 1000 });
  expect((await cluster.produce(TOPIC, large)).error).toBe('MESSAGE_TOO_LARGE');
});
