// Who leads a partition after a broker fails, and what each replica's files then hold.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { only } from '../support/admin.ts';
import { temporaryDirectory } from '../support/index.ts';
import { storedDigest } from '../support/partition-files.ts';
import { inProcess } from '../support/testing.ts';
import { produceAt } from './testing/orders.ts';

async function startWithReplicas(context, brokers: number, configs = {}) {
  const directory = temporaryDirectory();
  const topics = [{ name: 'orders', configs }];
  const { cluster, valuesOf } = await inProcess(context, { brokers, topics, directory });
  const state = async () => only(await cluster.partitions('orders'));
  const [first, second] = (await state()).replicas.map(({ brokerId }) => cluster.broker(brokerId));

  async function expectToConverge(values: string[]) {
    await cluster.heal();
    expect(await valuesOf('orders')).toEqual(values);
    const digests = cluster.brokers.map(({ id }) =>
      storedDigest({ dataDirectory: join(directory, `broker-${id}`) }, 'orders'),
    );
    expect(digests).toEqual(digests.map(() => digests[0]));
  }
  return { cluster, first: first!, second: second!, state, expectToConverge };
}

test('a leader that froze is replaced, and acknowledges nothing when it wakes', async (context) => {
  const { cluster, first, second, expectToConverge } = await startWithReplicas(context, 3);
  await cluster.seed('orders', [{ value: 'before' }]);
  const pausing = first.pause();
  // Calls take effect in order, so it is frozen once this one returns, and not yet replaced.
  await cluster.partitions('orders');
  const toTheOldLeader = produceAt(first, 'orphan');
  await pausing;
  expect(await cluster.leaderOf('orders', 0)).toBe(second.id);
  await cluster.seed('orders', [{ value: 'after' }]);

  await first.heal();
  expect(await toTheOldLeader).toBe('NOT_LEADER_OR_FOLLOWER');
  await expectToConverge(['before', 'after']);
});

test.for([
  { isUnclean: false, outcome: 'waits', kept: 'on one' },
  { isUnclean: true, outcome: 'loses records if it may', kept: 'in its place' },
])('with no in-sync replica alive a partition $outcome', async ({ isUnclean, kept }, context) => {
  const settings = { 'unclean.leader.election.enable': isUnclean };
  const { cluster, first, second, state, expectToConverge } = await startWithReplicas(context, 2, settings);
  await cluster.seed('orders', [{ value: 'on both' }]);
  await second.kill();
  await cluster.seed('orders', [{ value: 'on one' }]);
  await first.kill();
  await second.restart();

  if (isUnclean) await cluster.seed('orders', [{ value: 'in its place' }]);
  expect((await state()).leader).toBe(isUnclean ? second.id : undefined);
  await expectToConverge(['on both', kept]);
});

test('a topic made while a broker is down gives it replicas but no lead', async (context) => {
  const { cluster } = await inProcess(context, { brokers: 3 });
  await cluster.broker(2).kill();
  await cluster.createTopic({ name: 'orders', partitions: 3, replicationFactor: 3 });
  expect((await cluster.partitions('orders')).map(({ leader }) => leader)).not.toContain(2);
  await cluster.heal();
  expect((await cluster.partitions('orders')).map(({ isr }) => isr.length)).toEqual([3, 3, 3]);
});
