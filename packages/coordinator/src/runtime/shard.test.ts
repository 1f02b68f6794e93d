import { refusal } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { GROUP, pending, Rig, SESSION_MS } from '../rig.fixture.ts';
import { partitionFor } from './shards.ts';

test("a key's partition is the one that Java's hash gives", () => {
  expect(partitionFor('hello', 50)).toBe(99_162_322 % 50);
  expect(partitionFor('😀', 50)).toBe(1_772_899 % 50);
  // These hash to -862545276, and to the least 32-bit integer.
  expect(partitionFor('Hello World', 50)).toBe(26);
  expect(partitionFor('polygenelubricants', 50)).toBe(0);
});

test('the decisions of one turn share a batch', async () => {
  const rig = new Rig();
  await rig.run(Promise.all([1, 2, 3].map((offset) => rig.member('a').commit(offset))));
  expect(rig.log.batches).toHaveLength(1);
  expect(await rig.offsets()).toEqual({ orders: 3 });
});

test('no assignment, commit or read is answered before it is committed, but a heartbeat is', async () => {
  const rig = new Rig();
  const member = rig.member('a');
  await rig.run(member.join());
  rig.log.isCommitting = false;
  const wanted = { groupId: GROUP, topics: null, memberId: null, memberEpoch: -1 };
  const replies = [member.sync(), member.commit(1), rig.coordinator.fetchOffsets(wanted, 9)].map((reply) =>
    pending<unknown>(reply),
  );
  await rig.advance(1000);
  expect(await member.heartbeat()).toBe('NONE');
  expect(replies).toEqual([{}, {}, {}]);
  rig.log.commit();
  await rig.advance(1);
  expect(replies.map(({ value }) => value)).toMatchObject(['a', 'NONE', [{ name: 'orders' }]]);
});

test('once a write is overdue, nothing piles up behind it', async () => {
  const rig = new Rig();
  rig.log.isCommitting = false;
  expect(await rig.run(rig.member('a').commit(1))).toBe('COORDINATOR_NOT_AVAILABLE');
  expect(await rig.run(rig.member('a').commit(2))).toBe('COORDINATOR_NOT_AVAILABLE');
  expect(await rig.offsets()).toBe('COORDINATOR_NOT_AVAILABLE');
  rig.log.commit();
  expect(await rig.offsets()).toEqual({ orders: 1 });
});

test('with too few replicas in sync a commit is refused beforehand, and reads go on', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1));
  rig.setIsr([1]);
  expect(await rig.run(rig.member('a').commit(2))).toBe('COORDINATOR_NOT_AVAILABLE');
  expect(await rig.offsets()).toEqual({ orders: 1 });
});

test('no timeout runs out while requests are being refused', async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'));
  rig.setIsr([1]);
  await rig.advance(5 * SESSION_MS);
  rig.setIsr([1, 2]);
  expect(await member!.heartbeat()).toBe('NONE');
  await rig.advance(SESSION_MS + 100);
  expect(await rig.state()).toBe('Empty');
});

test('what could not be appended is forgotten', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1));
  rig.log.failure = refusal('KAFKA_STORAGE_ERROR', 'The disk is full.');
  expect(await rig.run(rig.member('a').commit(2))).toBe('NOT_COORDINATOR');
  expect(await rig.offsets()).toEqual({ orders: 1 });
});

test('a new lead serves nothing until its high watermark has reached the end of its log', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1));
  rig.log.isCommitting = false;
  rig.failOver();
  expect(await rig.offsets()).toBe('COORDINATOR_LOAD_IN_PROGRESS');
  expect(await rig.run(rig.coordinator.list())).toMatchObject({ error: 'COORDINATOR_LOAD_IN_PROGRESS' });
  rig.log.commit();
  expect(await rig.offsets()).toEqual({ orders: 1 });
});

test('a load does not take an empty read for the end of the log', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1));
  rig.log.emptyReadCount = 2;
  rig.failOver();
  expect(await rig.offsets()).toEqual({ orders: 1 });
});

test('the end of a lead answers the members that wait', async () => {
  const rig = new Rig();
  await rig.stable(rig.member('a'));
  const joining = rig.member('b').join();
  await rig.advance(10);
  rig.failOver();
  expect((await rig.run(joining)).error).toBe('NOT_COORDINATOR');
});

test.each([
  ['type', Buffer.of(0, 99), 'of type 99, but this release of Lograft knows only types 1, 2, 3,'],
  [
    'version',
    Buffer.of(0, 3, 0, 0),
    'of type 3 in version 7, but this release of Lograft knows only versions up to 0',
  ],
])('a record of an unknown %s stops the node, which names it', async (_, key, message) => {
  const rig = new Rig();
  rig.log.add([{ key, value: Buffer.of(0, 7) }]);
  const failure = rig.machine.expectFailure();
  rig.failOver();
  expect(String(await rig.run(failure))).toContain(`The log of __consumer_offsets-0 has a record ${message}`);
});

test('unreadable records are skipped with an error', async () => {
  const rig = new Rig();
  await rig.run(rig.member('a').commit(1));
  rig.log.add([{ key: Buffer.of(0, 1, 0), value: null }]);
  rig.failOver();
  expect(await rig.offsets()).toEqual({ orders: 1 });
  expect(rig.world.trace.lines.map(({ message }) => message)).toEqual([
    expect.stringContaining('the first at offset 2'),
  ]);
});
