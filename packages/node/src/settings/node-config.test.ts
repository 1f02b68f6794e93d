import { hostname } from 'node:os';
import { fileURLToPath } from 'node:url';
import { OperatorError } from '@lograft/host';
import { describeNodeSetting, faultIn } from '@lograft/metadata/settings';
import { describe, expect, test } from 'vitest';
import { nodeSettings } from './given-settings.ts';
import { parseNodeConfig, readSettingsFile } from './index.ts';

/** Settings apart by spaces, one to a line of a file `f`. */
const parse = (text) =>
  parseNodeConfig(
    text.split(' ').map((pair, index) => {
      const [key, value] = pair.split('=');
      return { key, value, origin: `f:${index + 1}` };
    }),
  );

const example = async (name) =>
  parseNodeConfig(
    await readSettingsFile(fileURLToPath(new URL(`../../../../config/${name}`, import.meta.url))),
  );

test('each setting is declared once, with a default that passes its own check', () => {
  expect(new Set(nodeSettings.map(({ name }) => name)).size).toBe(nodeSettings.length);
  const faults = nodeSettings
    .filter((each) => each.defaultText !== null)
    .map((each) => faultIn(each, each.defaultText!));
  expect(new Set(faults)).toEqual(new Set([undefined]));
});

test('a node id alone makes a one-node cluster on loopback', () => {
  const at = (port) => ({ host: 'localhost', port });
  expect(parse('node.id=7')).toMatchObject({
    nodeId: 7,
    isBroker: true,
    isController: true,
    listeners: [
      { name: 'PLAINTEXT', bind: at(9092), advertised: at(9092), isController: false },
      { name: 'CONTROLLER', bind: at(9093), advertised: at(9093), isController: true },
    ],
    peerListenerName: 'CONTROLLER',
    voters: [{ nodeId: 7, endpoint: at(9093) }],
    defaultReplicationFactor: undefined,
    minInsyncReplicas: undefined,
    withoutEffect: [],
  });
});

test('settings like those that Kafka ships found a one-node cluster, and name what has no effect', () => {
  const config = parse(
    'process.roles=broker,controller node.id=1 controller.quorum.bootstrap.servers=localhost:9093 ' +
      'listeners=PLAINTEXT://:9092,CONTROLLER://:9093 inter.broker.listener.name=PLAINTEXT ' +
      'advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093 ' +
      'listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL ' +
      'transaction.state.log.replication.factor=1 transaction.state.log.min.isr=1 ' +
      'num.io.threads=8 share.coordinator.state.topic.min.isr=1 log.retention.hours=168 log.segment.bytes=1073741824',
  );
  expect(config.voters).toEqual([{ nodeId: 1, endpoint: { host: 'localhost', port: 9093 } }]);
  expect(config.peerListenerName).toBe('PLAINTEXT');
  expect(config.listeners[0]).toMatchObject({ bind: { host: '' }, advertised: { host: 'localhost' } });
  expect(config.withoutEffect).toEqual(['num.io.threads', 'share.coordinator.state.topic.min.isr']);
});

test.each([
  ['process.roles=bookie controller.quorum.voters=2@a:1', { PLAINTEXT: 3181 }, 'PLAINTEXT'],
  ['process.roles=controller,bookie', { CONTROLLER: 9093 }, 'CONTROLLER'],
  [
    'process.roles=controller,bookie listeners=PLAINTEXT://a:1,CONTROLLER://a:2 inter.broker.listener.name=PLAINTEXT',
    { PLAINTEXT: 1, CONTROLLER: 2 },
    'PLAINTEXT',
  ],
])('a bookie needs no broker: %s', (text, ports, peerListenerName) => {
  const config = parse(`node.id=1 ${text}`);
  expect(config).toMatchObject({ isBookie: true, isBroker: false, peerListenerName });
  expect(Object.fromEntries(config.listeners.map(({ name, bind }) => [name, bind.port]))).toEqual(ports);
});

test('the example files describe one node, and three that agree and share nothing', async () => {
  expect((await example('server.properties')).voters).toHaveLength(1);
  const nodes = await Promise.all([0, 1, 2].map((id) => example(`node-${id}.properties`)));
  const voters = nodes.map(({ nodeId, listeners }) => ({ nodeId, endpoint: listeners[1].bind }));
  for (const node of nodes) expect(node.voters).toEqual(voters);
  expect(nodes.map(({ listeners }) => listeners[0].advertised.port)).toEqual([9092, 9093, 9094]);
  expect(nodes.map(({ directory }) => directory)).toEqual(['data/0', 'data/1', 'data/2']);
});

