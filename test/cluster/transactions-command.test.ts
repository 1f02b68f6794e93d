// What the suites that share a cluster cannot set up: a transaction that hangs.
import { Producer } from '@lograft/client/node';
import { buildBatch, InitProducerId, Produce } from '@lograft/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { lograft, output, waitFor } from '../support/index.ts';
import { ask } from '../support/raw-connection.ts';
import { useCluster } from '../support/use-cluster.ts';

const cluster = await useCluster({
  nodes: 1,
  settings: { 'transaction.partition.verification.enable': false, 'transaction.state.log.num.partitions': 1 },
});
const { bootstrapServers } = cluster;

const cli = (line: string) => output(lograft(...line.split(' '), '--bootstrap-server', bootstrapServers));
const rowsOf = async (line: string) =>
  (await cli(`transactions ${line}`))
    .trim()
    .split('\n')
    .slice(1)
    .map((row) => row.split(/ +/));

test.runIf(process.env.LOGRAFT_TEST_FULL)(
  'a write that no coordinator has heard of is found hanging, and aborting it frees the partition',
  async () => {
    await createTopic(cluster, 't', { partitions: 1, replicationFactor: 1 });
    const producer = new Producer({ bootstrapServers, transactionalId: 'live' });
    onTestFinished(() => producer.close());
    await producer.ready();

    const node = cluster.node(1);
    const { producerId } = await ask(node, InitProducerId, 4, {
      transactionalId: 'lost',
      transactionTimeoutMs: 1000,
    });
    const stamp = { producerId, producerEpoch: 0, baseSequence: 0, isTransactional: true };
    const records = buildBatch([{ key: null, value: Buffer.from('stray'), timestamp: Date.now() }], stamp);
    const topicData = [{ name: 't', partitionData: [{ index: 0, records }] }];
    await ask(node, Produce, 11, { transactionalId: 'lost', acks: -1, timeoutMs: 10_000, topicData });
    await producer.transaction((tx) => tx.send({ topic: 't', value: 'held back' }));

    const any = expect.any(String);
    const hanging = await waitFor('the marker', () => rowsOf('--find-hanging'), {
      until: ([row]) => row?.[3] === '3',
    });
    expect(hanging).toEqual([
      ['t', '0', '0', '3', 'lost', '0', expect.stringMatching(/^\d+\.\d[sm]$/), 'yes'],
    ]);
    const [listed, described, producers] = await Promise.all(
      [
        '--list --transactional-id-pattern lo.*',
        '--describe --transactional-id lost',
        '--describe-producers --topic t',
      ].map(rowsOf),
    );
    expect(listed).toEqual([['lost', '1', `${producerId}`, 'Empty']]);
    expect(described).toEqual([['lost', '1', `${producerId}`, '0', 'Empty', '1000', '-', '-']]);
    expect(producers).toContainEqual(['0', `${producerId}`, '0', '-', '0', any, '0']);

    const aborted = await cli('transactions --abort --topic t --partition 0 --start-offset 0');
    expect(aborted).toBe('Aborted the transaction at offset 0 of t-0.\n');
    expect(await cli('consume --topic t --until-end --isolation-level read_committed')).toBe('held back\n');
  },
);
