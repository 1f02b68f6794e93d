// Throttles, judged by the simulated clock.
import { expect } from 'vitest';
import type { Cluster } from '../cluster.ts';
import { begin, throttle, WITH_SPARE } from './reassignment.fixture.ts';
import { story, TOPIC, write } from './replication.fixture.ts';

const RATE = 10_000;
const LEADERS = 'leader.replication.throttled.replicas';
const FOLLOWERS = 'follower.replication.throttled.replicas';

/** Twenty batches, of two seconds' worth in all. */
async function fill(cluster: Cluster, topic = TOPIC) {
  for (let count = 0; count < 20; count++) await cluster.produce(topic, 'x'.repeat(RATE / 10 - 70));
}

/** Runs moves to their end. */
async function secondsToMove(cluster: Cluster, targets: Record<string, number[]>) {
  const startMs = cluster.world.nowMs;
  for (const [topic, replicas] of Object.entries(targets)) await begin(cluster, replicas, topic);
  await cluster.until(() =>
    Object.keys(targets).every((topic) => cluster.state(topic).reassignment === null),
  );
  return (cluster.world.nowMs - startMs) / 1000;
}

/** A burst and a batch may go early, and each try waits its turn. */
function expectAbout(seconds: number, expected: number) {
  expect(seconds).toBeGreaterThan(expected - 1);
  expect(seconds).toBeLessThan(expected + 0.5);
}

story(
  "a leader's rate is shared by all its new followers",
  { brokers: 4, replicas: [1], topic: { [LEADERS]: '0:1' } },
  async (cluster) => {
    await fill(cluster);
    await throttle(cluster, 'leader', RATE);
    expectAbout(await secondsToMove(cluster, { [TOPIC]: [2, 3, 4] }), 6);
  },
);

story(
  "a follower's rate is shared by all its leaders",
  { replicas: [1], topic: { [FOLLOWERS]: '0:3' } },
  async (cluster) => {
    await cluster.topic('other', { replicas: [2], settings: { [FOLLOWERS]: '*' } });
    await fill(cluster);
    await fill(cluster, 'other');
    await throttle(cluster, 'follower', RATE);
    expectAbout(await secondsToMove(cluster, { [TOPIC]: [3], other: [3] }), 4);
  },
);

story(
  'a rate does not hold up a replica that is not listed',
  { ...WITH_SPARE, topic: { [LEADERS]: '0:2,1:1', [FOLLOWERS]: '0:3,1:4' } },
  async (cluster) => {
    await fill(cluster);
    await throttle(cluster, 'leader', 0);
    await throttle(cluster, 'follower', 0);
    expect(await secondsToMove(cluster, { [TOPIC]: [1, 2, 4] })).toBeLessThan(1);
  },
);

for (const side of ['leader', 'follower'] as const) {
  const setting = { ...WITH_SPARE, topic: { [LEADERS]: '*', [FOLLOWERS]: '*' } };
  story(
    `a ${side}'s rate of nothing stops only the move, until it is lifted`,
    setting,
    async (cluster, a) => {
      await throttle(cluster, side, 0);
      await write(cluster, ['one', 'two']);
      await begin(cluster, [1, 2, 4]);
      await cluster.advance(5000);
      await write(cluster, 'three');
      expect(cluster.node(4).values(TOPIC)).toEqual([]);
      expect(await cluster.run(cluster.client.deleteRecords(a, TOPIC, 1))).toEqual({
        error: 'NONE',
        lowWatermark: 1,
      });
      expect(cluster.state(TOPIC).reassignment).not.toBeNull();
      await throttle(cluster, side, null);
      await cluster.settle();
      expect(cluster.node(4).values(TOPIC)).toEqual(['two', 'three']);
    },
  );
}

story(
  'a throttled move ends while the partition is written at half the rate',
  { ...WITH_SPARE, topic: { [LEADERS]: '*' } },
  async (cluster) => {
    await fill(cluster);
    await throttle(cluster, 'leader', RATE);
    await begin(cluster, [1, 2, 4]);
    let rounds = 0;
    for (; cluster.state(TOPIC).reassignment !== null && rounds < 100; rounds++) {
      await cluster.produce(TOPIC, 'x'.repeat(RATE / 20 - 70));
      await cluster.advance(100);
    }
    expect(rounds).toBeGreaterThan(20);
    expect(rounds).toBeLessThan(50);
  },
);