test("an empty host is advertised as this machine, and a voter's listener as the voters have it", () => {
  const { listeners } = parse(
    'node.id=1 listeners=plaintext://:1,CONTROLLER://0.0.0.0:2 controller.quorum.voters=1@[::1]:7,2@b:7',
  );
  expect(listeners.map(({ name, advertised }) => [name, advertised])).toEqual([
    ['PLAINTEXT', { host: hostname(), port: 1 }],
    ['CONTROLLER', { host: '::1', port: 7 }],
  ]);
});

test.each(['other:9093', 'localhost:9093,other:9093'])(
  'a controller with the bootstrap servers %s founds nothing',
  (servers) => {
    expect(parse(`node.id=1 controller.quorum.bootstrap.servers=${servers}`)).toMatchObject({
      isController: true,
      voters: [],
    });
  },
);

test('nodes with one role', () => {
  expect(parse('broker.id=4 process.roles=broker controller.quorum.bootstrap.servers=a:1')).toMatchObject({
    nodeId: 4,
    isController: false,
    listeners: [{ name: 'PLAINTEXT' }],
    peerListenerName: 'PLAINTEXT',
    voters: [],
    bootstrapServers: [{ host: 'a', port: 1 }],
  });
  expect(parse('node.id=1 process.roles=controller inter.broker.listener.name=PLAINTEXT')).toMatchObject({
    isBroker: false,
    listeners: [{ name: 'CONTROLLER' }],
    peerListenerName: 'CONTROLLER',
  });
});

test('the last value counts, -1 lifts a limit, and harmless values of refused settings pass', () => {
  const config = parse(
    'node.id=1 num.partitions=x num.partitions=3 connections.max.idle.ms=-1 min.insync.replicas=2 ' +
      'authorizer.class.name= security.inter.broker.protocol=PLAINTEXT',
  );
  expect(config).toMatchObject({
    numPartitions: 3,
    connectionsMaxIdleMs: Number.MAX_SAFE_INTEGER,
    minInsyncReplicas: 2,
  });
});

test('DescribeConfigs tells given values from defaults', () => {
  const layers = {
    broker: new Map(),
    cluster: new Map(),
    started: parse('node.id=1 delete.topic.enable=FALSE').settings,
  };
  const described = nodeSettings.map((setting) => describeNodeSetting(setting, layers));
  const entry = (name) => described.find((each) => each.name === name);
  expect(entry('delete.topic.enable')).toMatchObject({ value: 'false', source: 4, type: 1, readOnly: true });
  expect(entry('log.roll.hours')).toMatchObject({ value: '168', source: 5, type: 3 });
  expect(entry('log.roll.ms')).toMatchObject({ value: null, source: 5, synonyms: [] });
});

