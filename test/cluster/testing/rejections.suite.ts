import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { temporaryDirectory } from '../../support/leftovers.ts';
import { startCluster } from '../../support/testing.ts';

const acl = { resourceType: 'TOPIC', resourceName: 'orders', principal: 'User:a', operation: 'READ' };

describe.concurrent('a start is refused', () => {
  test.for<[unknown, string]>([
    [3, 'startCluster takes an object of options, not 3.'],
    [{ broker: 3 }, 'startCluster has no option "broker"; did you mean brokers?'],
    [{ 'num.partitions': 3 }, 'no option "num.partitions"; it belongs in settings.'],
    [{ brokers: 0 }, 'brokers must be a whole number from 1 to 9, not 0.'],
    [{ logLevel: 'loud' }, 'logLevel must be one of debug, info, warn, error, not "loud".'],
    [{ topics: ['orders'] }, 'A topic takes an object of options, not "orders".'],
    [{ topics: [{ name: 'a', partition: 2 }] }, 'no option "partition"; did you mean partitions?'],
    [{ topics: [{ name: 'a b' }] }, 'The topic "a b" cannot be created'],
    [{ topics: [{ name: 'a' }, { name: 'a' }] }, 'names this topic twice'],
    [{ topics: [{ name: 'a', replicationFactor: 2 }] }, 'The topic "a" cannot be created'],
    [{ topics: [{ name: 'a', configs: { 'retention.mss': 1 } }] }, 'did you mean retention.ms?'],
    [{ settings: new Map() }, 'settings must be a plain object'],
    [
      { settings: { 'num.partitions': null } },
      'The setting "num.partitions" must be a string, a number or a boolean, not null.',
    ],
    [
      { settings: { 'num.partition': 2 } },
      'settings: "num.partition" is not a setting; did you mean num.partitions?',
    ],
    [{ settings: { 'num.partitions': 'many' } }, 'settings: num.partitions'],
    [{ settings: { listeners: 'PLAINTEXT://:9092' } }, "listeners is the cluster's to choose"],
    [{ settings: { 'ssl.keystore.location': 'a.pem' } }, 'the option tls makes its certificates'],
    [{ directory: 'a,b' }, 'cannot have a comma in it'],
    [{ tls: {} }, "tls must be true, false or 'mutual'"],
    [{ sasl: { user: {} } }, 'sasl has no option "user"; did you mean users?'],
    [{ sasl: { users: { shop: 1234 } } }, 'The password of "shop" must be a string that is not empty.'],
    [{ sasl: { users: { '': 'secret' } } }, 'The user "" cannot be created'],
    [{ acls: [{ ...acl, operation: 'Peek' }] }, 'operation must be one of'],
    [{ acls: [{ ...acl, resourceType: 'CLUSTER' }] }, '"resourceName":"orders"'],
    [{ acls: [{ ...acl, host: Symbol('host') }] }, 'takes only plain data'],
  ])('with %j', async ([options, message]) => {
    await expect(startCluster(options as never)).rejects.toThrow(message);
  });

  test('in a directory that is not empty, or is a file', async () => {
    const directory = temporaryDirectory();
    const file = join(directory, 'mine');
    await writeFile(file, '');
    await expect(startCluster({ directory })).rejects.toThrow('is not empty');
    await expect(startCluster({ directory: file })).rejects.toThrow('cannot be used: ENOTDIR');
  });
});

