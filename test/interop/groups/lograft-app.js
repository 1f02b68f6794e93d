// The application of index.ts, with our own client, as it is shipped.
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { security } from './access.js';

const load = createRequire(new URL('../../../package.json', import.meta.url));
const { Consumer, Producer } = load('lograft/client');

const [command, bootstrapServers, topic, groupId] = process.argv.slice(2);

if (command === 'produce') {
  const producer = new Producer({ bootstrapServers, ...security });
  for await (const value of createInterface({ input: process.stdin })) {
    await producer.send({ topic, key: value, value });
    console.log('sent', value);
  }
  await producer.close();
} else {
  const consumer = new Consumer({
    bootstrapServers,
    ...security,
    groupId,
    topics: [topic],
    autoOffsetReset: 'earliest',
    autoCommitIntervalMs: 200,
  });
  await Promise.all([
    consumer.run(({ partition, offset, value }) =>
      console.log(`read ${partition} ${offset} ${String(value)}`),
    ),
    text(process.stdin).then(() => consumer.close()),
  ]);
}
