// Handles three partitions at once, each in order.
import { setTimeout as sleep } from 'node:timers/promises';
import { Admin, Consumer, Producer } from 'lograft/client';

const bootstrapServers = 'localhost:9092';
const topic = `jobs-${Date.now()}`;
const customers = ['ada', 'grace', 'edsger'];
const steps = ['resize', 'upload', 'notify'];

const admin = new Admin({ bootstrapServers });
await admin.createTopic({ name: topic, partitions: 3 });

const producer = new Producer({ bootstrapServers });
const jobs = await producer.sendMany(
  steps.flatMap((value) => customers.map((key) => ({ topic, key, value }))),
);
await producer.close();

const finished = new Map(customers.map((customer) => [customer, []]));
let remaining = jobs.length;
const done = new AbortController();
const consumer = new Consumer({
  bootstrapServers,
  groupId: 'workers',
  topics: [topic],
  autoOffsetReset: 'earliest',
  signal: done.signal,
});
await consumer.run(
  async ({ key, value }) => {
    await sleep(Math.random() * 20);
    finished.get(String(key)).push(value);
    if (--remaining === 0) done.abort();
  },
  { concurrency: 3 },
);
for (const [customer, list] of finished) console.log(`${customer}: ${list.join(', ')}`);

await admin.deleteTopic(topic);
await admin.close();
