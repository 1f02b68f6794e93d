// Where logs are cut after an election, and what a deposed leader can no longer do.
import { errorName, ListOffsets, OffsetForLeaderEpoch, OffsetQuery } from '@lograft/protocol';
import { expect } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import {
  always,
  elect,
  expectAllToHold,
  handLeadToSecond,
  highWatermarkOf,
  story,
  TOPIC,
  untilIsr,
  untilLeads,
  write,
} from './replication.fixture.ts';

const PAIR = { replicas: [1, 2], topic: { 'min.insync.replicas': 2 } };

async function endOfEpoch(cluster: Cluster, node: ClusterNode, leaderEpoch: number, currentLeaderEpoch = -1) {
  const topics = [{ topic: TOPIC, partitions: [{ partition: 0, leaderEpoch, currentLeaderEpoch }] }];
  const response = await cluster.run(cluster.client.ask(node, OffsetForLeaderEpoch, 4, { topics }));
  const { errorCode, endOffset } = response!.topics[0]!.partitions[0]!;
  return errorCode === 0 ? endOffset : errorName(errorCode);
}

story(
  'a follower that restarts before it hears of a commit keeps the record',
  PAIR,
  async (cluster, a, b) => {
    await write(cluster, 'acknowledged');
    cluster.separate(a, b);
    await cluster.restart(b);
    expect(highWatermarkOf(cluster, b)).toBe(0);
    a.wipe();
    await untilLeads(cluster, b);
    await expectAllToHold(cluster, ['acknowledged']);
  },
);

story(
  'leaders that alternate, each writing what the other lacks, end with one log',
  PAIR,
  async (cluster, a, b) => {
    await write(cluster, 'shared');
    cluster.separate(a, b);
    for (const [leader, other, ...values] of [
      [a, b, 'a1'],
      [b, a, 'b1', 'b2'],
      [a, b, 'a2'],
    ] as const) {
      await write(cluster, values, 1);
      await cluster.restart(leader, { handOver: true });
      await untilLeads(cluster, other);
    }
    await write(cluster, 'b3', 1);
    expect(a.values(TOPIC)).toEqual(['shared', 'a1', 'a2']);
    await expectAllToHold(cluster, ['shared', 'b1', 'b2', 'b3']);
  },
);

story('elections with no write between them still leave a place to cut', {}, async (cluster, a, b, c) => {
  await write(cluster, 'shared');
  for (const follower of [b, c]) cluster.separate(a, follower);
  await write(cluster, 'orphan', 1);
  a.kill();
  await untilLeads(cluster, b);
  b.kill();
  await untilLeads(cluster, c);
  await write(cluster, 'later', 1);

  const ends = [];
  for (const epoch of [0, 1, 2, 3]) ends.push(await endOfEpoch(cluster, c, epoch));
  expect(ends).toEqual([1, 1, 2, -1]);
  await expectAllToHold(cluster, ['shared', 'later']);
});

story('a follower that has been idle still notices that it diverges', {}, async (cluster, a, b, c) => {
  await write(cluster, 'shared');
  cluster.separate(a, b);
  await write(cluster, 'orphan', 1);
  await cluster.advance(3000);
  expect(c.values(TOPIC)).toEqual(['shared', 'orphan']);
  a.kill();
  await untilLeads(cluster, b);
  await write(cluster, 'successor');
  await expectAllToHold(cluster, ['shared', 'successor']);
});

story('a longer log that diverges counts for nothing until it is cut', PAIR, async (cluster, a, b) => {
  await write(cluster, 'shared');
  await handLeadToSecond(cluster);
  cluster.separate(a, b);
  await write(cluster, ['orphan1', 'orphan2', 'orphan3'], 1);
  await elect(cluster, 'PREFERRED', a);
  await write(cluster, 'successor', 1);
  b.machine.disk.stall('truncate');
  cluster.world.network.heal();
  await cluster.until(() => cluster.logged(/Dropping offsets 1 to 3 of orders-0/).length > 0);
  await cluster.advance(1000);
  expect([cluster.isr(TOPIC), highWatermarkOf(cluster, a)]).toEqual([[1, 2], 1]);
  await expectAllToHold(cluster, ['shared', 'successor']);
});

story(
  "a deposed leader cuts its log before it adopts its successor's high watermark",
  {},
  async (cluster, a, b) => {
    await write(cluster, 'shared');
    cluster.isolate(a);
    await write(cluster, 'orphan', 1);
    await untilLeads(cluster, b);
    await write(cluster, ['second', 'third']);
    always(
      cluster,
      'the orphan is not committed',
      () => highWatermarkOf(cluster, a)! <= 1 || !a.values(TOPIC).includes('orphan'),
    );
    await expectAllToHold(cluster, ['shared', 'second', 'third']);
  },
);

