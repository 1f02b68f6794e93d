import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { activeControllerId, createTopic, waitForIsr, waitForTopic } from '../support/admin.ts';
import { kafkaTool, lograft, output, run, waitFor } from '../support/index.ts';
import { partitionDirectory } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { librdkafka } from './clients/index.ts';

const cluster = await useCluster({ nodes: 3 });
const bootstrap = ['--bootstrap-server', cluster.bootstrapServers];

const tool = async (name: string, ...args: string[]) => output(await kafkaTool(name, ...bootstrap, ...args));
const kafkaTopics = (...args: string[]) => tool('TopicCommand', ...args);
const lograftTopics = (...args: string[]) => output(lograft('topics', ...bootstrap, ...args));

async function outputOfBoth(...args: string[]) {
  const [ours, kafkas] = await Promise.all([lograftTopics(...args), kafkaTopics(...args)]);
  expect(ours).toBe(kafkas);
  return kafkas;
}

function partitionRows(description: string) {
  const row = /\tPartition: (\d+)\tLeader: (\w+)\tReplicas: ([\d,]+)\tIsr: ([\d,]*)/g;
  return [...description.matchAll(row)].map(([, partition, leader, replicas, isr]) => ({
    partition: Number(partition),
    leader,
    replicas: replicas!.split(','),
    isr: isr!.split(','),
  }));
}

describe("`lograft topics` prints what Kafka's topics tool prints", () => {
  test.for([
    ['3p3r', 3, 3],
    ['4p2r', 4, 2],
    ['6p2r', 6, 2],
  ] as const)('as each creates, describes and deletes %s', async ([topic, partitions, copies]) => {
    const shape = ['--partitions', `${partitions}`, '--replication-factor', `${copies}`];
    for (const topics of [lograftTopics, kafkaTopics]) {
      expect(await topics('--create', '--topic', topic, ...shape)).toBe(`Created topic ${topic}.\n`);
      await waitForTopic(cluster, topic);

      const description = await outputOfBoth('--describe', '--topic', topic);
      expect(description).toContain(`PartitionCount: ${partitions}\tReplicationFactor: ${copies}`);
      const rows = partitionRows(description);
      expect(rows.map(({ partition }) => partition)).toEqual([...Array(partitions).keys()]);
      expect(new Set(rows.map(({ leader }) => leader)).size).toBe(3);
      for (const { leader, replicas, isr } of rows) {
        expect(new Set(replicas).size).toBe(copies);
        expect({ leader, isr }).toEqual({ leader: replicas[0], isr: replicas });
      }

      expect(await topics('--delete', '--topic', topic)).toBe('');
      const directories = rows.flatMap(({ partition }) =>
        cluster.nodes.map((node) => partitionDirectory(node, topic, partition)),
      );
      await waitFor(`the files of ${topic} to go`, () => !directories.some(existsSync));
      expect(await lograftTopics('--list')).not.toContain(topic);
    }
  });

  test('for a list, and for a topic with settings and an explicit assignment', async () => {
    const settings = ['--config', 'retention.ms=86400000', '--config', 'segment.bytes=2000000'];
    await kafkaTopics('--create', '--topic', 'zebra', '--replica-assignment=3:1,2:3', ...settings);
    await lograftTopics('--create', '--topic', 'Apple');
    await waitForTopic(cluster, 'zebra');
    await waitForTopic(cluster, 'Apple');

    expect(await outputOfBoth('--list')).toBe('Apple\nzebra\n');
    const description = await outputOfBoth('--describe', '--topic', 'zebra');
    expect(description).toContain('retention.ms=86400000');
    expect(description).toContain('segment.bytes=2000000');
    expect(partitionRows(description).map(({ replicas }) => replicas.join())).toEqual(['3,1', '2,3']);
  });

  test('while a broker is dead', async () => {
    await createTopic(cluster, 'degraded', { assignment: [[3, 2, 1]] });
    await cluster.node(3).kill();
    await waitForIsr(cluster, 'degraded', [1, 2]);
    // The Java tool may log its failure to reach the dead broker, but not on stdout.
    expect(partitionRows(await outputOfBoth('--describe', '--topic', 'degraded'))).toEqual([
      { partition: 0, leader: '2', replicas: ['3', '2', '1'], isr: ['2', '1'] },
    ]);
  });
});