describe('a call is rejected', () => {
  let cluster;
  beforeAll(async () => {
    const topics = [{ name: 'orders', replicationFactor: 1 }];
    cluster = await startCluster({ brokers: 2, topics, settings: { 'log.disk.reserve.bytes': 0 } });
    await cluster.coordinatorOf('billing');
  });
  afterAll(() => cluster.stop());

  const NO_TOPIC = 'The cluster has no topic "order"; it has __consumer_offsets, orders.';
  const NO_PARTITION = 'The topic orders has no partition 1; its last is 0.';
  test.for<[string, unknown[], string]>([
    ['createTopic', [{ name: 'orders' }], 'already exists'],
    ['createTopic', ['orders'], 'A topic takes an object of options'],
    ['seed', ['order', []], NO_TOPIC],
    ['seed', ['orders', { value: 'a' }], 'records must be a list'],
    ['seed', ['orders', [{ key: 'a' }]], 'A record needs the option value'],
    ['seed', ['orders', [{ value: { id: 1 } }]], 'value must be a string, bytes or null'],
    ['seed', ['orders', [{ value: '', headers: { a: 1 } }]], 'The header "a" must be'],
    ['seed', ['orders', [{ value: '', partition: 1 }]], NO_PARTITION],
    [
      'seed',
      ['orders', [{ value: '', timestamp: 2 ** 50 }]],
      'orders-0 refused the records with INVALID_TIMESTAMP',
    ],
    ['seed', ['__consumer_offsets', []], 'Only brokers write to the internal topic'],
    ['records', ['order'], NO_TOPIC],
    ['records', ['orders', { partition: 1 }], NO_PARTITION],
    ['records', ['orders', { isolationLevel: 1 }], 'isolationLevel must be one of'],
    ['partitions', ['order'], NO_TOPIC],
    ['partitions', [], 'topic must be a string'],
    ['committedOffsets', [''], 'groupId must be a string'],
    ['issueCertificate', ['shop'], 'needs a cluster that was started with tls'],
    ['issueCertificate', [''], 'name must be a string of 1 to 64 characters'],
    ['leaderOf', ['order', 0], NO_TOPIC],
    ['leaderOf', ['orders', 1], NO_PARTITION],
    ['leaderOf', ['orders'], 'partition must be a whole number'],
    [
      'coordinatorOf',
      ['billing', { timeout: 1 }],
      'coordinatorOf has no option "timeout"; did you mean timeoutMs?',
    ],
    ['waitForFullIsr', ['order'], NO_TOPIC],
    ['waitForStableGroup', ['billing', { members: 0 }], 'members must be a whole number from 1'],
    ['waitForCaughtUpGroup', ['billing', 'order'], NO_TOPIC],
    ['waitForRecords', ['orders', -1], 'count must be a whole number'],
    ['waitForRecords', ['orders', 1, { partition: 1 }], NO_PARTITION],
    ['moveLeader', ['order', 0, 0], NO_TOPIC],
    ['moveLeader', ['orders', 1, 0], NO_PARTITION],
    ['moveLeader', ['orders', 0, 2], 'The cluster has no broker 2; it has 0, 1.'],
    ['moveCoordinator', ['billing', '0'], 'The cluster has no broker "0"'],
    [
      'dropNextReply',
      ['produce'],
      '"produce" is not a kind of request that a fault can hit; did you mean Produce?',
    ],
    ['dropNextReply', ['SaslHandshake'], 'is not a kind of request that a fault can hit'],
    ['dropNextReply', ['Produce', { count: 0 }], 'count must be a whole number from 1'],
    ['failNextRequest', ['Produce', 'NOT_ENOUGH_REPLICA'], 'did you mean NOT_ENOUGH_REPLICAS?'],
    ['failNextRequest', ['Produce', 'NONE'], '"NONE" is not a Kafka error'],
    ['failNextRequest', ['WriteTxnMarkers', 'CORRUPT_MESSAGE'], 'WriteTxnMarkers cannot be given an error'],
    ['advanceClock', [-1], 'byMs must be a whole number from 0'],
    ['advanceClock', [2 ** 50], 'the clock goes at most'],
  ])('%s of %j', async ([method, args, message]) => {
    await expect(cluster[method](...args)).rejects.toThrow(message);
  });

  test('about a broker', async () => {
    expect(() => cluster.broker(2)).toThrow('The cluster has no broker 2; it has 0, 1.');
    const leader = cluster.broker(await cluster.leaderOf('orders', 0));
    await expect(leader.isolateFrom()).rejects.toThrow('whom must be one of peers, clients, not undefined.');
    await expect(leader.setLatency('1s')).rejects.toThrow('delayMs must be a whole number');
    await expect(leader.fillDisk()).rejects.toThrow('log.disk.reserve.bytes above 0');
    await expect(cluster.moveLeader('orders', 0, 1 - leader.id)).rejects.toThrow(
      `its replicas are ${leader.id}`,
    );
  });

  test('with a stack that leads to its caller', async () => {
    const { stack } = await (async function theCaller() {
      await cluster.records('order');
    })().catch((error) => error);
    expect(stack).toContain('theCaller');
  });
});
