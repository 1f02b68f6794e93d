import { ErrorCode } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { bootstrapServers } from '../fake-cluster.fixture.ts';
import { Consumer } from '../index.ts';
import {
  offsetAnswer,
  PROTOCOLS,
  setUp as setUpProducer,
} from '../producer/transaction/fake-coordinator.fixture.ts';
import { batchOf } from './consumer.fixture.ts';
import { encodeAssignment } from './group/subscriber.ts';

async function setUp(protocol, options = {}) {
  const made = await setUpProducer(protocol, { timeoutMs: 2000 });
  const { cluster, producer, record } = made;
  cluster.topic('in', 1)[0].append(batchOf(['a', 'b', 'c', 'd']));
  const open = () =>
    new Consumer(cluster.host, {
      bootstrapServers,
      groupId: 'g',
      partitions: [{ topic: 'in', partition: 0 }],
      autoOffsetReset: 'earliest',
      autoCommit: false,
      ...options,
    });
  const consumer = open();
  const copy = (consumed, then = async () => {}) =>
    producer.transaction(
      (tx) => tx.sendMany((consumed.records ?? [consumed]).map(({ value }) => record(value))).then(then),
      { consumer, consumed },
    );
  const batches = consumer.batches({ maxRecords: 2 })[Symbol.asyncIterator];
  return { ...made, open, consumer, copy, batches };
}

const fail = () => Promise.reject(new Error('no'));

test.each(PROTOCOLS)(
  'in the %s protocol, a batch comes again until its offset is committed',
  async (protocol) => {
    const { cluster, world, coordinator, copy, batches, log } = await setUp(protocol);
    const loop = batches();
    const next = async () => (await world.run(loop.next())).value;
    await world.run(copy(await next()));
    await expect(world.run(copy(await next(), fail))).rejects.toThrow('no');
    cluster.once('TxnOffsetCommit', () => offsetAnswer(ErrorCode.GROUP_AUTHORIZATION_FAILED));
    await expect(world.run(copy(await next()))).rejects.toMatchObject({ code: 'TRANSACTION_ABORTED' });
    expect(coordinator.offset).toBe(2);
    cluster.once('TxnOffsetCommit', (_request, serve, { socket }) => (serve(), socket.close()));
    await world.run(copy(await next()));

    expect(coordinator.offset).toBe(4);
    expect(log()).toBe('a b COMMIT c d ABORT c d ABORT c d COMMIT');
    expect(cluster.requests('TxnOffsetCommit').at(-1)?.version).toBe(protocol === 'newer' ? 5 : 4);
    expect(cluster.requests('AddOffsetsToTxn')).toHaveLength(protocol === 'newer' ? 0 : 3);
  },
);

test('a record comes again when its transaction could not even begin', async () => {
  const { cluster, world, consumer, copy } = await setUp('newer');
  const loop = consumer[Symbol.asyncIterator]();
  cluster.once('InitProducerId', () => ({ errorCode: ErrorCode.UNKNOWN_SERVER_ERROR, producerEpoch: -1 }));
  await expect(world.run(copy((await world.run(loop.next())).value))).rejects.toThrow(/UNKNOWN_SERVER_ERROR/);
  expect((await world.run(loop.next())).value).toMatchObject({ offset: 0 });
});

test('a loop that does not await a transaction gets no more of that partition until its outcome', async () => {
  const { world, copy, batches, log } = await setUp('newer');
  const loop = batches();
  for (const then of [fail, undefined, undefined])
    copy((await world.run(loop.next())).value, then).catch(() => {});
  await world.advance(1000);
  expect(log()).toBe('a b ABORT a b COMMIT c d COMMIT');
});

test.each(PROTOCOLS)(
  'in the %s protocol, a late copy of an offset does not join the next transaction',
  async (protocol) => {
    const { cluster, world, coordinator, copy, batches } = await setUp(protocol);
    const loop = batches();
    let deliverLate;
    cluster.once('TxnOffsetCommit', (_request, serve, { socket }) => ((deliverLate = serve), socket.close()));
    await world.run(copy((await world.run(loop.next())).value));
    cluster.once('EndTxn', (_request, serve) => (deliverLate(), serve()));
    await world.run(copy((await world.run(loop.next())).value));
    expect(coordinator.offset).toBe(4);
  },
);

test('only what is in hand serves, and only once', async () => {
  const { world, copy, batches, log } = await setUp('newer');
  const loop = batches();
  const { value: earlier } = await world.run(loop.next());
  const { value: batch } = await world.run(loop.next());
  for (const wrong of [earlier, batch.records[1], { ...batch }])
    await expect(copy(wrong)).rejects.toThrow(/in hand/);
  await world.run(copy(batch));
  await expect(copy(batch)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT', isRetriable: false });
  expect(log()).toBe('c d COMMIT');
});

test('a consumer that commits by itself is refused', async () => {
  const { world, copy, batches } = await setUp('newer', { autoCommit: true });
  await expect(copy((await world.run(batches().next())).value)).rejects.toThrow(/autoCommit: false/);
});

test('a doubt ends the loop even if it is caught, and the next consumer waits for the outcome', async () => {
  const { cluster, world, coordinator, open, copy, batches } = await setUp('newer');
  const loop = batches();
  cluster.scripts.EndTxn = () => ({ errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE });
  await world.run(copy((await world.run(loop.next())).value).catch(() => {}));
  await expect(world.run(loop.next())).rejects.toMatchObject({ code: 'TRANSACTION_IN_DOUBT' });

  let first;
  void open()
    [Symbol.asyncIterator]()
    .next()
    .then(({ value }) => (first = value));
  await world.advance(70_000);
  expect(first).toBeUndefined();
  coordinator.expire();
  await world.runUntil(() => first !== undefined);
  expect(first).toMatchObject({ offset: 0 });
});

test('a member starts from the offset of the coordinator that gave it the partition', async () => {
  const { cluster, world, batches } = await setUp('newer', { partitions: undefined, topics: ['in'] });
  // Broker 2 has been deposed without knowing, and has missed the last owner's commit.
  const found = [3, 2];
  Object.assign(cluster.scripts, {
    FindCoordinator: () => ({ errorCode: 0, nodeId: found[0], host: `b${found.shift()}`, port: 9092 }),
    JoinGroup: () => ({
      errorCode: 0,
      generationId: 1,
      protocolName: '',
      leader: 'x',
      memberId: 'm',
      members: [],
    }),
    SyncGroup: () => ({ errorCode: 0, assignment: encodeAssignment([{ topic: 'in', partition: 0 }]) }),
    OffsetFetch: (_request, serve, { brokerId }) => {
      const answer = serve();
      answer.topics[0].partitions[0].committedOffset = brokerId === 3 ? 2 : 0;
      return answer;
    },
  });
  expect((await world.run(batches().next())).value.records[0].offset).toBe(2);
});
