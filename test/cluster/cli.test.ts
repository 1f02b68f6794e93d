import { cp, mkdir, readFile, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createTopic, waitForIsr, waitForTopic } from '../support/admin.ts';
import {
  Cluster,
  freePort,
  lograft,
  output,
  run,
  Subprocess,
  temporaryDirectory,
  waitFor,
} from '../support/index.ts';
import {
  batchesIn,
  CODECS,
  partitionDirectory,
  segmentFiles,
  storedBytes,
} from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';

const cluster = await useCluster({ nodes: 3 });

/** A command against the cluster, with its flags apart by spaces. */
const command = (line) => lograft(...line.split(' '), '--bootstrap-server', cluster.bootstrapServers);
const cli = (line, input = '') => output(command(line), { input });

async function expectRefusal(commandLine, cause, input = '') {
  const { exitCode, stderr } = await run(commandLine, { input });
  expect(stderr).toMatch(cause);
  expect(stderr).toMatch(/^[^\n]+[.?]\n$/);
  expect(exitCode).toBe(1);
}

test('tells its version, and its flags', async () => {
  expect(await output(lograft('--version'))).toMatch(/^\d+\.\d+\.\d+\S*\n$/);
  expect(await output(lograft('--help'))).toContain('dump-log');
  expect(await output(lograft('topics', '--help'))).toContain('--replica-shift');
});

describe('topics', () => {
  test('creates, lists, describes and deletes', async () => {
    const create = 'topics --create --topic 4p2r --partitions 4 --replication-factor 2 --config flush.ms=500';
    expect(await cli(`${create} --start-index 1 --replica-shift 1`)).toBe('Created topic 4p2r.\n');
    expect(await cli(`${create} --if-not-exists`)).toBe('');
    await expectRefusal(command(create), /already exists/);
    await waitForTopic(cluster, '4p2r');
    expect(await cli('topics --list --topic .p.r')).toBe('4p2r\n');

    const description = await cli('topics --describe --topic 4p2r');
    const id = /TopicId: (\S+)/.exec(description)![1];
    const row = (replicas, partition) =>
      `\tTopic: 4p2r\tPartition: ${partition}\tLeader: ${replicas[0]}\tReplicas: ${replicas}\tIsr: ${replicas}` +
      '\tElr: \tLastKnownElr: \n';
    expect(description).toBe(
      `Topic: 4p2r\tTopicId: ${id}\tPartitionCount: 4\tReplicationFactor: 2\tConfigs: flush.ms=500\n` +
        ['2,1', '3,2', '1,3', '2,3'].map(row).join(''),
    );
    expect(await cli(`topics --describe --topic-id ${id}`)).toBe(description);

    expect(await cli('topics --delete --topic 4p.*')).toBe('');
    await waitFor('the topic to go', async () => (await cli('topics --list --topic 4p2r')) === '\n');
    expect(await cli('topics --delete --topic 4p2r --if-exists')).toBe('');
  });

  test('--replicas shows a dead follower as out of sync, and the others at the high watermark', async () => {
    await createTopic(cluster, 'lagging', { assignment: [[1, 2, 3]] });
    await cluster.node(3).kill();
    await waitForIsr(cluster, 'lagging', [1, 2]);
    await cli('produce --topic lagging', 'a\nb\n');
    expect(await cli('topics --describe --topic lagging --replicas --under-replicated-partitions')).toBe(
      '\tTopic: lagging\tPartition: 0\tLeader: 1\tReplicas: 1,2,3\tIsr: 1,2\tElr: \tLastKnownElr: ' +
        '\tOsr: 3\tLeo: 1=2,2=2,3=N/A\tHw: 2\n',
    );
  });

  test.for([
    ['--create --topic a/b', /a\/b/],
    ['--create --topic wide --replication-factor 4', /\b4\b.*\b3\b/],
    ['--create --topic wide --partitions 1 --replication-factor 4 --start-index 0', /\b4\b.*\b3\b/],
    ['--create --topic typo --config segment.byte=1', /did you mean segment\.bytes/],
    ['--describe --topic absent', /'absent' does not exist/],
    ['--list --topics x', /the nearest is --topic/],
  ])('%s is refused in one sentence', ([flags, cause]) => expectRefusal(command(`topics ${flags}`), cause));
});

describe('produce and consume', () => {
  test('each codec is the one that is stored', async () => {
    await createTopic(cluster, 'codecs', { assignment: [[1, 2, 3]] });
    const line = `${'é'.repeat(200)}\n`;
    for (const codec of CODECS) await cli(`produce --topic codecs --compression-codec ${codec}`, line);
    expect(await cli('consume --topic codecs --until-end')).toBe(line.repeat(CODECS.length));
    expect(batchesIn(storedBytes(cluster.node(1), 'codecs')).map(({ codec }) => codec)).toEqual(CODECS);
  });

  test('a missing topic, partition or file is named', async () => {
    await createTopic(cluster, 'ranges', { partitions: 2, replicationFactor: 3 });
    await expectRefusal(command('consume --topic ranges --partition 2'), /0 to 1/);
    await expectRefusal(command('consume --topic absent --timeout-ms 1'), /"absent"/);
    await expectRefusal(command('produce --topic ranges absent.txt'), /"absent.txt": no such file/);
  });

  test('each names a broker that it cannot reach', async () => {
    const address = `127.0.0.1:${await freePort()}`;
    // Together, since each tries for 3 s.
    const refusals = ['topics --list', 'produce --topic t', 'consume --topic t --timeout-ms 1'].map((line) =>
      expectRefusal(lograft(...line.split(' '), '--bootstrap-server', address), address, 'a\n'),
    );
    await Promise.all(refusals);
  });
});

