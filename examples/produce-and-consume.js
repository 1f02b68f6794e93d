// Sends typed records, and reads them back in a group.
import { Consumer, Producer, serializers } from 'lograft/client';

const bootstrapServers = 'localhost:9092';

const producer = new Producer({ bootstrapServers, valueSerializer: serializers.json() });
await producer.send({ topic: 'orders', key: '4711', value: { status: 'placed' } });
await producer.send({ topic: 'orders', key: '4711', value: { status: 'paid' } });
await producer.close();

// Aborting ends the loop after the record in hand, and commits it. A `break` would leave it to be read again.
const done = new AbortController();
const consumer = new Consumer({
  bootstrapServers,
  groupId: 'billing',
  topics: ['orders'],
  autoOffsetReset: 'earliest',
  keyDeserializer: serializers.string,
  valueDeserializer: serializers.json(),
  signal: done.signal,
});
for await (const { key, value } of consumer) {
  console.log(`Order ${key} is ${value.status}`);
  if (value.status === 'paid') done.abort();
}
