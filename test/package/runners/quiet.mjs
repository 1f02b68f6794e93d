// Prints nothing, though the brokers have much to complain of, and holds nothing once it has stopped.
import assert from 'node:assert/strict';
import { startCluster } from 'lograft/testing';

const cluster = await startCluster({ brokers: 3, topics: [{ name: 'orders' }], timeoutMs: 120_000 });
await cluster.seed('orders', [{ value: 'paid' }]);
await cluster.broker(await cluster.leaderOf('orders', 0)).cutPower();
await cluster.heal();
await cluster.broker(1).pause();
await cluster.stop();
await assert.rejects(startCluster({ settings: { 'num.partitons': 3 } }), /num\.partitons/);

const { libuv, workers } = process.report.getReport();
const handles = [libuv, ...workers.map((worker) => worker.libuv)].flat();
assert.deepEqual(
  handles.filter(({ type, is_active }) => type === 'tcp' && is_active),
  [],
);
