// Clusters whose every listener needs SASL, and whose nodes know each other by the bootstrap user.
import { Admin } from '@lograft/client';
import { SyncMetadata } from '@lograft/metadata';
import {
  AlterUserScramCredentials,
  DescribeConfigs,
  errorName,
  LoginError,
  Metadata,
  type SaslCredentials,
} from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { configsOf } from '../cluster-shape.ts';
import { Cluster, type ClusterShape, scenario } from '../cluster.ts';
import { RawClient } from '../raw-client.ts';

const ROOT = { mechanism: 'SCRAM-SHA-256', username: 'root', password: 'secret:of root' } as const;
const ALICE = { ...ROOT, username: 'alice', password: 'secret of alice' };
const NEW_ROOT = { ...ROOT, password: 'a newer secret' };
const THREE = { brokers: 3, sasl: ROOT };
const PORTS = { client: 9092, controller: 9093 };

function open(cluster: Cluster, node: ClusterNode, login: SaslCredentials, port = PORTS.client) {
  return cluster.run(new RawClient(cluster.client.host, login).open({ host: node.machine.name, port }));
}

function adminAs({ client, bootstrapServers }: Cluster, sasl: SaslCredentials) {
  return new Admin(client.host, { bootstrapServers, sasl });
}

async function addAlice(cluster: Cluster) {
  await cluster.run(cluster.admin.setUserPassword(ALICE.username, ALICE.password));
  await cluster.settle();
}

function reconfigure(node: ClusterNode, shape: ClusterShape) {
  node.config = configsOf(shape).find(({ nodeId }) => nodeId === node.id)!;
}

async function restartAll(cluster: Cluster) {
  for (const node of cluster.nodes) await cluster.stop(node);
  await cluster.start();
  await cluster.settle();
}

test.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const)(
  'controllers, brokers and bookies find each other by %s, and outlast their sessions and a failover',
  (mechanism) => {
    const sasl = { ...ROOT, mechanism };
    const settings = { 'connections.max.reauth.ms': 2000 };
    return scenario({ brokers: 3, controllers: 3, bookies: 3, sasl, settings }, async (cluster) => {
      const { leader } = await cluster.topic('copied');
      await cluster.ledgerTopic('striped');
      await cluster.advance(5000);
      leader.kill();
      cluster.controller!.kill();
      await cluster.leaderChange('copied');
      await cluster.start();
      await cluster.settle();

      for (const topic of ['copied', 'striped'])
        expect(await cluster.produce(topic, 'kept')).toEqual({ error: 'NONE', offset: 0 });
      expect(cluster.logged(/Closing the connection from (?!client)|bootstrap user|secret/)).toEqual([]);
    })();
  },
);

test(
  "a deleted user's connections end on every broker, and one that was cut off follows when it hears",
  scenario(THREE, async (cluster) => {
    await addAlice(cluster);
    const closedOn: number[] = [];
    for (const broker of cluster.brokers)
      void (await open(cluster, broker, ALICE)).closed.then(() => closedOn.push(broker.id));
    const laggard = cluster.brokers.find((broker) => broker !== cluster.controller)!;

    await cluster.run(cluster.admin.setUserPassword(ALICE.username, 'another'));
    await cluster.settle();
    expect(closedOn).toEqual([]);
    await expect(open(cluster, laggard, ALICE)).rejects.toThrow(LoginError);

    cluster.isolate(laggard);
    await cluster.until(() => !cluster.image!.isLive(laggard.id));
    const others = cluster.bootstrapServers.filter((address) => !address.startsWith(laggard.machine.name));
    const admin = new Admin(cluster.client.host, { bootstrapServers: others, sasl: ROOT });
    await cluster.run(admin.deleteUser(ALICE.username));
    await cluster.until(() => closedOn.length === 2);
    // The name is back before the laggard hears of anything, and that does not save the old login.
    await cluster.run(admin.setUserPassword(ALICE.username, ALICE.password));
    cluster.heal();
    await cluster.until(() => closedOn.length === 3);
    expect(cluster.logged(/the credential of its user "alice" was deleted/)).toHaveLength(3);
  }),
);

