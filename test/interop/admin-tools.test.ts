// Kafka's administration tools against Lograft, and `lograft groups` and `lograft configs` beside them.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Admin, Consumer } from '@lograft/client/node';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { fill, joinWithConsumerProtocol } from '../client/admin.suite.ts';
import { createTopic, waitForTopic } from '../support/admin.ts';
import { lograft, output, run } from '../support/index.ts';
import { storedBytes } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { rowsOf, runTools } from './admin-tools/index.ts';

const cluster = await useCluster({
  nodes: 3,
  settings: { 'group.initial.rebalance.delay.ms': 0, 'offsets.topic.num.partitions': 3 },
});
const { bootstrapServers } = cluster;
const admin = new Admin({ bootstrapServers });
const scratch = mkdtempSync(join(tmpdir(), 'lograft-tools-'));
afterAll(async () => {
  await admin.close();
  rmSync(scratch, { recursive: true });
});

const wordsOf = (line: string) => [...line.split(' '), '--bootstrap-server', bootstrapServers];
const ours = (line: string) => output(lograft(...wordsOf(line)));

const kafkas = (...lines: string[]) => runTools(lines.map(wordsOf));

/** Runs each line with Kafka's tool and then with ours, and gives the rows that both print. */
async function ofBoth(...lines: string[]): Promise<string[][]> {
  const printed = (await kafkas(...lines)).map(rowsOf);
  for (const [index, line] of lines.entries())
    expect.soft(rowsOf(await ours(line)), line).toEqual(printed[index]);
  return printed;
}

function fileOf(name: string, text: string): string {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

async function filled(topic: string): Promise<number> {
  await createTopic(cluster, topic, { partitions: 2, replicationFactor: 3 });
  return fill(cluster, topic);
}

test('both topics tools add partitions', async () => {
  await createTopic(cluster, 'grown', { assignment: [[1, 2]] });
  await kafkas(
    'topics --alter --topic grown --partitions 2',
    'topics --alter --topic grown --partitions 3 --replica-assignment 1:2,2:3,3:2',
  );
  await ours('topics --alter --topic grown --partitions 4 --replica-assignment 1:2,1:2,1:2,2:1');
  await ours('topics --alter --topic grown --partitions 5');
  await waitForTopic(cluster, 'grown');
  const [described, refused] = await kafkas(
    'topics --describe --topic grown',
    'topics --alter --topic grown --partitions 2',
  );
  expect(await ours('topics --describe --topic grown')).toBe(described);
  expect(described!.match(/(?<=Replicas: )\S+/g)).toEqual(['1,2', '2,3', '3,2', '2,1', '2,3']);
  expect(refused).toContain('2 would not be an increase');
});

test('both configs tools change and describe settings', async () => {
  await createTopic(cluster, 'tuned', { partitions: 1, replicationFactor: 3, configs: { 'flush.ms': 9 } });
  const file = fileOf('tuned.properties', 'segment.ms=700000000\n');
  const altered = await ofBoth(
    'configs --alter --topic tuned --add-config retention.ms=500000000,cleanup.policy=[compact,delete] --delete-config flush.ms',
    `configs --alter --entity-type topics --entity-name tuned --add-config-file ${file}`,
    'configs --alter --entity-type brokers --entity-default --add-config log.retention.ms=900000000',
    'configs --alter --broker 2 --add-config log.index.interval.bytes=5000',
    'configs --alter --group tuners --add-config consumer.session.timeout.ms=50000',
  );
  expect(altered[0]).toEqual(['Completed updating config for topic tuned.']);
  const [topic, , brokers, , group] = await ofBoth(
    'configs --describe --topic tuned',
    'configs --describe --entity-type topics',
    'configs --describe --entity-type brokers',
    'configs --describe --broker 2 --all',
    'configs --describe --group tuners',
  );
  expect(topic!.map((row) => row.split(' ')[0])).toEqual([
    'Dynamic',
    'cleanup.policy=compact,delete',
    'retention.ms=500000000',
    'segment.ms=700000000',
  ]);
  expect(brokers!.join()).toMatch(/log.index.interval.bytes=5000 .*log.retention.ms=900000000/);
  expect(group!.join()).toContain('DYNAMIC_GROUP_CONFIG:consumer.session.timeout.ms=50000');
});

test('both groups tools list and describe groups of either protocol', async () => {
  await filled('orders');
  const consumer = new Consumer({
    bootstrapServers,
    groupId: 'classic',
    groupInstanceId: 'pod-0',
    topics: ['orders'],
    autoOffsetReset: 'earliest',
    autoCommit: false,
  });
  onTestFinished(() => consumer.close());
  await consumer.commit((await consumer[Symbol.asyncIterator]().next()).value);
  await admin.alterGroupOffsets('idle', [{ topic: 'orders', partition: 0, offset: 2 }]);
  await joinWithConsumerProtocol(admin, 'newer', 'orders');

  const [listed, withStates, , lag] = await ofBoth(
    'groups --list',
    'groups --list --state --type',
    'groups --list --state stable --type classic',
    ...['--offsets', '--verbose', '--members', '--members --verbose', '--state', '--state --verbose'].map(
      (view) => `groups --describe --all-groups ${view}`,
    ),
  );
  expect(listed).toEqual(['classic', 'idle', 'newer']);
  expect(withStates).toEqual([
    'GROUP TYPE STATE',
    'classic Classic Stable',
    'idle Classic Empty',
    'newer Consumer Stable',
  ]);
  expect(lag).toContain('idle orders 0 2 4 2 - - -');
  expect(await ours('groups --describe --group classic --history')).toMatch(
    /\(instance pod-0, client lograft at 127.0.0.1\) joined/,
  );

  for (const line of [
    'groups --delete --group classic',
    'groups --reset-offsets --group classic --all-topics --to-latest --execute',
  ])
    expect(await run(lograft(...wordsOf(line)))).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringContaining('members'),
    });
});

