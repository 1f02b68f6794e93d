import { describe, expect, test } from 'vitest';
import { inProcess } from '../../support/testing.ts';
import { MODES, ORDERS } from './orders.ts';

const HOUR_MS = 3_600_000;

describe.concurrent('moving the clock', () => {
  test.for(MODES)('retention is done when it falls due, and no sooner (%s)', async (mode, context) => {
    const topics = [{ name: 'orders', configs: { 'storage.mode': mode, 'retention.ms': 10 * HOUR_MS } }];
    const { cluster, valuesOf } = await inProcess(context, { brokers: 3, topics });
    await cluster.seed('orders', [{ value: 'old' }]);
    await cluster.advanceClock(9 * HOUR_MS);
    expect(await valuesOf('orders')).toEqual(['old']);
    await cluster.advanceClock(2 * HOUR_MS);
    expect(await cluster.partitions('orders')).toMatchObject([{ startOffset: 1, highWatermark: 1 }]);
    await cluster.seed('orders', [{ value: 'new' }]);
    await cluster.advanceClock(9 * HOUR_MS);
    await cluster.broker(await cluster.leaderOf('orders', 0)).kill();
    expect(await valuesOf('orders')).toEqual(['new']);
  });

  test('every replica compacts, and later drops its tombstones', async (context) => {
    const configs = {
      'cleanup.policy': 'compact',
      'max.compaction.lag.ms': HOUR_MS,
      'delete.retention.ms': HOUR_MS,
    };
    const { cluster, valuesOf } = await inProcess(context, {
      brokers: 3,
      topics: [{ name: 'orders', configs }],
    });
    await cluster.seed('orders', [
      { key: 'a', value: 'a1' },
      { key: 'b', value: 'b1' },
      { key: 'a', value: 'a2' },
      { key: 'b', value: null },
    ]);
    for (const expected of [['a2', null], ['a2']]) {
      await cluster.advanceClock(2 * HOUR_MS);
      for (const { id } of cluster.brokers) {
        await cluster.moveLeader('orders', 0, id);
        expect(await valuesOf('orders')).toEqual(expected);
      }
    }
  });

  test.for(MODES)(
    'a transaction that has timed out is aborted, markers and all (%s)',
    async (mode, context) => {
      const settings = { 'log.storage.mode': mode };
      const { cluster, newProducer, valuesOf } = await inProcess(context, {
        brokers: 2,
        topics: ORDERS,
        settings,
      });
      const producer = newProducer({ transactionalId: 'billing', transactionTimeoutMs: 600_000 });
      const transaction = producer.transaction(async (open) => {
        await open.send({ topic: 'orders', value: 'abandoned' });
        await cluster.seed('orders', [{ value: 'held up' }]);
        await cluster.advanceClock(300_000);
        expect(await valuesOf('orders')).toEqual([]);
        await cluster.advanceClock(300_001);
        expect(await cluster.partitions('orders')).toMatchObject([{ highWatermark: 3 }]);
      });
      await expect(transaction).rejects.toMatchObject({ name: 'ClientError' });
      expect(await valuesOf('orders')).toEqual(['held up']);
    },
  );

  test("an idle group's offsets expire, and a broker that is down holds nothing up", async (context) => {
    const { cluster, newAdmin } = await inProcess(context, { brokers: 3, topics: ORDERS });
    await newAdmin().alterGroupOffsets('billing', [{ topic: 'orders', partition: 0, offset: 0 }]);
    await cluster.broker(await cluster.coordinatorOf('billing')).kill();
    await cluster.advanceClock(6 * 24 * HOUR_MS);
    expect(await cluster.committedOffsets('billing')).toHaveLength(1);
    await cluster.advanceClock(2 * 24 * HOUR_MS);
    expect(await cluster.committedOffsets('billing')).toEqual([]);
  });

  test('a partition that loses its last replica meanwhile holds nothing up', async (context) => {
    const { cluster } = await inProcess(context, { topics: ORDERS, timeoutMs: 0 });
    await Promise.all([cluster.broker(0).pause(), cluster.advanceClock(HOUR_MS)]);
  });
});
