import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { temporaryDirectory } from '../../support/leftovers.ts';
import { run } from '../../support/subprocess.ts';
import { inProcess, startCluster } from '../../support/testing.ts';
import { ORDERS, produceAt } from './orders.ts';

describe.concurrent("a cluster's life", () => {
  test('a reset keeps the addresses and the declared topics, and nothing else', async (context) => {
    const { cluster, newAdmin, newProducer, valuesOf } = await inProcess(context, {
      brokers: 3,
      topics: ORDERS,
    });
    const survivor = newProducer();
    await survivor.send({ topic: 'orders', value: 'old' });
    await cluster.createTopic({ name: 'later' });
    await newAdmin().alterGroupOffsets('billing', [{ topic: 'orders', partition: 0, offset: 1 }]);
    await cluster.advanceClock(3_600_000);
    await cluster.failNextRequest('Produce', 'INVALID_RECORD');
    await cluster.broker(0).kill();
    await cluster.broker(1).isolateFrom('clients');
    const interrupted = cluster.waitForRecords('orders', 2).catch(({ message }) => message);

    // A call that comes during a reset waits for it.
    const [, topics] = await Promise.all([cluster.reset(), cluster.partitions('orders')]);
    expect(await interrupted).toBe('The cluster was reset while waitForRecords was in progress.');
    expect(topics).toMatchObject([{ isr: { length: 3 }, highWatermark: 0 }]);
    expect(await cluster.committedOffsets('billing')).toEqual([]);
    for (const { address } of cluster.brokers)
      expect(await newAdmin({ bootstrapServers: address }).listTopics()).toEqual(['orders']);

    // Had any of these the survivor's id, its next batch would be taken for a repeat, or theirs for one of its.
    for (let i = 0; i < 2; i++) await cluster.seed('orders', [{ value: 'seeded' }]);
    await survivor.send({ topic: 'orders', value: 'new' });
    expect(await valuesOf('orders')).toEqual(['seeded', 'seeded', 'new']);
    expect((await cluster.records('orders'))[0]!.timestamp).toBeLessThanOrEqual(Date.now());
  });

  test('after stop, its ports refuse and every call is rejected by name', async () => {
    const cluster = await startCluster({ topics: ORDERS });
    const interrupted = cluster.waitForRecords('orders', 1).catch(({ message }) => message);
    await Promise.all([cluster.stop(), cluster[Symbol.asyncDispose]()]);
    await cluster.stop();
    expect(await interrupted).toBe('The cluster was stopped while waitForRecords was in progress.');
    await expect(produceAt(cluster.broker(0), 'late')).rejects.toThrow('ECONNREFUSED');
    await expect(cluster.records('orders')).rejects.toThrow(
      'records was called on a cluster that has been stopped.',
    );
    await expect(cluster.reset()).rejects.toThrow('reset was called');
    await expect(cluster.broker(0).restart()).rejects.toThrow('restart was called');
  });

  test('a directory has real files, which a failed start and a reset remove and a stop leaves', async (context) => {
    const directory = temporaryDirectory();
    await expect(startCluster({ directory, topics: [{ name: '..' }] })).rejects.toThrow('cannot be created');
    const { cluster, valuesOf } = await inProcess(context, { directory, topics: ORDERS });
    await cluster.seed('orders', [{ value: 'paid' }]);
    await expect(cluster.broker(0).cutPower()).rejects.toThrow('cutPower needs a cluster in memory');
    await cluster.broker(0).kill();
    await cluster.broker(0).restart();
    expect(await valuesOf('orders')).toEqual(['paid']);
    await cluster.reset();
    expect(await valuesOf('orders')).toEqual([]);
    await cluster.stop();
    expect(await readdir(join(directory, 'broker-0'))).toContain('orders-0');
  });

  test('a process is told nothing unasked, keeps nothing after stop, and exits even without one', async () => {
    const script = (name) => fileURLToPath(new URL(name, import.meta.url));
    const env = { NODE_OPTIONS: `--require ${JSON.stringify(script('handles.cjs'))}` };
    const { exitCode, stdout, stderr } = await run([process.execPath, script('manners.cjs')], { env });
    expect(stderr).toMatch(
      /^(\S+ WARN \[broker 0] Closing the connection .* drops the reply to Metadata\n)$/,
    );
    expect(JSON.parse(stdout)).toEqual({ threads: 1, leftInThread: [], leftHere: [] });
    expect(exitCode).toBe(0);
  });

  test('of two clusters that are given one directory, neither removes what the other has', async (context) => {
    const directory = temporaryDirectory();
    const starts = await Promise.allSettled([0, 1].map(() => inProcess(context, { directory })));
    const refusals = starts.flatMap((start) => (start.status === 'rejected' ? start.reason.message : []));
    expect(refusals).not.toEqual([]);
    for (const refusal of refusals) expect(refusal).toMatch(/^The directory .* is (in use|not empty)/);
  });
});