story('an answer that was in flight across an election is dropped', {}, async (cluster, a, b, c) => {
  await handLeadToSecond(cluster);
  // The other topic keeps the connection open that the answer is on.
  await cluster.topic('other', { replicas: [2, 3] });
  cluster.separate(a, b);
  cluster.world.network.cut(b.machine.name, c.machine.name);
  await write(cluster, 'orphan', 1);
  await elect(cluster, 'PREFERRED', c);
  cluster.heal();
  cluster.world.network.cut(b.machine.name, c.machine.name);
  await cluster.until(() => b.values(TOPIC).length === 0);
  // The same broker leads again, so only the epoch shows that the answer is stale.
  await cluster.stop(a, { handOver: true });
  await untilIsr(cluster, b, c);
  always(cluster, 'the follower lacks the orphan', () => c.values(TOPIC).length === 0);
  await expectAllToHold(cluster, []);
});

story(
  'a waiting produce fails with its leader, and is not completed by other records',
  {},
  async (cluster, a, b, c) => {
    await handLeadToSecond(cluster);
    for (const follower of [a, c]) cluster.separate(b, follower);
    const waiting = cluster.client.produce(b, TOPIC, ['orphan'], { timeoutMs: 60_000 });
    await cluster.until(() => b.values(TOPIC).length === 1);
    await elect(cluster, 'PREFERRED', a);
    await write(cluster, ['first', 'second'], 1);
    await expectAllToHold(cluster, ['first', 'second']);
    expect(await cluster.run(waiting)).toEqual({ error: 'NOT_LEADER_OR_FOLLOWER', offset: -1 });
  },
);

story('a leader that was frozen through an election can commit nothing', {}, async (cluster, a, b) => {
  a.machine.pause();
  await untilLeads(cluster, b);
  await write(cluster, 'successor');
  cluster.separate(a, cluster.controller!);
  a.machine.resume();
  expect((await cluster.produce(TOPIC, 'stale', { to: a, timeoutMs: 1000 })).error).toBe('REQUEST_TIMED_OUT');
  expect((await cluster.fetch(TOPIC, { from: a })).values).toEqual([]);
  expect((await cluster.fetch(TOPIC, { from: a, currentLeaderEpoch: 1 })).error).toBe('UNKNOWN_LEADER_EPOCH');
  await expectAllToHold(cluster, ['successor']);
});

story('requests that name an older or a newer leader epoch are refused', {}, async (cluster, _a, b) => {
  await handLeadToSecond(cluster);
  for (const [currentLeaderEpoch, error] of [
    'FENCED_LEADER_EPOCH',
    'NONE',
    'UNKNOWN_LEADER_EPOCH',
  ].entries()) {
    expect([
      (await cluster.fetch(TOPIC, { currentLeaderEpoch })).error,
      (await cluster.run(cluster.client.latestOffset(b, TOPIC, { currentLeaderEpoch }))).error,
      (await endOfEpoch(cluster, b, 0, currentLeaderEpoch)) || 'NONE',
    ]).toEqual([error, error, error]);
  }
});

story(
  "a new leader's low high watermark is neither the latest offset nor a limit",
  {},
  async (cluster, a, b, c) => {
    cluster.separate(b, c);
    await write(cluster, 'acknowledged');
    a.kill();
    await untilIsr(cluster, b, c);
    const latest = async (version: number) => {
      const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp: OffsetQuery.LATEST }] }];
      const response = await cluster.run(
        cluster.client.ask(b, ListOffsets, version, { replicaId: -1, topics }),
      );
      const { errorCode, offset } = response!.topics[0]!.partitions[0]!;
      return [errorName(errorCode), offset];
    };
    expect(await latest(5)).toEqual(['OFFSET_NOT_AVAILABLE', -1]);
    expect(await latest(4)).toEqual(['LEADER_NOT_AVAILABLE', -1]);
    expect(await cluster.fetch(TOPIC, { offset: 1 })).toMatchObject({
      error: 'NONE',
      highWatermark: 0,
      values: [],
    });
    expect((await cluster.fetch(TOPIC, { offset: 2 })).error).toBe('OFFSET_OUT_OF_RANGE');

    await expectAllToHold(cluster, ['acknowledged']);
    expect(await latest(5)).toEqual(['NONE', 1]);
  },
);

story(
  "a broker that was down keeps a deleted topic's records out of its namesake",
  {},
  async (cluster, a, b, c) => {
    await cluster.topic('gone');
    await write(cluster, ['old1', 'old2']);
    await cluster.stop(c, { handOver: true });
    for (const name of [TOPIC, 'gone']) await cluster.run(cluster.admin.deleteTopic(name));
    await cluster.topic(TOPIC, { replicas: [3, 1, 2] });
    // The same offsets in the same epoch: nothing but the topic's id tells the two logs apart.
    await write(cluster, ['new1', 'new2']);
    await expectAllToHold(cluster, ['new1', 'new2']);
    expect([a, b, c].filter(({ machine }) => machine.disk.exists('/data/gone-0'))).toEqual([]);
  },
);
