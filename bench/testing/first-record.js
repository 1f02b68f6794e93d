// A test process: prints the milliseconds to each cluster's first acknowledged record, the first counted from the import.
import { createRequire } from 'node:module';

const requireFrom = (path) => createRequire(new URL(path, import.meta.url));
// The client is the application's own, which it loads whatever the broker is.
const { Kafka, logLevel } = requireFrom('../../test/interop/package.json')('kafkajs');
const [brokers, clusters] = process.argv.slice(2).map(Number);

const samples = [];
while (samples.length < clusters) {
  const startMs = performance.now();
  const { startCluster } = requireFrom('../../package.json')('lograft/testing');
  const cluster = await startCluster({ brokers, topics: [{ name: 'orders' }] });
  const producer = new Kafka({ brokers: cluster.bootstrapServers, logLevel: logLevel.NOTHING }).producer();
  await producer.connect();
  await producer.send({ topic: 'orders', acks: -1, messages: [{ value: 'paid' }] });
  samples.push(performance.now() - startMs);
  await producer.disconnect();
  await cluster.stop();
}
console.log(JSON.stringify(samples));
