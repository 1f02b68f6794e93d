import { errorName, type Refusal, refusal } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { GROUP, pending, Rig, SESSION_MS, type TestMember } from '../rig.fixture.ts';

const PRODUCER = { producerId: 7n, producerEpoch: 0 };
const NOT_ADDED = refusal('INVALID_TXN_STATE', '');

type Enlist = () => Promise<Refusal | undefined>;

async function commit(
  rig: Rig,
  committedOffset: number,
  options: { enlist?: Enlist; member?: TestMember } = {},
) {
  const { enlist = async () => undefined, member } = options;
  const partitions = [
    { partitionIndex: 0, committedOffset, committedLeaderEpoch: -1, committedMetadata: '' },
  ];
  const request = {
    ...PRODUCER,
    transactionalId: 'biller',
    groupId: GROUP,
    memberId: member?.memberId ?? '',
    generationIdOrMemberEpoch: member?.generationId ?? -1,
    groupInstanceId: null,
    topics: [{ name: 'orders', partitions }],
  };
  const [topic] = await rig.coordinator.commitInTransaction({
    request,
    version: 3,
    bumpsEpoch: false,
    enlist,
  });
  return errorName(topic!.partitions[0]!.errorCode);
}

const mark = (rig: Rig, isCommit: boolean) =>
  rig.coordinator.appendMarker(0, { ...PRODUCER, coordinatorEpoch: 0, isCommit, bumpsEpoch: false });

async function stable(rig: Rig) {
  const topics = [{ name: 'orders', partitionIndexes: [0] }];
  const wanted = { groupId: GROUP, topics, memberId: null, memberEpoch: -1 };
  const fetched = await rig.run(rig.coordinator.fetchOffsets(wanted, 9, true));
  if ('ok' in fetched) return fetched.error;
  const { errorCode, committedOffset } = fetched[0]!.partitions[0]!;
  return errorCode === 0 ? committedOffset : errorName(errorCode);
}

test.for([
  [true, 2],
  [false, 1],
] as const)(
  'what is pending outlives a failover, and so does its outcome (%s)',
  async ([isCommit, offset]) => {
    const rig = new Rig();
    await rig.run(rig.member('tool').commit(1));
    expect(await rig.run(commit(rig, 2))).toBe('NONE');
    rig.failOver();
    expect([await stable(rig), await rig.offsets()]).toEqual(['UNSTABLE_OFFSET_COMMIT', { orders: 1 }]);
    await rig.run(mark(rig, isCommit));
    expect(await stable(rig)).toBe(offset);
    rig.failOver();
    expect(await stable(rig)).toBe(offset);
  },
);

test.for(['during', 'before'])(
  'a check is void if a marker was queued %s it, and is made again',
  async (when) => {
    const rig = new Rig();
    await rig.offsets();
    let checkCount = 0;
    const enlist = async () => {
      if (checkCount++ > 0) return NOT_ADDED;
      if (when === 'during') await mark(rig, false);
      return undefined;
    };
    if (when === 'before') void mark(rig, false);
    expect(await rig.run(commit(rig, 2, { enlist }))).toBe('INVALID_TXN_STATE');
    expect(await stable(rig)).toBe(-1);
  },
);

test('a marker that the partition refuses changes nothing, and costs no reload', async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'));
  await rig.run(commit(rig, 2, { member: member! }));
  const joining = pending(rig.member('b').join());
  await rig.advance(10);
  rig.log.failure = refusal('TRANSACTION_COORDINATOR_FENCED', '');
  expect(await rig.run(mark(rig, true))).toBe(rig.log.failure);
  rig.log.failure = undefined;
  expect([await stable(rig), joining]).toEqual(['UNSTABLE_OFFSET_COMMIT', {}]);
});

test('a marker is answered only once it is committed', async () => {
  const rig = new Rig();
  await rig.run(commit(rig, 2));
  rig.log.isCommitting = false;
  const marked = pending(mark(rig, true).then(() => 'done'));
  await rig.advance(100);
  expect(marked).toEqual({});
  rig.log.commit();
  await rig.advance(1);
  expect(marked).toEqual({ value: 'done' });
});

test("a producer's commits do not keep its member alive, nor count once that is gone", async () => {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'));
  const errors = [];
  for (const offset of [1, 2]) {
    await rig.advance(0.7 * SESSION_MS);
    errors.push(await rig.run(commit(rig, offset, { member: member! })));
  }
  expect(errors).toEqual(['NONE', 'UNKNOWN_MEMBER_ID']);
});

test('a group does not expire while offsets are pending', async () => {
  const rig = new Rig();
  await rig.run(rig.member('tool').commit(1));
  await rig.run(commit(rig, 2));
  await rig.skipDays(8);
  expect(await rig.offsets()).toEqual({ orders: 1 });
  await rig.run(mark(rig, false));
  await rig.skipDays(1);
  expect(await rig.state()).toBe('GROUP_ID_NOT_FOUND');
});

test('pending offsets go with their topic', async () => {
  const rig = new Rig();
  await rig.run(commit(rig, 2));
  rig.deleteTopic('orders');
  rig.createTopic('orders');
  expect(await stable(rig)).toBe(-1);
});
