import { describe, expect, onTestFinished, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { committedOffsets } from '../support/groups.ts';
import { javaProgram, output, STORAGE_MODES, waitFor } from '../support/index.ts';
import { waitForEnds } from '../support/transactions.ts';
import { useCluster } from '../support/use-cluster.ts';
import { Application, java, type Peer, PEERS, type Session } from './transactions/index.ts';

const FENCED = /fenced|PRODUCER_EPOCH|ProducerEpoch|old epoch/i;

const cluster = await useCluster({
  nodes: 3,
  storage: 'isr',
  settings: {
    'group.initial.rebalance.delay.ms': 0,
    'group.consumer.min.heartbeat.interval.ms': 100,
    'group.consumer.heartbeat.interval.ms': 100,
    'offsets.topic.num.partitions': 3,
    'transaction.state.log.num.partitions': 3,
  },
});

async function start(peer: Peer): Promise<Application> {
  const application = await Application.start(peer, cluster.bootstrapServers);
  onTestFinished(() => application.kill());
  return application;
}

async function newTopic(name: string, mode: string): Promise<string> {
  const configs = mode === 'isr' ? undefined : { 'storage.mode': mode };
  await createTopic(cluster, name, { partitions: 1, replicationFactor: cluster.brokers.length, configs });
  return name;
}

/** Begins a transaction that has `TOPIC:VALUE` in each topic. */
async function write(session: Session, topics: string[], value: string): Promise<void> {
  await session('begin');
  for (const topic of topics) await session('send', topic, `${topic}:${value}`);
}

describe.each(PEERS)('$name', (peer) => {
  test.for([
    ['isr', 'isr'],
    ['ledger', 'ledger'],
    ['isr', 'ledger'],
  ])('commits, aborts and is fenced, in transactions that span %s and %s topics', async (modes) => {
    const id = [peer.name, ...modes].join('-');
    const topics = await Promise.all(modes.map((mode, index) => newTopic(`${id}-${index}`, mode)));
    const application = await start(peer);
    const expectEnds = (lastStableOffset: number, highWatermark: number) =>
      Promise.all(topics.map((topic) => waitForEnds(cluster, topic, { lastStableOffset, highWatermark })));
    async function expectNext(reader: Session, ...values: string[]) {
      const taken = await reader('take', topics.length * values.length);
      for (const topic of topics) {
        expect(taken.filter((value) => value.startsWith(topic))).toEqual(
          values.map((value) => `${topic}:${value}`),
        );
      }
    }
    const follower = await application.open(`${id}-follower`, `${id}-follower`, 'classic', ...topics);

    const first = await application.open(id);
    for (const [value, end] of Object.entries({ one: 'commit', unwanted: 'abort', two: 'commit' })) {
      await write(first, topics, value);
      await first(end);
    }
    await write(first, topics, 'overtaken');
    await expectEnds(6, 7);
    await expectNext(follower, 'one', 'two');

    const second = await application.open(id);
    await write(second, topics, 'three');
    await expect(first('commit')).rejects.toThrow(FENCED);
    await second('commit');
    await write(second, topics, 'overtaken-too');

    const third = await application.open(id);
    await write(third, topics, 'four');
    await expect(second('send', topics[1]!, 'from-a-zombie')).rejects.toThrow(FENCED);
    await third('commit');

    // Seven records and seven markers: neither zombie added anything.
    await expectEnds(14, 14);
    await expectNext(follower, 'three', 'four');
    const latecomer = await application.open(`${id}-latecomer`, `${id}-latecomer`, 'classic', ...topics);
    await expectNext(latecomer, 'one', 'two', 'three', 'four');
  });

  test.for(peer.protocols)(
    'commits the offsets of a %s group with its output, or not at all',
    async (protocol) => {
      const id = `${peer.name}-${protocol}`;
      const [source, sink] = await Promise.all([
        newTopic(`${id}-in`, 'ledger'),
        newTopic(`${id}-out`, 'isr'),
      ]);
      const application = await start(peer);
      const feeder = await application.open(`${id}-feeder`);
      async function feed(value: string) {
        await write(feeder, [source], value);
        await feeder('commit');
      }
      /** Each is a new member, which starts where the group's offset is. */
      async function copyOne(end: 'commit' | 'abort') {
        const copier = await application.open(id, id, protocol, source);
        const [value] = await copier('take', 1);
        await write(copier, [sink], value!);
        await copier(end);
        await copier('close');
        return value;
      }

      const expectOffset = (offset: number) =>
        waitFor(`offset ${offset}`, () => committedOffsets(cluster, id, source), {
          until: ([found]) => found === offset,
        });

      await feed('one');
      expect(await copyOne('commit')).toBe(`${source}:one`);
      await expectOffset(1);
      await feed('two');
      expect(await copyOne('abort')).toBe(`${source}:two`);
      expect(await copyOne('commit')).toBe(`${source}:two`);

      await expectOffset(3);
      await waitForEnds(cluster, sink, { lastStableOffset: 6, highWatermark: 6 });
      const reader = await application.open(`${id}-reader`, `${id}-reader`, protocol, sink);
      expect(await reader('take', 2)).toEqual([`${sink}:${source}:one`, `${sink}:${source}:two`]);
    },
  );
});

/** The rows that `kafka-transactions` prints for each of these command lines, by the names of their columns. */
async function transactionsTool(...lines: string[]): Promise<Record<string, string>[][]> {
  const prefix = ['TransactionsCommand', '--bootstrap-server', cluster.bootstrapServers];
  const input = lines.map((line) => [...prefix, ...line.split(' ')].join('\t')).join('\n');
  const printed = await output(await javaProgram(new URL('admin-tools/RunTools.java', import.meta.url)), {
    input,
  });
  return printed.split('\0', lines.length).map((table) => {
    const [names, ...rows] = table
      .trim()
      .split('\n')
      .map((row) => row.trim().split(/\s+/));
    if (names![0] !== '' && rows.length === 0) expect(names).toContain('ProducerId');
    return rows.map((cells) => Object.fromEntries(names!.map((name, index) => [name, cells[index]!])));
  });
}

test.for(STORAGE_MODES)("Kafka's tool finds and ends transactions on %s topics", async (mode) => {
  const topic = await newTopic(`held-${mode}`, mode);
  const [older, newer] = [`${topic}-older`, `${topic}-newer`];
  const application = await start(java);
  await write(await application.open(older), [topic], 'older');
  const victim = await application.open(newer);
  await write(victim, [topic], 'newer');
  const place = `--topic ${topic} --partition 0`;

  const [listed, described, producers, hanging] = await transactionsTool(
    'list',
    `describe --transactional-id ${older}`,
    `describe-producers ${place}`,
    `find-hanging ${place} --max-transaction-timeout 0`,
  );
  const ongoing = { TransactionalId: older, TransactionState: 'Ongoing' };
  expect(described).toMatchObject([
    { ...ongoing, TopicPartitions: `${topic}-0`, TransactionTimeoutMs: '60000' },
  ]);
  const { ProducerId, ProducerEpoch, CoordinatorId } = described![0]!;
  expect(listed).toContainEqual({ ...ongoing, ProducerId, Coordinator: CoordinatorId });
  expect(producers).toHaveLength(2);
  expect(producers).toContainEqual(
    expect.objectContaining({ ProducerId, ProducerEpoch, CurrentTransactionStartOffset: '0' }),
  );
  expect(hanging, 'both are known to their coordinators').toEqual([]);

  await transactionsTool(`abort ${place} --start-offset 0`);
  await waitForEnds(cluster, topic, { lastStableOffset: 1, highWatermark: 3 });
  await transactionsTool(`forceTerminateTransaction --transactionalId ${newer}`);
  await waitForEnds(cluster, topic, { lastStableOffset: 4, highWatermark: 4 });
  await expect(victim('commit')).rejects.toThrow(FENCED);

  const reader = await application.open(`${topic}-reader`, topic, 'classic', topic);
  await write(reader, [topic], 'last');
  await reader('commit');
  expect(await reader('take', 1)).toEqual([`${topic}:last`]);
});
