// What a transaction keeps when its coordinator fails, or its markers go astray.
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import { Connection, errorName, WriteTxnMarkers } from '@lograft/protocol';
import { expect } from 'vitest';
import { AppendMarkers } from '../../../packages/broker/src/internals.fixture.ts';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import { recoverAll, story, TOPIC } from './replication.fixture.ts';
import { Transactor } from './transaction-coordinator.fixture.ts';

const settings = {
  'offsets.topic.num.partitions': 1,
  'offsets.topic.segment.bytes': 1024 * 1024,
  'transaction.state.log.num.partitions': 1,
  'log.cleaner.backoff.ms': 100,
};
const OTHER = 'refunds';

const lengthOf = (node: ClusterNode, topic: string) => node.batches(topic).length;

/** A topic whose leader is not the coordinator. */
async function remoteTopic(cluster: Cluster, transactor: Transactor) {
  const others = cluster.brokers.filter((node) => node !== transactor.coordinator);
  return cluster.topic(OTHER, { replicas: [...others, transactor.coordinator].map(({ id }) => id) });
}

for (const protocol of ['older', 'newer'] as const) {
  story(
    `a commit is whole or absent, at whichever step its coordinator dies (${protocol})`,
    { settings },
    async (cluster) => {
      await cluster.topic(OTHER, { replicas: [2, 3, 1] });
      const transactor = await Transactor.start(cluster, protocol);
      const written = [TOPIC, OTHER, OFFSETS_TOPIC];
      type Growth = (topic: string, node?: ClusterNode) => number;
      const steps: [
        name: string,
        isReached: (grown: Growth, isAnswered: boolean) => boolean,
        commits: boolean,
      ][] = [
        ['only it has the outcome', (grown) => grown(TRANSACTIONS_TOPIC) > 0, false],
        [
          'all have the outcome',
          (grown) => cluster.brokers.every((node) => grown(TRANSACTIONS_TOPIC, node) > 0),
          true,
        ],
        ['it has answered', (_, isAnswered) => isAnswered, true],
        ['one marker is written', (grown) => written.some((topic) => grown(topic) > 0), true],
        ['all markers are written', (grown) => written.every((topic) => grown(topic) > 0), true],
        ['only it knows that all is done', (grown) => grown(TRANSACTIONS_TOPIC) > 1, true],
      ];
      const values: string[] = [];
      for (const [position, [name, isReached, commits]] of steps.entries()) {
        await transactor.init();
        for (const topic of [TOPIC, OTHER]) await transactor.write(topic, name);
        await transactor.commitOffset(position);
        const before = new Map(
          [...written, TRANSACTIONS_TOPIC].map((topic) => [topic, lengthOf(cluster.leader(topic), topic)]),
        );
        const grown: Growth = (topic, node = cluster.leader(topic)) =>
          lengthOf(node, topic) - before.get(topic)!;
        let isAnswered = false;
        void transactor.sendEnd(true).then(() => (isAnswered = true));
        await cluster.until(() => isReached(grown, isAnswered));
        const doomed = transactor.coordinator;
        cluster.isolate(doomed);
        doomed.kill();
        await cluster.leaderChange(TRANSACTIONS_TOPIC);
        await recoverAll(cluster);

        expect(await transactor.untilComplete(), name).toBe(commits ? 'CompleteCommit' : 'CompleteAbort');
        if (commits) values.push(name);
        for (const topic of [TOPIC, OTHER])
          expect(await transactor.read(topic), name).toEqual({ values, isOpen: false });
        expect(await transactor.stableOffset(), name).toBe(commits ? position : -1);
      }
    },
  );

  story(
    `a deposed coordinator neither confirms nor denies a commit (${protocol})`,
    { settings },
    async (cluster) => {
      const transactor = await Transactor.start(cluster, protocol);
      await remoteTopic(cluster, transactor);
      await transactor.write(OTHER, 'first');
      await transactor.end(true);
      const deposed = transactor.coordinator;
      cluster.isolate(deposed);
      await cluster.leaderChange(TRANSACTIONS_TOPIC);
      await transactor.write(OTHER, 'second');
      // All that it knows of is the first transaction.
      expect(await cluster.run(transactor.sendEnd(true, deposed, 10_000))).toBe('COORDINATOR_NOT_AVAILABLE');
      await transactor.end(true);
      expect(await transactor.read(OTHER)).toEqual({ values: ['first', 'second'], isOpen: false });
    },
  );
}

story(
  'a coordinator that slept through its markers cannot end the next transaction',
  { settings },
  async (cluster) => {
    const transactor = await Transactor.start(cluster, 'older');
    const { leader } = await remoteTopic(cluster, transactor);
    await transactor.write(OTHER, 'first');
    const zombie = transactor.coordinator;
    cluster.separate(zombie, leader);
    // The outcome is committed once the leader has left the ISR, and the marker then has no way to it.
    await cluster.run(transactor.sendEnd(true));
    while ((await transactor.state()) !== 'PrepareCommit') await cluster.advance(500);
    expect(await transactor.read(OTHER)).toEqual({ values: [], isOpen: true });
    zombie.machine.pause();
    cluster.world.network.heal();
    await cluster.leaderChange(TRANSACTIONS_TOPIC);
    await transactor.untilComplete();
    await transactor.write(OTHER, 'second');
    zombie.machine.resume();
    await cluster.advance(3000);
    expect(await transactor.read(OTHER)).toEqual({ values: ['first'], isOpen: true });
    await transactor.end(false);
    expect(await transactor.read(OTHER)).toEqual({ values: ['first'], isOpen: false });
  },
);

