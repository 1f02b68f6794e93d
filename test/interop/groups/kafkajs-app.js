// The application of index.ts, with KafkaJS.
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import kafkajs from 'kafkajs';
import { security } from './access.js';

const [command, servers, topic, groupId] = process.argv.slice(2);
const kafka = new kafkajs.Kafka({
  brokers: servers.split(','),
  logLevel: kafkajs.logLevel.WARN,
  ssl: security.tls,
  sasl: security.sasl,
  // By default it renews a session 10 s before its end, which for a short one is at once, and Kafka refuses that.
  reauthenticationThreshold: 1000,
});

if (command === 'produce') {
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  await producer.connect();
  for await (const value of createInterface({ input: process.stdin })) {
    await producer.send({ topic, messages: [{ key: value, value }] });
    console.log('sent', value);
  }
  await producer.disconnect();
} else {
  const consumer = kafka.consumer({ groupId, heartbeatInterval: 300, maxWaitTimeInMs: 300 });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) =>
      console.log(`read ${partition} ${message.offset} ${String(message.value)}`),
  });
  await text(process.stdin);
  await consumer.disconnect();
}
