import { World } from '@lograft/faults';
import { type Call, ProtocolError } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { FetchSessions } from './fetch-sessions.ts';
import type { Leader } from './leader.ts';

/** Sessions on a leader of epoch 1 whose log holds offsets 0 to 9, all of epoch 0. */
function rig() {
  const world = new World(1);
  const progress: number[] = [];
  const leader = {
    leaderEpoch: 1,
    startOffset: 0,
    endOffset: 10,
    highWatermark: { offset: 10 },
    feeds: new Set(),
    awaits: () => true,
    endOfEpoch: () => ({ epoch: 0, endOffset: 10 }),
    onFollowerFetch: (_id: number, _epoch: number, log: { endOffset: number }) =>
      progress.push(log.endOffset),
    readUncommitted: () => Promise.resolve({ ok: true, batches: { chunks: [], sizeBytes: 0, release() {} } }),
  };
  const { clock } = world.machine('a').start();
  const context = { clock, maxPartitions: 1, leaderOf: () => leader as unknown as Leader };
  const sessions = new FetchSessions(context, (brokerId) => brokerId === 2);
  const call: Call = {
    version: 0,
    caller: { listenerName: 'PEERS', principal: 'User:test', onClose: () => () => {} },
    letNextStart() {},
    afterReply() {},
  };

  async function fetch(
    fetchOffset: number,
    { leaderEpoch = 1, index = 0, ...sender }: Record<string, number> = {},
  ) {
    const positions = [
      {
        topicId: 'topic',
        index,
        leaderEpoch,
        fetchOffset,
        lastFetchedEpoch: 0,
        startOffset: 0,
        cleanedOffset: 0,
      },
    ];
    const limits = { maxWaitMs: 100, maxBytes: 1000, partitionMaxBytes: 1000 };
    const request = {
      brokerId: 2,
      brokerEpoch: 5,
      sessionId: 5,
      ...sender,
      ...limits,
      positions,
      forgotten: [],
    };
    return world.run(Promise.resolve(sessions.service.handle(request, call)));
  }
  return { leader, sessions, progress, fetch };
}

test.each([
  ['an earlier connection', { sessionId: 4 }],
  ['an earlier run', { brokerEpoch: 4, sessionId: 99 }],
])("a late request from %s does not set a follower's progress back", async (_, sender) => {
  const { progress, fetch } = rig();
  await fetch(10);
  await expect(fetch(5, sender)).rejects.toThrow(ProtocolError);
  expect(progress).toEqual([10]);
});

test('a new connection or run replaces the session before it', async () => {
  const { leader, progress, fetch } = rig();
  await fetch(10);
  await fetch(10, { sessionId: 6 });
  await fetch(3, { brokerEpoch: 6, sessionId: 1 });
  expect([progress, leader.feeds.size]).toEqual([[10, 10, 3], 1]);
});

test('a position that diverges is told where to cut, and is no progress', async () => {
  const { progress, fetch } = rig();
  expect(await fetch(12)).toMatchObject({ answers: [{ divergingEpoch: 0, divergingEndOffset: 10 }] });
  expect(await fetch(12)).toMatchObject({ answers: [] });
  expect(progress).toEqual([]);
});

test('a position in another leader epoch is ignored, unless that epoch then begins here', async () => {
  const { leader, sessions, progress, fetch } = rig();
  for (const leaderEpoch of [0, 2]) expect(await fetch(5, { leaderEpoch })).toMatchObject({ answers: [] });
  expect(progress).toEqual([]);
  leader.leaderEpoch = 2;
  sessions.onElected({ topicId: 'topic', index: 0 });
  expect(progress).toEqual([5]);
});

test('neither strangers nor endless partitions can grow the sessions', async () => {
  const { fetch } = rig();
  await expect(fetch(10, { brokerId: 9 })).rejects.toThrow(/broker 9/);
  await fetch(10);
  await expect(fetch(10, { index: 1 })).rejects.toThrow(/more partitions/);
});
