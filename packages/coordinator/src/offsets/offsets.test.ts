import { expect, test } from 'vitest';
import { DAY_MS, GROUP, Rig } from '../rig.fixture.ts';

test("an active group's offsets never expire, but those of a topic that it no longer reads do", async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'));
  await rig.run(Promise.all([member!.commit(1), member!.commit(2, { topic: 'refunds' })]));
  await rig.skipDays(6);
  expect(await rig.offsets()).toEqual({ orders: 1, refunds: 2 });
  await rig.skipDays(100);
  expect(await rig.offsets()).toEqual({ orders: 1 });
});

test('a group of another protocol type keeps every offset while it has members', async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a', { protocolType: 'connect' }));
  await rig.run(member!.commit(2, { topic: 'refunds' }));
  await rig.skipDays(100);
  expect(await rig.offsets()).toEqual({ refunds: 2 });
});

test('offsets get their full time from when the group became empty, and the group then leaves no record', async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'));
  await rig.run(member!.commit(1));
  await rig.skipDays(100);
  await member!.leave();
  rig.failOver();
  await rig.skipDays(6);
  expect(await rig.offsets()).toEqual({ orders: 1 });
  await rig.skipDays(2);
  expect(await rig.state()).toBe('GROUP_ID_NOT_FOUND');
  rig.log.compact();
  expect(rig.log.batches).toEqual([]);
});

test('an offset that is reset in a group long empty gets its full time too', async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'));
  await rig.run(member!.commit(1));
  await member!.leave();
  await rig.skipDays(6);
  await rig.run(rig.member('tool').commit(0));
  await rig.skipDays(6);
  expect(await rig.offsets()).toEqual({ orders: 0 });
});

test("an old client's own retention is honoured, by a new coordinator too", async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1, { retentionTimeMs: 30 * DAY_MS }));
  rig.failOver();
  await rig.skipDays(29);
  expect(await rig.offsets()).toEqual({ orders: 1 });
  await rig.skipDays(2);
  expect(await rig.offsets()).toEqual({});
});

test('a topic that is made again while the coordinator loads does not inherit offsets', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1));
  rig.failOver();
  rig.deleteTopic('orders');
  rig.createTopic('orders');
  expect(await rig.offsets()).toEqual({});
  expect(rig.log.batches.at(-1)?.records).toMatchObject([{ value: null }]);
});

test('a commit that is too large for one batch changes nothing', async () => {
  const rig = new Rig();
  const outcome = await rig.run(rig.member('a').commit(1, { metadata: 'x'.repeat(4096), copies: 300 }));
  expect(outcome).toBe('INVALID_COMMIT_OFFSET_SIZE');
  expect(rig.log.batches).toEqual([]);
});

test('a partition that a fetch names many times is answered once', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1, { metadata: 'x'.repeat(4096) }));
  const topics = [
    { name: 'orders', partitionIndexes: [0, 1, 0] },
    { name: 'orders', partitionIndexes: [0, 2] },
  ];
  const wanted = { groupId: GROUP, topics, memberId: null, memberEpoch: -1 };
  expect(await rig.run(rig.coordinator.fetchOffsets(wanted, 9))).toMatchObject([
    { partitions: [{ partitionIndex: 0, committedOffset: 1 }, { partitionIndex: 1 }] },
    { partitions: [{ partitionIndex: 2 }] },
  ]);
});

test('many groups expire over several turns', async () => {
  const rig = new Rig({ maxGroups: 600 });
  const members = Array.from({ length: 600 }, (_, i) => rig.member('a', { groupId: `g${i}` }));
  await rig.run(Promise.all(members.map((member) => member.commit(1))));
  rig.log.batches = [];
  await rig.skipDays(8);
  expect(await rig.run(rig.coordinator.list())).toEqual([]);
  expect(rig.log.batches).toHaveLength(2);
});