describe('refusals', () => {
  const voters = 'controller.quorum.voters';
  test.each([
    ['num.partition=1', 'f:2: "num.partition" is not a setting; did you mean num.partitions?'],
    ['NUM_PARTITIONS=1', 'did you mean num.partitions?'],
    ['segment.bytes=1', "f:2: segment.bytes is a topic's setting; for a node it is log.segment.bytes."],
    ['num.io.threads=many', 'f:2: num.io.threads takes a whole number'],
    ['process.roles=broker,controler', 'did you mean controller?'],
    ['process.roles=', 'needs at least one of broker, controller and bookie'],
    ['process.roles=bookie', 'to find its cluster'],
    ['process.roles=bookie listeners=', 'a bookie needs a listener'],
    ['log.storage.mode=ledgers', 'did you mean ledger?'],
    [
      'log.ledger.ensemble.size=2 log.ledger.ack.quorum=3',
      'f:2: log.ledger.ensemble.size ≥ log.ledger.write.quorum',
    ],
    ['broker.id=2', 'f:2: broker.id is 2, but node.id is 1.'],
    ['authorizer.class.name=x.Y', 'takes org.apache.kafka.metadata.authorizer.StandardAuthorizer'],
    ['zookeeper.connect=z:2181', 'in place of ZooKeeper'],
    ['log.dirs=a,b', 'f:2: log.dirs takes exactly one directory.'],
    ['log.dirs=~/data', 'not expanded'],
    ['listeners=localhost:9092', 'each NAME://host:port'],
    [`controller.listener.names=${'X'.repeat(101)}`, "a listener's name"],
    ['listeners=PLAINTEXT://:65536', 'each NAME://host:port'],
    ['listeners=PLAINTEXT://:0,CONTROLLER://:2', 'listeners gives PLAINTEXT port 0'],
    ['advertised.listeners=PLAINTEXT://a:0', 'advertised.listeners gives PLAINTEXT port 0'],
    ['listeners=SASL_PLAINTEXT://:1,CONTROLLER://:2', 'CONTROLLER has no protocol; add one'],
    [
      'process.roles=controller listener.security.protocol.map=CONTROLER:SSL',
      'CONTROLLER has no protocol; add one',
    ],
    [
      'listener.name.controler.ssl.client.auth=required',
      'f:2: listener.name.controler.ssl.client.auth is for the listener CONTROLER, which no setting names; did you mean CONTROLLER?',
    ],
    ['listener.name.ssl.ssl.client.auth=required', 'is for the listener SSL'],
    [
      'ssl.keystore.key=-----BEGIN MC4CAQAwBQYDK2VwBCIEIHNlY3JldA==',
      /^f:3: this is not a setting. If it is more of ssl.keystore.key, end the line before with a backslash.$/,
    ],
    ['ssl.key.password=a ssl.client.aut=required', 'did you mean ssl.client.auth?'],
    ['listeners=INSIDE://:1,CONTROLLER://:2', 'add INSIDE:PLAINTEXT'],
    ['listeners=PLAINTEXT://:1,CONTROLLER://:1', 'port 1 to both PLAINTEXT and CONTROLLER'],
    ['listeners=PLAINTEXT://:1,plaintext://:2', 'names PLAINTEXT twice'],
    ['listeners=PLAINTEXT://:1', 'a controller needs CONTROLLER'],
    ['listeners=CONTROLLER://:1', 'a broker needs a listener for clients'],
    ['listeners=PLAINTEXT://0.0.0.0:1,CONTROLLER://:2', 'nobody can dial 0.0.0.0'],
    ['advertised.listeners=PLAINTEXT://[::]:1', 'nobody can dial ::'],
    ['advertised.listeners=PLAINTXT://a:1', 'did you mean PLAINTEXT?'],
    ['inter.broker.listener.name=INSIDE', 'INSIDE, which is not in listeners'],
    ['process.roles=controller listeners=PLAINTEXT://:1,CONTROLLER://:2', 'process.roles lacks broker'],
    ['process.roles=broker listeners=PLAINTEXT://:1,CONTROLLER://:2', 'process.roles lacks controller'],
    ['process.roles=broker', 'to find its cluster'],
    [`process.roles=broker ${voters}=1@a:1`, 'lists node 1, but'],
    [`${voters}=2@a:1`, 'f:2: node 1 is a controller, but controller.quorum.voters does not list it.'],
    [`${voters}=1@a:1,1@b:1`, 'lists node 1 twice'],
    [`${voters}=1@a:1,2@a:1`, 'both node 1 and node 2 at a:1'],
    [`${voters}=1@0.0.0.0:1`, 'nobody can dial voter 1'],
    [`${voters}=a:1`, 'each id@host:port'],
    ['broker.heartbeat.interval.ms=3000', 'f:2: broker.heartbeat.interval.ms (3000) must be less than'],
    ['replica.lag.time.max.ms=499', 'f:2: replica.fetch.wait.max.ms (500) must not exceed'],
  ])('%s', (text, cause) => {
    expect(() => parse(`node.id=1 ${text}`)).toThrow(OperatorError);
    expect(() => parse(`node.id=1 ${text}`)).toThrow(cause);
  });

  test('no node id', () => {
    expect(() => parse('num.partitions=1')).toThrow('lack node.id');
  });

  test('a refused secret is not repeated', () => {
    expect(() => parse('delegation.token.secret.key=hunter2')).toThrow(
      /^f:1: "delegation.token.secret.key" is refused(?!.*hunter2)/,
    );
  });
});
