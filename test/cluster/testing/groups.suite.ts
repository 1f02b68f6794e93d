import { ConsumerGroupHeartbeat, FindCoordinator } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { ask, RawConnection } from '../../support/raw-connection.ts';
import { inProcess } from '../../support/testing.ts';
import { ORDERS, portOf } from './orders.ts';

const NOW = { timeoutMs: 0 };

describe.concurrent('groups', () => {
  test('a group is waited for until it is stable, and until it has caught up', async (context) => {
    const topics = [{ name: 'orders', partitions: 2 }];
    const { cluster, newConsumer, newProducer } = await inProcess(context, { topics });
    expect(await cluster.committedOffsets('billing')).toEqual([]);
    await expect(cluster.waitForStableGroup('billing', NOW)).rejects.toThrow('no group "billing"');
    await cluster.seed('orders', [{ value: 'a' }, { value: 'b' }]);
    await expect(cluster.waitForCaughtUpGroup('billing', 'orders', NOW)).rejects.toThrow(
      'the group "billing" has committed nothing of 1 in orders-0, nothing of 1 in orders-1',
    );

    const consumer = newConsumer({
      groupId: 'billing',
      clientId: 'first',
      topics: ['orders'],
      autoCommit: false,
    });
    const running = consumer.run((record) => consumer.commit(record));
    await cluster.waitForStableGroup('billing', { members: 1 });
    await expect(cluster.waitForStableGroup('billing', { members: 2, ...NOW })).rejects.toThrow(
      'the group "billing" is Stable with 1 member ("first"), not 2',
    );
    // Its marker comes last, and this consumer commits no further than the record.
    await newProducer({ transactionalId: 't' }).transaction((transaction) =>
      transaction.send({ topic: 'orders', partition: 1, value: 'c' }),
    );
    await cluster.waitForCaughtUpGroup('billing', 'orders');
    expect(await cluster.committedOffsets('billing')).toEqual([
      { topic: 'orders', partition: 0, offset: 1 },
      { topic: 'orders', partition: 1, offset: 2 },
    ]);
    await consumer.close();
    await running;
    await expect(cluster.waitForStableGroup('billing', NOW)).rejects.toThrow('is Empty with 0 members');
  });

  test('so is a group of the newer protocol', async (context) => {
    const { cluster } = await inProcess(context, { topics: ORDERS });
    const connection = await RawConnection.open(
      portOf(cluster.broker(await cluster.coordinatorOf('billing'))),
    );
    context.onTestFinished(() => connection.close());
    await connection.call(ConsumerGroupHeartbeat, 1, {
      groupId: 'billing',
      memberId: 'one',
      memberEpoch: 0,
      rebalanceTimeoutMs: 60_000,
      subscribedTopicNames: ['orders'],
      topicPartitions: [],
    });
    // It never fetches, which fails no wait.
    await cluster.waitForStableGroup('billing', { timeoutMs: 200 });
  });

  test('any broker can be made the coordinator, and has the offsets', async (context) => {
    const { cluster, newAdmin } = await inProcess(context, { brokers: 4, topics: ORDERS });
    const offsets = [{ topic: 'orders', partition: 0, offset: 7 }];
    await newAdmin().alterGroupOffsets('billing', offsets);
    for (const { id } of cluster.brokers) {
      await cluster.moveCoordinator('billing', id);
      const found = await ask({ port: portOf(cluster.broker(0)) }, FindCoordinator, 3, { key: 'billing' });
      expect([found.nodeId, await cluster.coordinatorOf('billing')]).toEqual([id, id]);
    }
    await cluster.broker(3).kill();
    expect(await cluster.coordinatorOf('billing')).not.toBe(3);
    expect(await cluster.committedOffsets('billing')).toEqual(offsets);
  });

  test('consumers that start at the end miss nothing written once their groups are stable', async (context) => {
    const { cluster, newConsumer } = await inProcess(context, { topics: ORDERS });
    // Each step from the assignment to the first fetch now takes longer than a seed.
    await cluster.broker(0).setLatency(50);
    const seen: string[] = [];
    // The first one's fetches, under the same client id, must not pass for the second's.
    for (const groupId of ['billing', 'shipping']) {
      const consumer = newConsumer({ groupId, topics: ['orders'], autoOffsetReset: 'latest' });
      void consumer.run(({ value }) => void seen.push(`${groupId} ${String(value)}`));
      await cluster.waitForStableGroup(groupId);
      await cluster.seed('orders', [{ value: `for ${groupId}` }]);
    }
    await cluster.seed('orders', [{ value: 'last' }]);
    await expect
      .poll(() => seen, { timeout: 20_000 })
      .toEqual(expect.arrayContaining(['billing last', 'shipping last']));
    expect(seen).toEqual(expect.arrayContaining(['billing for billing', 'shipping for shipping']));
  });
});
