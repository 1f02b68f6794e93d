import { Consumer, Producer } from '@lograft/client/node';
import { expect, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { kafkaTool, output } from '../support/index.ts';
import { useCluster } from '../support/use-cluster.ts';

const cluster = await useCluster({ nodes: 1 });

test("keys land on the partitions that Java's producer picks", async () => {
  const { bootstrapServers } = cluster;
  const topic = 'keys';
  await createTopic(cluster, topic, { partitions: 13 });
  // Every length of the hash's tail, with bytes above 127 at every place in it.
  const keys = Array.from(
    { length: 1000 },
    (_, n) => `${n}${'x'.repeat(n % 7)}${['', 'é', '世', '🦉', 'é!'][n % 5]}`,
  );
  keys.push('');

  const flags = [
    '--bootstrap-server',
    bootstrapServers,
    '--topic',
    topic,
    '--reader-property',
    'parse.key=true',
  ];
  await output(await kafkaTool('ConsoleProducer', ...flags), {
    input: keys.map((key) => `${key}\tv\n`).join(''),
  });
  const byJava = new Map<string, number>();
  for await (const record of new Consumer({
    bootstrapServers,
    topics: [topic],
    autoOffsetReset: 'earliest',
  })) {
    if (byJava.set(String(record.key), record.partition).size === keys.length) break;
  }

  const producer = new Producer({ bootstrapServers });
  const sent = await producer.sendMany(keys.map((key) => ({ topic, key, value: 'v' })));
  await producer.close();
  expect(sent.map(({ partition }) => partition)).toEqual(keys.map((key) => byJava.get(key)));
  expect(new Set(byJava.values()).size).toBe(13);
});
