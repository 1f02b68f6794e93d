// As a user would load it: the bundle, by the package's own exports.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const entry = createRequire(new URL('../../package.json', import.meta.url)).resolve('lograft/client');
const { Consumer, Producer } = await import(pathToFileURL(entry).href);

export async function openProducer(broker, topic) {
  const producer = new Producer({ bootstrapServers: broker });
  return {
    record: (key, value) => ({ topic, key, value }),
    send: (records) => (records.length === 1 ? producer.send(records[0]) : producer.sendMany(records)),
    close: () => producer.close(),
  };
}

export async function consume(broker, topic, groupId, onRecord, onError) {
  const consumer = new Consumer({
    bootstrapServers: broker,
    groupId,
    topics: [topic],
    autoOffsetReset: 'earliest',
  });
  const read = async () => {
    for await (const { records } of consumer.batches()) {
      for (const { key, value } of records) onRecord(key, value);
    }
  };
  read().catch((error) => onError(error));
  return () => consumer.close();
}