test(
  'with ACLs off, a user can neither call a private API nor take over the login of the nodes',
  scenario(THREE, async (cluster) => {
    await addAlice(cluster);
    const connection = await open(cluster, cluster.controller!, ALICE, PORTS.controller);
    await expect(cluster.run(connection.request(SyncMetadata, 0, {}, 1000))).rejects.toThrow(/closed|reset/);
    expect(cluster.logged(/is for nodes/)).toHaveLength(1);

    const alice = adminAs(cluster, ALICE);
    const refusal = { code: 'CLUSTER_AUTHORIZATION_FAILED' };
    await expect(cluster.run(alice.setUserPassword('root', 'mine'))).rejects.toMatchObject(refusal);
    await expect(cluster.run(alice.deleteUser('root'))).rejects.toMatchObject(refusal);
    await cluster.run(alice.setUserPassword('bob', 'his'));
  }),
);

test(
  'nor can it take over a super user where the nodes do not log in by SASL',
  scenario(
    {
      brokers: 1,
      sasl: ROOT,
      settings: {
        listeners: 'PLAINTEXT://node1:9092,CONTROLLER://node1:9093,NODES://node1:9094',
        'listener.security.protocol.map': 'PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT,NODES:PLAINTEXT',
        'inter.broker.listener.name': 'NODES',
        'super.users': 'User:operator',
      },
    },
    async (cluster) => {
      await addAlice(cluster);
      const alice = adminAs(cluster, ALICE);
      const refusal = { code: 'CLUSTER_AUTHORIZATION_FAILED' };
      for (const name of ['root', 'operator'])
        await expect(cluster.run(alice.setUserPassword(name, 'mine'))).rejects.toMatchObject(refusal);
      await cluster.run(alice.setUserPassword('bob', 'his'));
      await cluster.run(cluster.admin.setUserPassword('operator', 'hers'));
    },
  ),
);

test(
  'where nodes prove nothing, an anonymous client can create a super user, ready for the day when they do',
  scenario({ brokers: 1, settings: { 'super.users': 'User:operator' } }, async (cluster) => {
    await cluster.run(cluster.admin.setUserPassword('operator', 'hers'));
    expect([...cluster.image!.users.byName.keys()]).toEqual(['operator']);
  }),
);

test(
  'one request changes only so many users',
  scenario({ brokers: 1 }, async (cluster) => {
    const secret = { mechanism: 1, iterations: 4096, salt: Buffer.of(1), saltedPassword: Buffer.of(1) };
    const upsertions = Array.from({ length: 10_001 }, (_, index) => ({ name: `u${index}`, ...secret }));
    const request = { deletions: [], upsertions };
    const reply = await cluster.run(
      cluster.client.ask(cluster.node(1), AlterUserScramCredentials, 0, request),
    );
    expect(new Set(reply!.results.map(({ errorCode }) => errorName(errorCode)))).toEqual(
      new Set(['POLICY_VIOLATION']),
    );
    expect(cluster.image!.users.byName.size).toBe(0);
  }),
);

test(
  'a deleted bootstrap user stays deleted, and its password then opens the private APIs alone',
  scenario({ ...THREE, settings: { 'inter.broker.listener.name': 'PLAINTEXT' } }, async (cluster) => {
    await addAlice(cluster);
    await cluster.topic('orders');
    // The deletion closes the connection that waits for its answer.
    cluster.admin.deleteUser('root').catch(() => {});
    await cluster.until(() => cluster.nodes.every(({ image }) => !image!.users.byName.has('root')));
    await cluster.run(cluster.admin.close());
    const alice = new RawClient(cluster.client.host, ALICE);
    const produce = () => cluster.run(alice.produce(cluster.leader('orders'), 'orders', ['a']));
    expect((await produce()).error).toBe('NONE');

    await restartAll(cluster);
    expect([...cluster.image!.users.byName.keys()]).toEqual(['alice']);
    expect(cluster.logged(/The bootstrap user "root" is not among the users/)).toHaveLength(3);
    expect((await produce()).error).toBe('NONE');
    const connection = await open(cluster, cluster.node(1), ROOT);
    await expect(cluster.run(connection.request(Metadata, 1, { topics: [] }, 1000))).rejects.toThrow(
      /closed|reset/,
    );
  }),
);

