import { expect, test } from 'vitest';
import { DAY_MS, pending } from '../rig.fixture.ts';
import { ID, ORDERS, TIMEOUT_MS, TransactionRig } from './rig.fixture.ts';
import { recordOf, type Transaction, TransactionRecord } from './transaction.ts';

test('no marker leaves before the outcome is committed, however long that takes', async () => {
  const rig = new TransactionRig();
  const producer = await rig.begin();
  rig.stateLog.isCommitting = false;
  expect(await rig.run(rig.transactions.end(producer, true, false))).toMatchObject({
    error: 'COORDINATOR_NOT_AVAILABLE',
  });
  expect(rig.markers).toEqual([]);
  rig.stateLog.isCommitting = true;
  rig.stateLog.commit();
  await rig.advance(10);
  expect(rig.markers).toMatchObject([{ isCommit: true, producerEpoch: 0, bumpsEpoch: false }]);
  expect(await rig.stateOf()).toBe('CompleteCommit');
});

test('a new coordinator sends the markers again, and the old one completes nothing', async () => {
  const rig = new TransactionRig();
  const producer = await rig.begin();
  const held: (() => void)[] = (rig.held = []);
  expect(await rig.run(rig.transactions.end(producer, true, true))).toMatchObject({ producerEpoch: 1 });
  await rig.restart();
  expect(rig.markers).toMatchObject([1, 1].map((producerEpoch) => ({ isCommit: true, producerEpoch })));
  held[0]!();
  expect(await rig.stateOf()).toBe('PrepareCommit');
  held[1]!();
  expect(await rig.stateOf()).toBe('CompleteCommit');
  expect(await rig.run(rig.transactions.end(producer, true, true))).toMatchObject({ producerEpoch: 1 });
});

test('the next transaction waits for the markers, and begins in the batch that completes the last', async () => {
  const rig = new TransactionRig();
  const producer = await rig.begin();
  rig.held = [];
  await rig.run(rig.transactions.end(producer, true, true));
  const next = pending(rig.transactions.enlist({ ...producer, producerEpoch: 1 }, ORDERS, true));
  await rig.advance(100);
  expect(next).toEqual({});
  rig.held[0]!();
  await rig.advance(1);
  expect(next).toEqual({ value: [undefined] });
  expect(rig.stateLog.batches.at(-1)!.records).toHaveLength(2);
});

test('markers that are stuck hold up a request only briefly, and then none', async () => {
  const rig = new TransactionRig();
  const producer = await rig.begin();
  rig.held = [];
  await rig.run(rig.transactions.end(producer, false, false));
  const refused = { error: 'CONCURRENT_TRANSACTIONS' };
  expect(await rig.run(rig.transactions.addPartitions(producer, ORDERS))).toMatchObject(refused);
  const successor = pending(rig.transactions.initProducer(ID, undefined, TIMEOUT_MS));
  await rig.advance(1);
  expect(successor.value).toMatchObject(refused);
});

test('a successor gets its epoch only when the open transaction has been aborted', async () => {
  const rig = new TransactionRig();
  await rig.begin();
  rig.held = [];
  const successor = pending(rig.transactions.initProducer(ID, undefined, TIMEOUT_MS));
  await rig.advance(100);
  expect([successor, rig.markers]).toMatchObject([{}, [{ isCommit: false, producerEpoch: 1 }]]);
  expect(successor.value).toBeUndefined();
  rig.held[0]!();
  await rig.advance(1);
  expect(successor.value).toMatchObject({ producerEpoch: 2 });
});

test('the retry of a bump is known for one after a failover', async () => {
  const rig = new TransactionRig();
  const producer = await rig.init();
  const bump = () => rig.run(rig.transactions.initProducer(ID, producer, TIMEOUT_MS));
  expect(await bump()).toMatchObject({ producerEpoch: 1 });
  await rig.restart();
  expect(await bump()).toMatchObject({ producerEpoch: 1 });
});

test('a partition that the coordinator has not heard of is not added, since it would get no marker', async () => {
  const rig = new TransactionRig();
  const producer = await rig.init();
  const partitions = [{ topic: 'newer', index: 0 }, ...ORDERS];
  const errorsOf = async (mayAdd: boolean) =>
    (await rig.run(rig.transactions.enlist(producer, partitions, mayAdd))).map((each) => each?.error);
  expect(await errorsOf(false)).toEqual(['UNKNOWN_TOPIC_OR_PARTITION', 'TRANSACTION_ABORTABLE']);
  expect(await errorsOf(true)).toEqual(['UNKNOWN_TOPIC_OR_PARTITION', undefined]);
  expect(await errorsOf(false)).toEqual(['UNKNOWN_TOPIC_OR_PARTITION', undefined]);
});

test.for([
  ['stands', 0],
  ['goes back a day', -DAY_MS],
] as const)('a transaction times out when the wall clock %s', async ([, jumpMs]) => {
  const rig = new TransactionRig();
  await rig.begin();
  rig.machine.jumpWallClock(jumpMs);
  await rig.advance(TIMEOUT_MS - 100);
  expect(await rig.stateOf()).toBe('Ongoing');
  await rig.advance(1200);
  expect(await rig.stateOf()).toBe('CompleteAbort');
  expect(rig.markers).toMatchObject([{ isCommit: false, producerEpoch: 1 }]);
});

test('a failover does not lengthen a timeout', async () => {
  const rig = new TransactionRig();
  await rig.begin();
  await rig.advance(TIMEOUT_MS - 100);
  await rig.restart();
  await rig.advance(1200);
  expect(await rig.stateOf()).toBe('CompleteAbort');
});

test('a timeout under the last epoch waits for a new producer id', async () => {
  const rig = new TransactionRig();
  await rig.begin();
  const open = (await rig.run(rig.transactions.describe(ID))) as Transaction;
  rig.stateLog.add([TransactionRecord.encode(recordOf(ID, { ...open, producerEpoch: 32_766 }))]);
  rig.hasController = false;
  await rig.restart();
  await rig.advance(2 * TIMEOUT_MS);
  expect(await rig.stateOf()).toBe('Ongoing');
  rig.hasController = true;
  await rig.advance(2100);
  expect(rig.markers).toMatchObject([{ producerId: open.producerId, producerEpoch: 32_767 }]);
  expect(await rig.init()).toMatchObject({ producerId: open.producerId + 1n, producerEpoch: 1 });
});

test('an idle id expires for good, and one with a transaction under way never', async () => {
  const rig = new TransactionRig({ timeoutCheckIntervalMs: 1e9 });
  await rig.init('idle');
  await rig.begin('open');
  rig.held = [];
  await rig.run(rig.transactions.end(await rig.begin('ending'), true, false));
  await rig.skipDays(6);
  await rig.init('recent');
  await rig.skipDays(2);
  await rig.restart();
  const states = [];
  for (const id of ['idle', 'open', 'ending', 'recent']) states.push(await rig.stateOf(id));
  expect(states).toEqual(['TRANSACTIONAL_ID_NOT_FOUND', 'Ongoing', 'PrepareCommit', 'Empty']);
});

test('the number of ids and their length are bounded', async () => {
  const rig = new TransactionRig({ maxIds: 1 });
  await expect(rig.init('é'.repeat(2049))).rejects.toThrow('INVALID_REQUEST');
  await rig.init();
  await expect(rig.init('another')).rejects.toThrow('POLICY_VIOLATION');
  expect(await rig.init()).toMatchObject({ producerEpoch: 1 });
  expect(rig.world.trace.lines.map(({ message }) => message)).toEqual([
    expect.stringContaining('max.transactional.ids.per.broker is 1'),
  ]);
});