test('dump-log prints all three kinds of file, and fails on a damaged one', async () => {
  await cli('topics --create --topic dumped --replica-assignment 1 --config index.interval.bytes=1');
  for (const line of ['a', 'b', 'c']) await cli('produce --topic dumped', line);
  expect(await cluster.node(1).stop()).toBe(0);
  const copy = temporaryDirectory();
  await cp(partitionDirectory(cluster.node(1), 'dumped'), copy, { recursive: true });
  const files = ['.log', '.index', '.timeindex'].flatMap((extension) => segmentFiles(copy, extension));

  const dump = await output(lograft('dump-log', '--print-data-log', '--files', files.join(',')));
  expect(dump.match(/payload: \w/g)).toEqual(['payload: a', 'payload: b', 'payload: c']);
  expect(dump).toMatch(/^offset: 2 position: 138$/m);
  expect(dump).toMatch(/^timestamp: \d+ offset: 2$/m);

  await truncate(files[0], 100);
  await expectRefusal(
    lograft('dump-log', '--files', files[0]),
    /is damaged: no whole batch starts at position 69/,
  );
});

describe('server', () => {
  /** The settings of a one-node cluster that nobody has started. */
  async function loneNode() {
    const lone = await Cluster.create({ nodes: 1 });
    onTestFinished(() => lone.destroy());
    return lone.node(1);
  }

  test('starts from a file as people save it, and names the settings without effect once', async () => {
    const node = await loneNode();
    const clean = `${await readFile(node.settingsFile, 'utf8')}num.io.threads=8\nnum.network.threads=3\n`;
    const saved = `${clean}delete.topic.enable: TRUE\n`.replaceAll('=', ' = ').replaceAll(',', ',\\\n  ');
    await writeFile(node.settingsFile, `\uFEFF${saved.replaceAll('\n', '  \r\n')}`);
    await node.start();
    expect(node.log.filter((line) => line.includes('num.io.threads'))).toEqual([
      expect.stringContaining('num.network.threads'),
    ]);
    expect(await node.stop()).toBe(0);
  });

  test('refuses a mistyped key or value with its place and the nearest valid one', async () => {
    const file = join(temporaryDirectory(), 'typo.properties');
    await expectRefusal(lograft('server', file), /there is no such file/);
    await writeFile(file, 'node.id=1\n\nnum.partition=3\n');
    await expectRefusal(
      lograft('server', file),
      `${file}:3: "num.partition" is not a setting; did you mean num.partitions?`,
    );
    const overridden = lograft(
      'server',
      (await loneNode()).settingsFile,
      '--override',
      'process.roles=brokers',
    );
    await expectRefusal(overridden, /^--override: .*did you mean broker\?/);
  });

  test('a variable wins over the file, and --override over both', async () => {
    const { settingsFile } = await loneNode();
    const env = { LOGRAFT_NODE_ID: '2' };
    const start = (...args) => run(lograft('server', settingsFile, ...args), { env });
    const [byVariable, byFlag] = await Promise.all([start(), start('--override', 'node.id=3')]);
    expect(byVariable.stderr).toContain('node 2 is a controller, but');
    expect(byFlag.stderr).toContain('node 3 is a controller, but');
  });

  test('refuses a port or a directory that is in use', async () => {
    const busy = cluster.node(1);
    const server = (directory) => lograft('server', busy.settingsFile, '--override', `log.dirs=${directory}`);
    await expectRefusal(server(temporaryDirectory()), new RegExp(`${busy.port}|${busy.controllerPort}`));
    const { settingsFile } = await loneNode();
    await expectRefusal(
      lograft('server', settingsFile, '--override', `log.dirs=${busy.dataDirectory}`),
      /in use/,
    );
  });

  test("refuses another node's directory, and one that Kafka made", async () => {
    const node = await loneNode();
    await cluster.node(2).kill();
    const elsewhere = ['--override', `log.dirs=${cluster.node(2).dataDirectory}`];
    await expectRefusal(lograft('server', node.settingsFile, ...elsewhere), /node 2/);

    await mkdir(node.dataDirectory, { recursive: true });
    await writeFile(join(node.dataDirectory, 'meta.properties'), 'version=1\nnode.id=1\n');
    await expectRefusal(lograft('server', node.settingsFile), /data/);
  });

  test("a dead process's lock does not block a start", async () => {
    const node = await loneNode();
    await node.start();
    await node.kill();
    await node.start();
    expect(await node.stop()).toBe(0);
  });

  test('stops on a signal while it still waits for its quorum', async () => {
    const trio = await Cluster.create({ nodes: 3 });
    onTestFinished(() => trio.destroy());
    const server = new Subprocess(
      lograft('server', trio.node(1).settingsFile, '--override', 'num.io.threads=1'),
    );
    await server.line((line) => line.includes('num.io.threads'));
    server.signal('SIGTERM');
    expect(await server.end()).toMatchObject({
      exitCode: 0,
      stdout: expect.not.stringContaining('"msg":"Ready'),
      stderr: '',
    });
  });
});
