// The application of index.ts, with KafkaJS.
import { EventEmitter, on } from 'node:events';
import { createInterface } from 'node:readline';
import kafkajs from 'kafkajs';

const kafka = new kafkajs.Kafka({
  brokers: process.argv[2].split(','),
  logLevel: kafkajs.logLevel.WARN,
  retry: { initialRetryTime: 20, retries: 12 },
});

async function open(transactionalId, groupId, _protocol, ...topics) {
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const producer = kafka.producer({ transactionalId, maxInFlightRequests: 1, createPartitioner });
  await producer.connect();

  const arrivals = new EventEmitter();
  const records = on(arrivals, 'record');
  const consumer = groupId && kafka.consumer({ groupId, readUncommitted: false, maxWaitTimeInMs: 100 });
  await consumer?.connect();
  await consumer?.subscribe({ topics, fromBeginning: true });
  await consumer?.run({ autoCommit: false, eachMessage: async (each) => void arrivals.emit('record', each) });

  const taken = new Map();
  let transaction;
  async function end(how) {
    if (taken.size > 0)
      await transaction.sendOffsets({ consumerGroupId: groupId, topics: [...taken.values()] });
    await transaction[how]();
  }
  return {
    async take(count) {
      const values = [];
      while (values.length < Number(count)) {
        const [{ topic, partition, message }] = (await records.next()).value;
        values.push(String(message.value));
        taken.set(topic, { topic, partitions: [{ partition, offset: String(Number(message.offset) + 1) }] });
      }
      return values;
    },
    async begin() {
      transaction = await producer.transaction();
    },
    async send(topic, value) {
      await transaction.send({ topic, messages: [{ partition: 0, value }] });
    },
    commit: () => end('commit'),
    abort: () => end('abort'),
    async close() {
      await Promise.all([producer.disconnect(), consumer?.disconnect()]);
    },
  };
}

const sessions = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const [name, command, ...args] = line.split(' ');
  try {
    if (command === 'open') sessions.set(name, await open(...args));
    console.log('= ok', ...((await sessions.get(name)[command]?.(...args)) ?? []));
  } catch (error) {
    console.log('= error', error.type, error.message);
  }
}
