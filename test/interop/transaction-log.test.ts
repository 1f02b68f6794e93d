// The transaction log of one node that is set up as in the settings file that Kafka ships.
import { Producer } from '@lograft/client/node';
import { expect, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { kafkaTool, output } from '../support/index.ts';
import { partitionDirectory, segmentFiles } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';

const cluster = await useCluster({
  nodes: 1,
  settings: {
    'inter.broker.listener.name': 'PLAINTEXT',
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
  },
});

test("Kafka's DumpLogSegments decodes it", async () => {
  await createTopic(cluster, 'orders', { partitions: 1 });
  // Its Java hash code is 97, which makes partition 47 of 50.
  const producer = new Producer({ bootstrapServers: cluster.bootstrapServers, transactionalId: 'a' });
  for (const value of ['one', 'two']) await producer.transaction((tx) => tx.send({ topic: 'orders', value }));
  await producer.close();

  const [file] = segmentFiles(partitionDirectory(cluster.node(1), '__transaction_state', 47), '.log');
  const dumped = await output(
    await kafkaTool('DumpLogSegments', '--transaction-log-decoder', '--files', file!),
  );
  const values = Array.from(dumped.matchAll(/payload: (.*)$/gm), ([, json]) => JSON.parse(json!).data);
  const transactionPartitions = [{ topic: 'orders', partitionIds: [0] }];
  expect(dumped).toContain('"transactionalId":"a"');
  expect(values.slice(0, 5)).toMatchObject([
    {
      transactionStatus: 'Empty',
      producerEpoch: 0,
      transactionTimeoutMs: 60_000,
      transactionStartTimestampMs: -1,
    },
    { transactionStatus: 'Ongoing', producerEpoch: 0, transactionPartitions, clientTransactionVersion: 2 },
    { transactionStatus: 'PrepareCommit', producerEpoch: 1, transactionPartitions },
    { transactionStatus: 'CompleteCommit', producerEpoch: 1, transactionPartitions: [] },
    { transactionStatus: 'Ongoing', producerEpoch: 1, transactionPartitions },
  ]);
});
