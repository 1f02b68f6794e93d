// Balancing, draining and changing a replication factor, as an operator does them: with the command, on real processes.
import { expect, onTestFinished, test } from 'vitest';
import {
  adminOf,
  commandsOf,
  producerOf,
  quorums,
  valuesOf,
  Writers,
} from '../../cluster/ledgers.fixture.ts';
import { createTopic, waitForIsr, waitForPartitions } from '../../support/admin.ts';
import { lograft, type Product, type Settings, Subprocess, waitFor } from '../../support/index.ts';
import { useCluster } from '../../support/use-cluster.ts';

const LISTS = ['leader.replication.throttled.replicas', 'follower.replication.throttled.replicas'];
/** More than one fetch holds, since a throttle lets the first through. */
const BULK = Array.from({ length: 30 }, (_, index) => String(index).padEnd(100_000));

export async function movesSuite(product: Product, { isThorough }: { isThorough: boolean }): Promise<void> {
  const isLograft = product === 'lograft';
  const roles = isLograft ? (['broker', 'bookie'] as const) : (['broker'] as const);
  const cluster = await useCluster({
    product,
    nodes: [{ roles: [...roles, 'controller'] }, { roles }, { roles }],
    settings: {
      'offsets.topic.num.partitions': 3,
      'offsets.topic.replication.factor': 2,
      'auto.leader.rebalance.enable': false,
    },
  });
  const { text, json, outcome } = commandsOf(cluster);
  const start = (line: string) => {
    const command = new Subprocess(
      lograft(...line.split(' '), '--bootstrap-server', cluster.bootstrapServers),
    );
    onTestFinished(() => command.signal('SIGKILL'));
    return command;
  };
  const refusalOf = async (line: string) => {
    const { exitCode, stdout, stderr } = await outcome(line);
    expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
    return stderr;
  };

  /** Deleted when the test ends, since a balance or a drain takes in every topic. */
  async function topicOf(name: string, assignment: number[][], configs: Settings = {}): Promise<void> {
    const admin = adminOf(cluster);
    await createTopic(cluster, name, { assignment, configs });
    onTestFinished(async () => {
      if ((await admin.listTopics()).includes(name)) await admin.deleteTopic(name);
    });
  }

  async function bulkyTopic(topic: string, replicas: number[], configs: Settings = {}): Promise<void> {
    await topicOf(topic, [replicas], configs);
    await producerOf(cluster).sendMany(BULK.map((value) => ({ topic, value })));
  }

  const assignmentOf = async (topic: string) =>
    (await adminOf(cluster).describeTopics([topic]))[0]!.partitions.map(({ replicas }) => replicas);

  /** Starts a command whose one move never ends at its throttle. */
  async function stalled(line: string): Promise<Subprocess> {
    const command = start(`${line} --execute --throttle 1`);
    await command.line((each) => each.startsWith('Moved 0 of 1 partition'));
    return command;
  }

  /** Every throttle setting of the topic and of the live brokers. */
  async function throttles(topic: string): Promise<string[]> {
    const admin = adminOf(cluster);
    const brokers = cluster.brokers.filter(({ running }) => running).map(({ id }) => ({ broker: id }));
    const settings = await Promise.all([{ topic }, ...brokers].map((each) => admin.describeConfigs(each)));
    return settings
      .flat()
      .filter(({ name, source }) => name.includes('.throttled.') && source.startsWith('DYNAMIC'))
      .map(({ name, value }) => `${name}=${value}`)
      .sort();
  }

  test('a balance shows its plan, and then evens out replicas and leaders with no failed send', async () => {
    const crowded = Array.from({ length: 6 }, () => [1, 2]);
    await topicOf('crowded', crowded);
    await topicOf('busy', [[1, 2]]);
    const writers = new Writers(cluster, 'busy');

    const { brokers, isExecuted } = await json('cluster balance');
    expect(isExecuted).toBe(false);
    expect(brokers[2]).toMatchObject({ before: { replicas: 0, leaders: 0 }, after: { replicas: 4 } });
    expect(await assignmentOf('crowded')).toEqual(crowded);

    expect(await text('cluster balance --execute --throttle 50000000')).toMatch(/\nMoved \d partitions.\n$/);
    const [{ partitions }] = await adminOf(cluster).describeTopics(['crowded']);
    expect(
      partitions
        .flatMap(({ replicas }) => replicas)
        .sort((a, b) => a - b)
        .join(''),
    ).toBe('111122223333');
    await waitForPartitions(
      cluster,
      'crowded',
      'its preferred leader',
      (p) => p.leaderId === p.replicaNodes[0],
    );
    expect(
      partitions
        .map(({ replicas }) => replicas[0])
        .sort((a, b) => a - b)
        .join(''),
    ).toBe('112233');
    expect(await throttles('crowded')).toEqual([]);
    expect(await text('cluster balance')).toBe('Nothing to move.\n');
    await writers.finish();
  });

  test('a change that is interrupted goes on under its throttle, and a second run finishes it', async () => {
    await bulkyTopic('grown', [1]);
    const line = 'topics --alter --topic grown --replication-factor 3';
    const first = await stalled(line);
    first.signal('SIGINT');
    expect(await first.end()).toMatchObject({
      exitCode: 130,
      stderr: expect.stringContaining('Run this again'),
    });
    expect(await text('cluster moves')).toMatch(
      /grown +0 +1 +1,2,3 +3.0 MB .*\nA throttle of 1 B a second is set.\n$/,
    );
    expect(await throttles('grown')).toEqual(
      expect.arrayContaining([`${LISTS[0]}=0:1`, `${LISTS[1]}=0:2,0:3`]),
    );

    expect(await text(`${line} --execute --throttle 100000000`)).toMatch(/\nMoved 1 partition.\n$/);
    await waitForIsr(cluster, 'grown', [1, 2, 3]);
    expect(await throttles('grown')).toEqual([]);

    await text('topics --alter --topic grown --replication-factor 1 --execute');
    expect((await assignmentOf('grown')).flat()).toHaveLength(1);
    expect(await valuesOf(cluster, 'grown', BULK.length)).toEqual(BULK);
  });

  test.runIf(isThorough)(
    'a cancel from another terminal ends the command, and leaves things as they were',
    async () => {
      await bulkyTopic('kept', [2]);
      const command = await stalled('topics --alter --topic kept --replication-factor 2');
      expect(await text('cluster moves --cancel')).toBe('Cancelled 1 move.\n');
      expect(await command.end()).toMatchObject({
        exitCode: 1,
        stderr: expect.stringContaining('The move of kept-0 was cancelled'),
      });
      expect(await assignmentOf('kept')).toEqual([[2]]);
      expect(await throttles('kept')).toEqual([]);
      expect(await text('cluster moves')).toBe('No partition is moving.\n');
    },
  );

  test.runIf(isThorough)(
    'a move that a killed command began is turned back by the opposite command',
    async () => {
      await bulkyTopic('turned', [1, 2]);
      const command = await stalled('topics --alter --topic turned --replication-factor 3');
      command.signal('SIGKILL');
      await command.end();
      await text('topics --alter --topic turned --replication-factor 2 --execute');
      expect((await assignmentOf('turned')).flat().sort((a, b) => a - b)).toEqual([1, 2]);
      expect(await throttles('turned')).toEqual([]);
    },
  );

  test.runIf(isThorough)("an operator's own list stays, and a deleted topic holds nothing up", async () => {
    await topicOf('guarded', [[1]], { [LISTS[1]!]: '*' });
    await bulkyTopic('doomed', [1]);
    const command = await stalled('topics --alter --topic doomed --replication-factor 2');
    await adminOf(cluster).deleteTopic('doomed');
    expect((await command.end()).exitCode).toBe(0);
    expect(await throttles('guarded')).toEqual([`${LISTS[1]}=*`]);
  });

  test('what cannot be done safely is refused with the reason', async () => {
    await topicOf('wide', [[1, 2, 3]], { 'min.insync.replicas': 2 });
    const refusals = {
      'cluster drain 9 --execute': 'The cluster has no broker 9; it has 1, 2, 3.',
      'cluster unregister 3': 'Run lograft cluster drain 3 first.',
      'cluster drain 3 --execute': 'wide-0 needs 3 replicas, and only 2 brokers could hold one.',
      'topics --alter --topic wide --replication-factor 1 --execute': 'has min.insync.replicas=2',
    };
    for (const [line, reason] of Object.entries(refusals)) expect(await refusalOf(line)).toContain(reason);
    expect(await assignmentOf('wide')).toEqual([[1, 2, 3]]);
  });

  test('a dead broker is drained, internal topics too, once it has the last copy of nothing', async () => {
    const admin = adminOf(cluster);
    await bulkyTopic('copied', [3, 1]);
    await topicOf('only', [[3]]);
    await admin.alterGroupOffsets('readers', [{ topic: 'copied', partition: 0, offset: 7 }]);
    expect((await assignmentOf('__consumer_offsets')).flat()).toContain(3);
    await cluster.node(3).kill();
    await waitForPartitions(cluster, 'only', 'no leader', ({ leaderId }) => leaderId === -1);
    expect(await refusalOf('cluster drain 3 --execute')).toContain(
      'only-0 has no leader, so its last complete copy',
    );

    await admin.deleteTopic('only');
    expect(await text('cluster drain 3 --execute --throttle 50000000')).toContain('Broker 3 is drained.');
    for (const topic of ['copied', '__consumer_offsets']) await waitForIsr(cluster, topic, [1, 2]);
    expect(await throttles('copied')).toEqual([]);
    expect(await text('cluster unregister 3')).toBe('Broker 3 is unregistered.\n');
    await waitFor('broker 3 to be forgotten', async () => {
      return (await admin.describeCluster({ includeFencedBrokers: true })).brokers.length === 2;
    });
    expect(await valuesOf(cluster, 'copied', BULK.length)).toEqual(BULK);
    expect(await admin.listGroupOffsets('readers')).toMatchObject([{ offset: 7 }]);
  });

  test.runIf(isLograft)(
    'a live node hands over its replicas, its ledgers and what it owns, under writes',
    async () => {
      const admin = adminOf(cluster);
      // The drain of the test before has decommissioned it.
      await admin.decommissionBookie(3, { cancel: true });
      await topicOf('plain', [[2, 1]]);
      await topicOf('striped', [[2]], { 'storage.mode': 'ledger', ...quorums(2, 2, 2) });
      await topicOf('spread', [[1]], { 'storage.mode': 'ledger', ...quorums(3, 2, 2) });
      expect(await refusalOf('cluster drain 2')).toContain('topic spread has an ensemble of 3');
      await admin.deleteTopic('spread');
      expect(await refusalOf('topics --alter --topic striped --replication-factor 2')).toContain(
        'ledger.write.quorum',
      );

      const writers = [new Writers(cluster, 'plain'), new Writers(cluster, 'striped')];
      await waitFor('a ledger on bookie 2', async () => {
        await admin.sealLedgers('striped');
        return (await admin.describeLedgers({ bookieId: 2 })).length > 0;
      });
      const plan = await text('cluster drain 2');
      expect(plan).toMatch(/^striped +0 +2 +[13] [^]*^Would decommission bookie 2, which has \d+ ledger/m);
      expect(await text('cluster drain 2 --execute')).toContain('Broker 2 is drained. Stop it');
      expect(await refusalOf('cluster unregister 2')).toBe('Broker 2 is running. Stop it first.\n');
      expect(await admin.describeLedgers({ bookieId: 2 })).toEqual([]);

      await cluster.node(2).stop();
      expect(await text('cluster unregister 2')).toBe('Broker 2 is unregistered.\n');
      for (const each of writers) await each.progress();
      for (const each of writers) await each.finish();
    },
  );
}
