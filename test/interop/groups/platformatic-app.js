// The application of index.ts, with @platformatic/kafka.
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { Consumer, Producer, stringDeserializers, stringSerializers } from '@platformatic/kafka';
import { security } from './access.js';

const [command, servers, topic, groupId, protocol] = process.argv.slice(2);
const common = {
  clientId: 'platformatic',
  bootstrapBrokers: servers.split(','),
  retries: 30,
  retryDelay: 300,
  ...security,
};

if (command === 'produce') {
  const producer = new Producer({ ...common, serializers: stringSerializers, idempotent: true });
  for await (const value of createInterface({ input: process.stdin })) {
    await producer.send({ messages: [{ topic, key: value, value }] });
    console.log('sent', value);
  }
  await producer.close();
} else {
  const group = protocol === 'consumer' ? { groupProtocol: 'consumer' } : { heartbeatInterval: 300 };
  const consumer = new Consumer({ ...common, ...group, groupId, deserializers: stringDeserializers });
  const stream = await consumer.consume({
    topics: [topic],
    mode: 'committed',
    fallbackMode: 'earliest',
    maxWaitTime: 300,
  });
  stream.on('data', ({ partition, offset, value }) =>
    console.log(`read ${partition} ${offset} ${String(value)}`),
  );
  await text(process.stdin);
  await consumer.close(true);
}
