// What must hold under every runner. Each file beside this one brings its runner's `test` and fake timers.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { Kafka, logLevel } = require('kafkajs');

const TIMEOUT_MS = 120_000;

async function send({ bootstrapServers }, value) {
  const producer = new Kafka({ brokers: bootstrapServers, logLevel: logLevel.NOTHING }).producer();
  await producer.connect();
  await producer.send({ topic: 'orders', messages: [{ value }] });
  await producer.disconnect();
}

module.exports = ({ startCluster, test, useFakeTimers, useRealTimers }) => {
  const topics = [{ name: 'orders' }];

  async function withCluster(options, use) {
    const cluster = await startCluster({ topics, timeoutMs: TIMEOUT_MS, ...options });
    try {
      await use(cluster);
    } finally {
      // As compiled `await using` does, for a sandbox that lacks the symbol.
      await cluster[Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]();
    }
  }
  const valuesOf = async (cluster) => (await cluster.records('orders')).map(({ value }) => String(value));

  test('a failover, with fake timers on from before the first start', async () => {
    useFakeTimers();
    await withCluster({ brokers: 3 }, async (cluster) => {
      await send(cluster, 'before');
      const leader = await cluster.leaderOf('orders', 0);
      await cluster.broker(leader).kill();
      await cluster.seed('orders', [{ value: 'after' }]);
      await cluster.broker(leader).restart();
      await cluster.waitForFullIsr('orders');
      assert.deepEqual(await valuesOf(cluster), ['before', 'after']);
      await assert.rejects(cluster.waitForRecords('orders', 3, { timeoutMs: 50 }), /orders/);
    }).finally(useRealTimers);
  });

  // Jest runs a file in a realm of its own, with its own Array, Object and Error.
  test("results and errors are of the test's own realm", () =>
    withCluster({}, async (cluster) => {
      const record = {
        key: Uint8Array.of(1),
        value: Buffer.of(2),
        headers: { h: 'x' },
        timestamp: Date.now(),
      };
      await cluster.seed('orders', [record]);
      const headers = [{ key: 'h', value: Buffer.from('x') }];
      assert.deepEqual(await cluster.records('orders'), [
        { ...record, partition: 0, offset: 0, key: Buffer.of(1), headers },
      ]);
      assert.deepEqual(cluster.bootstrapServers, [cluster.broker(0).address]);
      await assert.rejects(cluster.records('missing'), (error) => error instanceof Error);
    }));

  test('many clusters run at once, each with its own records', () =>
    Promise.all(
      Array.from({ length: 8 }, (_, index) =>
        withCluster({}, async (cluster) => {
          await send(cluster, `${index}`);
          assert.deepEqual(await valuesOf(cluster), [`${index}`]);
        }),
      ),
    ).then(() => {}));

  test("a child is served while the test's thread is blocked", () =>
    withCluster({}, async (cluster) => {
      const args = ['node_modules/lograft/bin/lograft.js', 'produce', '--topic', 'orders'];
      const env = { ...process.env, LOGRAFT_BOOTSTRAP_SERVER: cluster.broker(0).address };
      execFileSync(process.execPath, args, { env, input: 'child\n' });
      assert.deepEqual(await valuesOf(cluster), ['child']);
    }));
};