test('both groups tools reset offsets by every strategy, and delete them', async () => {
  const startMs = await filled('payments');
  await admin.deleteRecords([{ topic: 'payments', partition: 0, offset: 1 }]);
  const committed = [{ topic: 'payments', partition: 0, offset: 3 }];
  for (const groupId of ['a', 'b']) await admin.alterGroupOffsets(groupId, committed);
  const time = new Date(startMs + 1500).toJSON().slice(0, -1);
  const strategies = {
    '--topic payments --to-earliest': 1,
    '--topic payments --to-latest': 4,
    '--topic payments --to-current': 3,
    '--topic payments:0 --to-offset 0': 1,
    '--topic payments:0,1 --to-offset 99': 4,
    '--all-topics --shift-by -1': 2,
    [`--topic payments --to-datetime ${time}`]: 2,
    '--topic payments --by-duration PT1M': 4,
    '--topic payments --by-duration P1D': 1,
    [`--from-file ${fileOf('plan.csv', 'payments,0,2\n')}`]: 2,
  };
  const previews = await ofBoth(
    ...Object.keys(strategies).map((flags) => `groups --reset-offsets --group a --dry-run ${flags}`),
  );
  expect(previews.map((rows) => rows[1])).toEqual(
    Object.values(strategies).map((offset) => `a payments 0 ${offset}`),
  );
  expect(await admin.listGroupOffsets('a')).toEqual(committed);

  const [exported] = await ofBoth(
    'groups --reset-offsets --group a --group b --all-topics --to-earliest --dry-run --export',
  );
  const plan = fileOf('both.csv', exported!.join('\n'));
  await ours(`groups --reset-offsets --group a --from-file ${plan} --execute`);
  await kafkas('groups --reset-offsets --group b --all-topics --to-earliest --execute');
  for (const groupId of ['a', 'b'])
    expect(await admin.listGroupOffsets(groupId)).toMatchObject([{ offset: 1 }]);

  for (const groupId of ['a', 'b'])
    await admin.alterGroupOffsets(groupId, [{ topic: 'payments', partition: 1, offset: 0 }]);
  const deletions = (groupId: string) => [
    `groups --delete-offsets --group ${groupId} --topic payments:0`,
    `groups --delete --group ${groupId}`,
  ];
  const printed = await kafkas(...deletions('a'));
  for (const [index, line] of deletions('b').entries())
    expect(rowsOf(await ours(line))).toEqual(rowsOf(printed[index]!.replace(/\ba\b/, 'b')));
  expect((await admin.listGroups()).filter(({ groupId }) => groupId.length === 1)).toEqual([]);
});

test("Kafka's tools delete records, and show offsets, log directories and the format version", async () => {
  const assignment = [
    [1, 2],
    [2, 3],
  ];
  await createTopic(cluster, 'events', { assignment });
  await fill(cluster, 'events');
  const file = fileOf(
    'offsets.json',
    JSON.stringify({ version: 1, partitions: [{ topic: 'events', partition: 0, offset: 3 }] }),
  );
  const [deleted, earliest, all, chosen, unknown, features] = await runTools([
    wordsOf(`delete-records --offset-json-file ${file}`),
    wordsOf('get-offsets --topic events --time earliest'),
    wordsOf('log-dirs --describe'),
    wordsOf('log-dirs --describe --topic-list events --broker-list 1,3'),
    wordsOf('log-dirs --describe --topic-list absent --broker-list 2'),
    ['features', '--bootstrap-server', bootstrapServers, 'describe'],
  ]);
  expect(deleted).toContain('partition: events-0\tlow_watermark: 3');
  expect(earliest).toBe('events:0:3\nevents:1:0\n');

  const brokersIn = (printed: string) => JSON.parse(printed.trim().split('\n').at(-1)!).brokers;
  const described = (broker: number, partitions: unknown) => ({
    broker,
    logDirs: [{ logDir: cluster.node(broker).dataDirectory, error: null, partitions }],
  });
  const replicasOn = (broker: number) =>
    [0, 1]
      .filter((index) => assignment[index]!.includes(broker))
      .map((index) => ({
        partition: `events-${index}`,
        size: storedBytes(cluster.node(broker), 'events', index).length,
        offsetLag: 0,
        isFuture: false,
      }));
  expect(replicasOn(1)[0]!.size).toBeGreaterThan(0);
  expect(brokersIn(all!)).toEqual(
    [1, 2, 3].map((id) => described(id, expect.arrayContaining(replicasOn(id)))),
  );
  expect(brokersIn(chosen!)).toEqual([1, 3].map((id) => described(id, replicasOn(id))));
  expect(brokersIn(unknown!)).toEqual([described(2, [])]);
  expect(rowsOf(features!.replaceAll('\t', ' '))[0]).toBe(
    'Feature: format.version SupportedMinVersion: 1 SupportedMaxVersion: 1 FinalizedVersionLevel: 1 Epoch: 1',
  );
});