test(
  'a changed variable changes no password',
  scenario(THREE, async (cluster) => {
    for (const node of cluster.nodes) reconfigure(node, { ...THREE, sasl: NEW_ROOT });
    await restartAll(cluster);

    expect(cluster.logged(/The bootstrap user "root" has another password by now/)).toHaveLength(3);
    await open(cluster, cluster.node(1), ROOT);
    await expect(open(cluster, cluster.node(1), NEW_ROOT)).rejects.toThrow(LoginError);
  }),
);

test(
  "the nodes' password is changed with one node down at a time",
  scenario(THREE, async (cluster) => {
    await cluster.topic('orders');
    await cluster.run(cluster.admin.setUserPassword('root', NEW_ROOT.password));
    const previous = { 'sasl.previous.node.login': `root:${ROOT.password}` };
    for (const settings of [previous, {}]) {
      const { controller } = cluster;
      for (const node of [...cluster.nodes.filter((each) => each !== controller), controller!]) {
        reconfigure(node, { ...THREE, sasl: NEW_ROOT, settings });
        await cluster.restart(node, { handOver: true });
        await cluster.settle();
        expect(cluster.isr('orders')).toEqual([1, 2, 3]);
      }
    }
    expect(cluster.logged(/password is wrong for "root"/).filter((line) => !line.includes('client'))).toEqual(
      [],
    );
    await expect(open(cluster, cluster.node(1), ROOT, PORTS.controller)).rejects.toThrow(LoginError);
  }),
);

test('a node that joins later gets the users from a snapshot, but not with a wrong password', async () => {
  const shape = {
    brokers: 4,
    sasl: ROOT,
    settings: { 'metadata.log.max.record.bytes.between.snapshots': 200 },
  };
  const cluster = new Cluster(shape);
  const late = cluster.node(4);
  await cluster.start(...cluster.voters);
  await addAlice(cluster);
  const { appliedIndex } = cluster.controller!.raft!.log;
  for (const name of ['a', 'b', 'c']) await cluster.topic(name, { partitions: 5 });
  await cluster.until(() => cluster.controller!.raft!.log.termAt(appliedIndex) === undefined);

  reconfigure(late, { ...shape, sasl: NEW_ROOT });
  late.start();
  await cluster.advance(5000);
  expect(late.isReady).toBe(false);
  expect(cluster.logged(/Cannot reach the node .*invalid credentials/)).not.toEqual([]);

  reconfigure(late, shape);
  await cluster.restart(late);
  await open(cluster, late, ALICE);
  expect(late.image!.users.isSuperUser('User:root')).toBe(true);
  expect(late.image!.users.decoyKey).toEqual(cluster.node(1).image!.users.decoyKey);
});

test(
  "a broker's description holds no password",
  scenario(
    {
      brokers: 1,
      sasl: ROOT,
      settings: {
        'sasl.previous.node.login': 'root:old secret',
        'sasl.jaas.config': 'PlainLoginModule required user_pat="secret";',
      },
    },
    async (cluster) => {
      const request = {
        resources: [{ resourceType: 4, resourceName: '1', configurationKeys: null }],
        includeSynonyms: true,
      };
      const answer = await cluster.run(cluster.client.ask(cluster.node(1), DescribeConfigs, 2, request));
      expect(answer!.results[0]!.configs).toContainEqual(
        expect.objectContaining({ name: 'bootstrap.user', value: null, isSensitive: true }),
      );
      expect(JSON.stringify(answer)).not.toContain('secret');
    },
  ),
);
