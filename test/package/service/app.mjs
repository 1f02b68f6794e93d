// An app that knows nothing of Lograft. It places the orders that it is given, and prints each that it has billed.
import { Kafka, logLevel, Partitioners } from 'kafkajs';

const [address, ...orders] = process.argv.slice(2);
const kafka = new Kafka({ clientId: 'shop', brokers: [address], logLevel: logLevel.WARN });

const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
await producer.connect();
for (const key of orders) await producer.send({ topic: 'orders', messages: [{ key, value: 'placed' }] });

const consumer = kafka.consumer({ groupId: 'billing', sessionTimeout: 6000, heartbeatInterval: 500 });
await consumer.connect();
await consumer.subscribe({ topic: 'orders', fromBeginning: true });
await consumer.run({
  autoCommit: false,
  async eachMessage({ topic, partition, message: { key, offset } }) {
    // A handler that holds the thread holds the heartbeats too.
    if (orders.includes('slow') && String(key) === 'slow')
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    await consumer.commitOffsets([{ topic, partition, offset: String(Number(offset) + 1) }]);
    console.log(`billed ${key}`);
  },
});