story('a late copy of a marker cannot end the next transaction', { settings }, async (cluster) => {
  const transactor = await Transactor.start(cluster, 'older');
  const { leader } = await remoteTopic(cluster, transactor);
  const { coordinator } = transactor;
  for (const value of ['first', 'second']) {
    await transactor.write(OTHER, value);
    await transactor.end(true);
    cluster.world.network.reset(coordinator.machine.name, leader.machine.name);
    await cluster.settle();
  }
  await transactor.write(OTHER, 'third');

  const { leaderEpoch } = cluster.state(OTHER);
  const coordinatorEpoch = cluster.state(TRANSACTIONS_TOPIC).leaderEpoch;
  const marker = { ...transactor.identity, coordinatorEpoch, isCommit: true, bumpsEpoch: false };
  const deliver = async (number: number, epoch: number) => {
    const { peerEndpoint } = cluster.image!.brokers.get(leader.id)!;
    const connection = await Connection.open(cluster.client.host, peerEndpoint, {
      clientId: 'late',
      connectTimeoutMs: 1000,
    });
    const link = { brokerId: coordinator.id, brokerEpoch: coordinator.brokerEpoch!, number };
    const items = [{ topic: OTHER, index: 0, leaderEpoch: epoch, marker }];
    return connection.request(AppendMarkers, 0, { link, items }, 5000).then(
      ({ errorCodes }) => errorName(errorCodes[0]!),
      () => 'closed',
    );
  };
  expect(await cluster.run(deliver(0, leaderEpoch))).toBe('closed');
  expect(await cluster.run(deliver(1, leaderEpoch + 1))).toBe('UNKNOWN_LEADER_EPOCH');
  expect(await transactor.read(OTHER)).toEqual({ values: ['first', 'second'], isOpen: true });
  // The same copy, on the connection in use.
  expect(await cluster.run(deliver(1, leaderEpoch))).toBe('NONE');
  expect(await transactor.read(OTHER)).toMatchObject({ isOpen: false });
});

story(
  'a write whose coordinator has died gets an error that every client retries',
  { settings },
  async (cluster) => {
    const transactor = await Transactor.start(cluster, 'older');
    await remoteTopic(cluster, transactor);
    expect(await transactor.add(OTHER)).toBe('NONE');
    transactor.coordinator.powerCut();
    expect(await transactor.produce(OTHER, 'value')).toBe('NOT_ENOUGH_REPLICAS');
    await recoverAll(cluster);
    expect(await transactor.produce(OTHER, 'value')).toBe('NONE');
    await transactor.end(true);
    expect(await transactor.read(OTHER)).toEqual({ values: ['value'], isOpen: false });
  },
);

story(
  'a marker waits for a partition that is down, and not for one that was deleted',
  { settings },
  async (cluster) => {
    const transactor = await Transactor.start(cluster, 'newer');
    const away = cluster.brokers.find((node) => node !== transactor.coordinator)!;
    await cluster.topic(OTHER, { replicas: [away.id] });
    for (const topic of [TOPIC, OTHER]) await transactor.write(topic, 'value');
    await cluster.run(cluster.admin.deleteTopic(TOPIC));
    away.kill();
    expect(await cluster.run(transactor.sendEnd(true))).toBe('NONE');
    await cluster.advance(40_000);
    expect(await transactor.state()).toBe('PrepareCommit');
    expect(cluster.logged(/cannot end in refunds-0 yet/)).toHaveLength(1);
    await recoverAll(cluster);
    expect(await transactor.untilComplete()).toBe('CompleteCommit');
    expect(await transactor.read(OTHER)).toEqual({ values: ['value'], isOpen: false });
  },
);

story(
  'compaction keeps committed offsets, drops aborted ones and leaves pending ones',
  { settings },
  async (cluster) => {
    const transactor = await Transactor.start(cluster, 'newer');
    for (const [offset, commits] of [true, true, false, false].entries()) {
      await transactor.commitOffset(offset, 200);
      await transactor.end(commits);
    }
    await transactor.commitOffset(9, 200);
    const largeCount = (node: ClusterNode) =>
      node.batches(OFFSETS_TOPIC).filter(({ header }) => header.recordCount === 200).length;
    await cluster.until(() => cluster.brokers.every((node) => largeCount(node) <= 2));
    cluster.leader(OFFSETS_TOPIC).kill();
    await cluster.leaderChange(OFFSETS_TOPIC);
    await recoverAll(cluster);
    expect(await transactor.stableOffset()).toBe('UNSTABLE_OFFSET_COMMIT');
    await transactor.end(false);
    expect(await transactor.stableOffset()).toBe(1);
  },
);

story(
  'a deposed coordinator cannot vouch for a write whose transaction has ended',
  { settings },
  async (cluster) => {
    const transactor = await Transactor.start(cluster, 'older');
    const { leader } = await remoteTopic(cluster, transactor);
    await transactor.write(OTHER, 'aborted');
    // The marker of a successor, of whom neither the coordinator nor the leader has heard otherwise.
    const coordinatorEpoch = cluster.state(TRANSACTIONS_TOPIC).leaderEpoch + 1;
    const topics = [{ name: OTHER, partitionIndexes: [0] }];
    const markers = [{ ...transactor.identity, coordinatorEpoch, transactionResult: false, topics }];
    await cluster.run(cluster.client.ask(leader, WriteTxnMarkers, 1, { markers }));
    expect(await transactor.state()).toBe('Ongoing');
    expect(await transactor.produce(OTHER, 'late')).toBe('NOT_ENOUGH_REPLICAS');
    expect(await transactor.read(OTHER)).toEqual({ values: [], isOpen: false });
  },
);