describe("Kafka's other tools", () => {
  test('kafka-topics gives the reason for a refusal', async () => {
    const create = ['--create', '--topic', 'too-many', '--replication-factor', '4'];
    const { exitCode, stdout, stderr } = await run(await kafkaTool('TopicCommand', ...bootstrap, ...create));
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/^Error while executing topic command : .*\b4\b.*\b3\b/);
    expect(stderr).toContain('InvalidReplicationFactorException');
  });

  test('kafka-metadata-quorum describes the controller and its followers', async () => {
    const controllerId = await activeControllerId(cluster);
    const status = await tool('MetadataQuorumCommand', 'describe', '--status');
    const field = (name: string) => new RegExp(`^${name}: +(.*)$`, 'm').exec(status)![1]!;
    expect(field('ClusterId')).toMatch(/^[\w-]{22}$/);
    expect(Number(field('LeaderId'))).toBe(controllerId);
    expect(Number(field('HighWatermark'))).toBeGreaterThan(0);
    expect(JSON.parse(field('CurrentVoters'))).toMatchObject(
      cluster.nodes.map(({ id, controllerAddress }) => ({
        id,
        endpoints: [`CONTROLLER://${controllerAddress}`],
      })),
    );
    expect(field('CurrentObservers')).toBe('[]');

    const replication = await tool('MetadataQuorumCommand', 'describe', '--replication');
    const roles = [...replication.matchAll(/^(\d+)\s.*\s(\w+)\s*$/gm)].map(([, id, role]) => `${id} ${role}`);
    expect(roles.sort()).toEqual(
      cluster.nodes.map(({ id }) => `${id} ${id === controllerId ? 'Leader' : 'Follower'}`),
    );
  });

  test('kafka-get-offsets finds the ends, the newest record and a time', async () => {
    await createTopic(cluster, 'offsets', { partitions: 2, replicationFactor: 3 });
    const startMs = Date.now();
    const records = [0, 30, 10, 20].map((ms) => ({
      partition: 0,
      timestamp: startMs + ms,
      key: null,
      value: 'v',
      headers: [],
    }));
    await librdkafka.produce(cluster.bootstrapServers, 'offsets', 'none', records);

    const at = (time: string) => tool('GetOffsetShell', '--topic', 'offsets', '--time', time);
    expect(await at('earliest')).toBe('offsets:0:0\noffsets:1:0\n');
    expect(await at('latest')).toBe('offsets:0:4\noffsets:1:0\n');
    expect(await at('max-timestamp')).toBe('offsets:0:1\n');
    expect(await at(`${startMs + 5}`)).toBe('offsets:0:1\n');
  });

  test("kafka-configs describes a topic's and a broker's settings", async () => {
    const configs = { 'retention.ms': 1_234_567 };
    await createTopic(cluster, 'configured', { partitions: 1, replicationFactor: 3, configs });
    const settingsOf = (...args: string[]) => tool('ConfigCommand', '--describe', ...args);

    expect(await settingsOf('--topic', 'configured')).toMatch(
      /^Dynamic configs for topic configured are:\n {2}retention.ms=1234567 sensitive=false synonyms=\{DYNAMIC_TOPIC_CONFIG:retention.ms=1234567.*\}\n$/,
    );
    expect(await settingsOf('--topic', 'configured', '--all')).toContain(
      '  segment.bytes=1073741824 sensitive=false synonyms={DEFAULT_CONFIG:log.segment.bytes=1073741824}',
    );
    expect(await settingsOf('--broker', '2', '--all')).toContain(
      '  node.id=2 sensitive=false synonyms={STATIC_BROKER_CONFIG:node.id=2',
    );
  });
});

test("Kafka's console and perf-test tools produce, and consume in a group", async () => {
  for (const name of ['console', 'perf'])
    await createTopic(cluster, name, { partitions: 1, replicationFactor: 3 });
  const consoleTools = async () => {
    await output(await kafkaTool('ConsoleProducer', ...bootstrap, '--topic', 'console'), {
      input: 'one\ntwo\n',
    });
    return tool('consumer.ConsoleConsumer', '--topic', 'console', '--from-beginning', '--max-messages', '2');
  };
  const perfTools = async () => {
    const load = ['--topic', 'perf', '--num-records', '1000'];
    const sent = await tool('ProducerPerformance', ...load, '--record-size', '100', '--throughput', '-1');
    return { sent, read: await tool('ConsumerPerformance', ...load, '--timeout', '60000') };
  };
  const [printed, { sent, read }] = await Promise.all([consoleTools(), perfTools()]);
  expect(printed.trim().split('\n').slice(-2)).toEqual(['one', 'two']);
  expect(sent).toMatch(/^1000 records sent/m);
  const [names, figures] = read
    .trim()
    .split('\n')
    .slice(-2)
    .map((line) => line.split(', '));
  expect(figures![names!.indexOf('data.consumed.in.nMsg')]).toBe('1000');
});
