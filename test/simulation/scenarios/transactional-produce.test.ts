// What Produce lets into a transaction, in the older protocol and in the newer.
import { TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import { buildBatch, errorName, FindCoordinator, Produce } from '@lograft/protocol';
import { expect } from 'vitest';
import type { Cluster } from '../cluster.ts';
import { TransactionalEpoch, type TransactionProtocol } from '../raw-transactions.ts';
import { stable } from './partition-transactions.fixture.ts';
import { move } from './reassignment.fixture.ts';
import { story, TOPIC } from './replication.fixture.ts';

const SETTING = { settings: { 'transaction.state.log.num.partitions': 1 } };

/** A producer whose every request is answered before the story goes on. */
async function transactor(cluster: Cluster, protocol: TransactionProtocol, coordinatorIds?: number[]) {
  const { client } = cluster;
  await cluster.run(
    client.ask(cluster.node(1), FindCoordinator, 3, { key: 'id', keyType: 1, coordinatorKeys: [] }),
  );
  await cluster.settle();
  if (coordinatorIds) await move(cluster, coordinatorIds, TRANSACTIONS_TOPIC);
  const coordinator = cluster.leader(TRANSACTIONS_TOPIC);
  const options = { protocol, transactionalId: 'id', transactionTimeoutMs: 60_000 };
  const first = (await cluster.run(TransactionalEpoch.take(client, coordinator, options)))!;
  const add = async (epoch: TransactionalEpoch) =>
    expect(await cluster.run(epoch.add(client, coordinator, TOPIC))).toBe('NONE');
  return {
    first,
    add,
    write: async (epoch: TransactionalEpoch, value: string) => {
      await add(epoch);
      expect((await cluster.produce(TOPIC, value, epoch.nextBatch(TOPIC))).error).toBe('NONE');
    },
    end: async (epoch: TransactionalEpoch, outcome: 'commit' | 'abort') => {
      const answer = await cluster.run(epoch.end(client, coordinator, outcome));
      await cluster.advance(100);
      return answer;
    },
  };
}

for (const [protocol, refusal] of [
  ['older', 'TRANSACTION_ABORTABLE'],
  ['newer', 'INVALID_PRODUCER_EPOCH'],
] as const) {
  story(
    `in the ${protocol} protocol, a write that comes after its abort opens no transaction`,
    SETTING,
    async (cluster, a) => {
      const { first, write, end } = await transactor(cluster, protocol);
      await write(first, 'in time');
      const late = first.nextBatch(TOPIC);
      await end(first, 'abort');
      expect((await cluster.produce(TOPIC, 'late', late)).error).toBe(refusal);
      expect(a.values(TOPIC)).toEqual(['in time', 'abort']);
    },
  );
}

/** A write of an aborted transaction arrives once the next has begun, which then commits. */
async function delayWrite(cluster: Cluster, protocol: TransactionProtocol) {
  const { first, add, write, end } = await transactor(cluster, protocol);
  await add(first);
  const late = first.nextBatch(TOPIC);
  const second = (await end(first, 'abort')).next!;
  await add(second);
  await cluster.produce(TOPIC, 'aborted', late);
  await write(second, 'committed');
  await end(second, 'commit');
  return (await stable(cluster)).values;
}

/** A second copy of a commit arrives in the middle of the next transaction, which is then aborted. */
async function delayCommit(cluster: Cluster, protocol: TransactionProtocol) {
  const { first, write, end } = await transactor(cluster, protocol);
  await write(first, 'committed');
  const second = (await end(first, 'commit')).next!;
  await write(second, 'aborted');
  await end(first, 'commit');
  await end(second, 'abort');
  return (await stable(cluster)).values;
}

// No broker can tell two transactions of one epoch apart, so a client that keeps its epoch is exposed, as on Kafka.
story(
  'in the older protocol, a late write or a late commit joins the next transaction',
  SETTING,
  async (cluster) => {
    expect(await delayWrite(cluster, 'older')).toEqual(['aborted', 'committed']);
    expect((await delayCommit(cluster, 'older')).slice(2)).toEqual(['committed', 'aborted']);
  },
);

story('in the newer protocol, neither does', SETTING, async (cluster) => {
  expect(await delayWrite(cluster, 'newer')).toEqual(['committed']);
  expect((await delayCommit(cluster, 'newer')).slice(1)).toEqual(['committed']);
});

story(
  'batches that are pipelined behind the one that waits for the coordinator stay in order',
  SETTING,
  async (cluster, a) => {
    const { first } = await transactor(cluster, 'newer');
    const sent = ['one', 'two', 'three'].map((value) =>
      cluster.client.produce(a, TOPIC, [value], first.nextBatch(TOPIC)),
    );
    expect((await cluster.run(Promise.all(sent))).map(({ offset }) => offset)).toEqual([0, 1, 2]);
  },
);

story(
  'a request that names no transactional id, or mixes producers, is refused whole',
  SETTING,
  async (cluster, a) => {
    const { first } = await transactor(cluster, 'newer');
    const { producerId, producerEpoch } = first.producer;
    const batch = (options = {}) =>
      buildBatch(
        [{ key: null, value: Buffer.from('v'), timestamp: cluster.client.host.clock.wallMs() }],
        options,
      );
    const own = { producerId, producerEpoch, baseSequence: 0, isTransactional: true };
    const errorsOf = async (transactionalId: string | null, ...batches: Buffer[]) => {
      const topicData = [{ name: TOPIC, partitionData: batches.map((records) => ({ index: 0, records })) }];
      const response = await cluster.run(
        cluster.client.ask(a, Produce, 12, { transactionalId, acks: -1, timeoutMs: 1000, topicData }),
      );
      return new Set(response!.responses[0]!.partitionResponses.map(({ errorCode }) => errorName(errorCode)));
    };
    expect(await errorsOf(null, batch(), batch(own))).toEqual(
      new Set(['TRANSACTIONAL_ID_AUTHORIZATION_FAILED']),
    );
    expect(await errorsOf('id', batch(own), batch({ ...own, producerId: producerId + 1n }))).toEqual(
      new Set(['INVALID_PRODUCER_ID_MAPPING']),
    );
    expect(a.values(TOPIC)).toEqual([]);
  },
);

story(
  'a deposed leader that has missed a marker sends the next transaction elsewhere, and does not fail it',
  { ...SETTING, brokers: 4, replicas: [4, 2, 3] },
  async (cluster) => {
    const { first, write, end } = await transactor(cluster, 'newer', [1, 2, 3]);
    const deposed = cluster.leader(TOPIC);
    expect(cluster.leader(TRANSACTIONS_TOPIC)).not.toBe(deposed);
    await write(first, 'one');
    cluster.separate(deposed, cluster.controller!);
    await cluster.leaderChange(TOPIC);
    const second = (await end(first, 'commit')).next!;

    const batch = second.nextBatch(TOPIC);
    expect((await cluster.produce(TOPIC, 'two', { ...batch, to: deposed })).error).toBe(
      'NOT_LEADER_OR_FOLLOWER',
    );
    expect((await cluster.produce(TOPIC, 'two', batch)).error).toBe('NONE');
    await end(second, 'commit');
    expect((await stable(cluster)).values).toEqual(['one', 'two']);
  },
);
