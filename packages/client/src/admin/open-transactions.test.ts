import { expect, test } from 'vitest';
import { bootstrapServers, FakeCluster } from '../fake-cluster.fixture.ts';
import { Admin } from '../index.ts';

const place = { topic: 't', partition: 0 };

/** Producer 1 has a live transaction, the coordinator of 2 has left the partition out, and none knows 3. */
async function setUp() {
  const cluster = await FakeCluster.start();
  cluster.topic('t', 1);
  const [stateLog] = cluster.topic('__transaction_state', 2);
  const writers = [1, 2, 3].map((id) => ({
    producerId: BigInt(id),
    producerEpoch: 4,
    coordinatorEpoch: -1,
    currentTxnStartOffset: 40 - 10 * id,
  }));
  const known = [1n, 2n].map((producerId) => ({
    errorCode: 0,
    transactionalId: `id-${producerId}`,
    producerId,
    producerEpoch: 4,
    transactionState: 'Ongoing',
    transactionTimeoutMs: 1000,
    transactionStartTimeMs: 5,
    topics: [{ topic: 't', partitions: [producerId === 1n ? 0 : 1] }],
  }));
  const inPartition = (answer) => [
    { name: 't', partitions: [{ partitionIndex: 0, errorCode: 0, ...answer }] },
  ];
  Object.assign(cluster.handlers, {
    FindCoordinator: () => ({ errorCode: 0, nodeId: 2, host: 'b2', port: 9092 }),
    DescribeProducers: () => ({ topics: inPartition({ activeProducers: writers }) }),
    ListTransactions: (_request, { brokerId }) => ({
      errorCode: 0,
      transactionStates: brokerId === stateLog.leader ? known : [],
    }),
    DescribeTransactions: ({ transactionalIds }) => ({
      transactionStates: known.filter(({ transactionalId }) => transactionalIds.includes(transactionalId)),
    }),
    WriteTxnMarkers: ({ markers }) => ({
      markers: [{ producerId: markers[0].producerId, topics: inPartition({}) }],
    }),
  });
  const admin = new Admin(cluster.host, { bootstrapServers, timeoutMs: 3000 });
  return { cluster, world: cluster.world, admin, writers, stateLog };
}

test('a transaction hangs if its coordinator does not have it in that partition', async () => {
  const { world, admin } = await setUp();
  expect(await world.run(admin.describeOpenTransactions([place]))).toMatchObject([
    { transactionStartOffset: 10, transactionalId: undefined, isHanging: true },
    { transactionStartOffset: 20, transactionalId: 'id-2', isHanging: true, startedAtMs: undefined },
    { transactionStartOffset: 30, transactionalId: 'id-1', isHanging: false, startedAtMs: 5 },
  ]);
});

test('one that ends while it is being looked at does not pass for hanging', async () => {
  const { cluster, world, admin, writers } = await setUp();
  cluster.once(
    'DescribeTransactions',
    (_request, serve) => ((writers[1]!.currentTxnStartOffset = -1), serve()),
  );
  const open = await world.run(admin.describeOpenTransactions([place]));
  expect(open.map(({ producerId }) => producerId)).toEqual([3n, 1n]);
});

test('nor does one whose coordinator is down', async () => {
  const { cluster, world, admin, stateLog } = await setUp();
  stateLog.moveTo(-1);
  await expect(world.run(admin.abortTransaction({ ...place, startOffset: 30 }))).rejects.toMatchObject({
    code: 'COORDINATOR_NOT_AVAILABLE',
  });
  expect(cluster.requests('WriteTxnMarkers')).toEqual([]);
});

test("only one that hangs is aborted by a marker, which goes to the partition's leader", async () => {
  const { cluster, world, admin } = await setUp();
  await expect(world.run(admin.abortTransaction({ ...place, startOffset: 30 }))).rejects.toThrow(/"id-1"/);
  await world.run(admin.abortTransaction({ ...place, startOffset: 20 }));
  const marker = { producerId: 2n, producerEpoch: 4, coordinatorEpoch: 0, transactionResult: false };
  expect(cluster.requests('WriteTxnMarkers')).toMatchObject([
    { brokerId: 1, request: { markers: [marker] } },
  ]);
});
