import { describe, expect, test } from 'vitest';
import { inProcess } from '../../support/testing.ts';
import { leaderIn, MODES, ORDERS, produceAt } from './orders.ts';

describe.concurrent('seeding and reading', () => {
  test.for(MODES)(
    'records come back whole, and keys go where a client puts them (%s)',
    async (mode, context) => {
      const topics = [{ name: 'orders', partitions: 3, configs: { 'storage.mode': mode } }];
      const { cluster, newProducer, valuesOf } = await inProcess(context, { topics });
      const timestamp = Date.now() - 5000;
      const headers = { trace: 'abc', none: null };
      await cluster.seed('orders', [
        { key: Uint8Array.of(0, 255), value: null, headers, partition: 2, timestamp },
      ]);
      const storedHeaders = [
        { key: 'trace', value: Buffer.from('abc') },
        { key: 'none', value: null },
      ];
      expect(await cluster.records('orders')).toStrictEqual([
        { partition: 2, offset: 0, timestamp, key: Buffer.of(0, 255), value: null, headers: storedHeaders },
      ]);

      await cluster.seed(
        'orders',
        ['a', 'b', 'c', 'd'].map((value) => ({ value })),
      );
      expect(await valuesOf('orders')).toEqual(['a', 'd', 'b', null, 'c']);
      expect(await valuesOf('orders', { partition: 1 })).toEqual(['b']);

      const keys = ['k1', 'k2', 'k3', 'k4', 'k5', 'k6'];
      const producer = newProducer({ compression: 'gzip' });
      const sent = await producer.sendMany(keys.map((key) => ({ topic: 'orders', key, value: 'sent' })));
      await cluster.seed(
        'orders',
        keys.map((key) => ({ key, value: 'seeded' })),
      );
      const stored = await cluster.records('orders');
      const partitionsOf = (wanted) =>
        stored.filter(({ key }) => String(key) === wanted).map(({ partition }) => partition);
      expect(keys.map(partitionsOf)).toEqual(sent.map(({ partition }) => [partition, partition]));
    },
  );

  test('a seed of many batches that a failover interrupts is stored once, in order', async (context) => {
    const topics = [{ name: 'orders', configs: { 'max.message.bytes': 300 } }];
    const { cluster, valuesOf } = await inProcess(context, { brokers: 3, topics });
    const values = Array.from({ length: 1000 }, (_, index) => `order ${index}`);
    const leader = await leaderIn(cluster);
    const slow = cluster.broker((leader.id + 1) % 3);
    await cluster.seed('orders', []);
    // The first batch reaches the followers, and cannot be committed.
    await slow.setLatency(60_000);
    const seeding = cluster.seed(
      'orders',
      values.map((value) => ({ value })),
    );
    const ends = async () =>
      (await cluster.partitions('orders'))[0]!.replicas.filter(({ logEndOffset }) => logEndOffset! > 0);
    await expect.poll(async () => (await ends()).length, { timeout: 60_000, interval: 5 }).toBeGreaterThan(1);
    await leader.kill();
    await slow.heal();
    await seeding;
    expect(await valuesOf('orders')).toEqual(values);
  });

  test('a write with acks=1 is read at once, though its followers are slow', async (context) => {
    const { cluster, valuesOf } = await inProcess(context, { brokers: 2, topics: ORDERS });
    const leader = await leaderIn(cluster);
    await cluster.broker(1 - leader.id).setLatency(200);
    expect(await produceAt(leader, 'paid', 1)).toBe('NONE');
    expect(await valuesOf('orders')).toEqual(['paid']);
  });

  test.for(MODES)('only committed transactions are read, as soon as they are (%s)', async (mode, context) => {
    const settings = { 'log.storage.mode': mode };
    const { cluster, newProducer, valuesOf } = await inProcess(context, {
      brokers: 2,
      topics: ORDERS,
      settings,
    });
    const producer = newProducer({ transactionalId: 'billing' });
    const aborted = producer.transaction(async (transaction) => {
      await transaction.send({ topic: 'orders', value: 'aborted' });
      throw new Error('changed my mind');
    });
    await expect(aborted).rejects.toThrow('changed my mind');
    await producer.transaction(async (transaction) => {
      await transaction.send({ topic: 'orders', value: 'committed' });
      expect(await valuesOf('orders')).toEqual([]);
      // Or the markers would be there before anyone could look.
      for (const broker of cluster.brokers) await broker.setLatency(20);
    });
    expect(await valuesOf('orders')).toEqual(['committed']);
    expect(await valuesOf('orders', { isolationLevel: 'read_uncommitted' })).toEqual([
      'aborted',
      'committed',
    ]);
    await expect(cluster.waitForRecords('orders', 2, { timeoutMs: 0 })).rejects.toThrow(
      'orders has 1 of the 2 records',
    );
  });

  test('a wait for records may begin before their topic exists', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 2 });
    const waiting = cluster.waitForRecords('orders', 2);
    await cluster.createTopic({ name: 'orders', partitions: 2, replicationFactor: 1 });
    await cluster.seed('orders', [{ value: 'a' }]);
    await cluster.seed('orders', [{ value: 'b', partition: 1 }]);
    expect(await waiting).toMatchObject([{ partition: 0 }, { partition: 1 }]);
    const [first] = await cluster.partitions('orders');
    const { leader } = first!;
    expect(first).toEqual({
      partition: 0,
      leader,
      isr: [leader],
      replicas: [{ brokerId: leader, logEndOffset: 1 }],
      startOffset: 0,
      highWatermark: 1,
    });
  });

  test('a timeout shows what was missing, and the state of the cluster', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 2, topics: ORDERS });
    await cluster.moveLeader('orders', 0, 0);
    await cluster.seed('orders', [{ value: 'paid' }]);
    await cluster.broker(1).kill();
    await cluster.broker(0).isolateFrom('clients');
    await cluster.failNextRequest('Fetch', 'CORRUPT_MESSAGE', { count: 2 });
    const { message } = await cluster.waitForRecords('orders', 3, { timeoutMs: 50 }).then(
      () => new Error(),
      (error) => error,
    );
    expect(message.split('\n')).toEqual([
      'waitForRecords timed out after 50 ms: orders has 1 of the 3 records.',
      '  broker 0 is running, isolated from clients',
      '  broker 1 is down',
      '  the next 2 of the Fetch requests will fail with CORRUPT_MESSAGE',
      expect.stringMatching(
        /^ {2}orders-0: leader 0, ISR \[0], start 0, high watermark 1; ends at .*1 on broker 0/,
      ),
    ]);
    await expect(cluster.waitForFullIsr('orders', { timeoutMs: 0 })).rejects.toThrow(
      '0 ms: broker 1 is down.',
    );
    await expect(cluster.waitForRecords('other', 1, { timeoutMs: 0 })).rejects.toThrow('no topic "other"');
    await cluster.broker(0).kill();
    await expect(cluster.leaderOf('orders', 0, { timeoutMs: 0 })).rejects.toThrow('orders-0 has no leader');
  });

  test('topics are created though the broker that was asked is killed', async (context) => {
    const { cluster } = await inProcess(context, { brokers: 2 });
    // One at each turn, so that the kill finds them at every stage.
    const creations: Promise<void>[] = [];
    for (let i = 0; i < 10; i++) {
      creations.push(cluster.createTopic({ name: `topic-${i}` }));
      await cluster.committedOffsets('billing');
    }
    await Promise.all([...creations, cluster.broker(0).kill()]);
    await expect(cluster.createTopic({ name: 'topic-0' })).rejects.toThrow('already exists');
  });
});
