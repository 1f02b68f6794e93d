import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Admin, Consumer, Producer } from '@lograft/client/node';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { ApiVersions, Metadata } from '@lograft/protocol';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type Access, pathSetting, tlsOptions } from '../support/access.ts';
import { activeControllerId, createTopic, waitForIsr } from '../support/admin.ts';
import { Cluster, type ClusterNode, lograft, run, waitFor } from '../support/index.ts';
import { ask, RawConnection } from '../support/raw-connection.ts';
import { FIRST_USER } from '../support/security.ts';
import { useCluster } from '../support/use-cluster.ts';

const isFull = Boolean(process.env.LOGRAFT_TEST_FULL);

const linesWith = (node: ClusterNode, text: string) => node.log.filter((line) => line.includes(text));
const logged = (node: ClusterNode, text: string) =>
  waitFor(`node ${node.id} to log: ${text}`, () => linesWith(node, text).length > 0);
const greet = (port: number, access?: Access) => ask({ port, access }, ApiVersions, 0, {});

async function create(options: Parameters<typeof Cluster.create>[0]) {
  const cluster = await Cluster.create(options);
  onTestFinished(({ task }) => {
    if (task.result?.state === 'fail') console.error(cluster.logTails());
    return cluster.destroy();
  });
  return cluster;
}

/** Later lines count over earlier ones. */
function addSettings({ settingsFile }: ClusterNode, ...lines: string[]) {
  writeFileSync(settingsFile, `${lines.join('\n')}\n`, { flag: 'a' });
}

function giveKeystore(node: ClusterNode, contents: string) {
  const path = join(node.settingsFile, '..', 'own.pem');
  writeFileSync(path, contents);
  addSettings(node, `ssl.keystore.location=${pathSetting(path)}`);
}

describe('one node', async () => {
  const cluster = await useCluster({
    nodes: 1,
    security: {},
    settings: {
      'max.connections': 20,
      'authorizer.class.name': '',
      'listener.name.ssl.ssl.principal.mapping.rules': 'RULE:^(CN=[a-z]+)$/$1/',
    },
  });
  const node = cluster.node(1);
  const { security } = cluster;
  const { admin, authority } = security;

  test('each listener advertises its own address', async () => {
    const { brokers } = await ask(node, Metadata, 12, { topics: [] });
    expect(brokers).toMatchObject([{ port: node.port }]);
  });

  test("with ACLs off, a client cannot make a user that has the name of the nodes' certificate", async () => {
    const tls = tlsOptions(security.byCertificate('alice'));
    const alice = new Admin({ bootstrapServers: cluster.bootstrapServers, tls });
    onTestFinished(() => alice.close());
    await expect(alice.setUserPassword('CN=node', 'mine')).rejects.toMatchObject({
      code: 'CLUSTER_AUTHORIZATION_FAILED',
    });
    await alice.setUserPassword('bob', 'his');
  });

  test.skipIf(process.platform === 'win32')("no other account can read the users' hashes", () => {
    expect(statSync(join(node.dataDirectory, '__cluster_metadata')).mode & 0o077).toBe(0);
  });

  const holding = (issued) => security.byCertificate('', issued);
  test.each([
    ['certificate has expired', holding(authority.issue({ subject: 'late', validForMs: -1000 }))],
    ['not signed by a trusted authority', holding(new CertificateAuthority().issue({ subject: 'admin' }))],
    ['showed no certificate', { ...admin, keystoreFile: undefined }],
    ['gives no name to its certificate', security.byCertificate('R2D2')],
    ['may be using plaintext', undefined],
  ])('refused and logged: %s', async (cause, access) => {
    await expect(greet(node.port, access).then(({ errorCode }) => errorCode)).rejects.toThrow();
    await logged(node, cause);
  });

  test('TLS on a plaintext port is logged, and a flood of it is not', async () => {
    const cause = 'the peer speaks TLS, but this connection is plaintext';
    const attempts = Array.from({ length: 100 }, () => greet(node.portOf('SASL_PLAINTEXT'), admin));
    for (const { status } of await Promise.allSettled(attempts)) expect(status).toBe('rejected');
    await logged(node, cause);
    expect(linesWith(node, cause).length).toBeLessThan(50);
  });

  test('stalled handshakes and logins make way for a client', async () => {
    const stalled = [node.port, node.portOf('SASL_PLAINTEXT')].flatMap((port) =>
      Array.from({ length: 1100 }, () => connect(port, node.host).on('error', () => {})),
    );
    onTestFinished(() => stalled.forEach((socket) => socket.destroy()));
    await Promise.all(stalled.map((socket) => once(socket, 'connect')));
    await logged(node, 'made way for a newer one');

    expect((await greet(node.port, admin)).errorCode).toBe(0);
    const bootstrapServers = cluster.serversOf({ protocol: 'SASL_PLAINTEXT' });
    const producer = new Producer({ bootstrapServers, sasl: FIRST_USER });
    onTestFinished(() => producer.close());
    expect(await producer.send({ topic: 'crowded', value: 'v' })).toMatchObject({ offset: 0 });
    expect(linesWith(node, 'already has max.connections')).toEqual([]);
  });

  test.runIf(isFull)('new files count without a restart, and bad ones do not', async () => {
    const open = await RawConnection.open(node.port, admin);
    onTestFinished(() => open.close());
    const next = new CertificateAuthority();
    writeFileSync(security.keystoreFile, readFileSync(security.keystoreFile).subarray(0, -40));
    await logged(node, 'The listener SSL keeps its old key and certificates');
    await greet(node.port, admin);

    writeFileSync(security.truststoreFile, next.certificate);
    writeFileSync(security.keystoreFile, next.issue({ subject: 'node' }).keystore);
    await waitFor('the new authority', () => greet(node.port, holding(next.issue({ subject: 'admin' }))));
    await expect(greet(node.port, admin)).rejects.toThrow();
    expect((await open.call(ApiVersions, 0, {})).errorCode).toBe(0);
  });
});

test('a key that does not match stops the start before anything is written', async () => {
  const cluster = await create({ nodes: 1, security: {} });
  const node = cluster.node(1);
  const [one, other] = ['a', 'b'].map((subject) => cluster.security.authority.issue({ subject }));
  giveKeystore(node, one!.key + other!.certificateChain);
  const { exitCode, stderr } = await run(lograft('server', node.settingsFile), {
    env: cluster.security.environment,
  });
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/own\.pem" \(ssl.keystore.location\) has a private key that does not match/);
  expect(() => readFileSync(node.dataDirectory)).toThrow('ENOENT');
});

test.for(isFull ? (['certificate', 'scram'] as const) : (['certificate'] as const))(
  'nodes that prove themselves by %s replicate, keep ledgers, commit a transaction and fail over',
  async (betweenNodes) => {
    const worker = { roles: ['broker', 'bookie'] } as const;
    const cluster = await create({
      nodes: [{ roles: ['controller'] }, worker, worker],
      security: { betweenNodes },
      settings: {
        'offsets.topic.num.partitions': 1,
        'transaction.state.log.num.partitions': 1,
        'transaction.state.log.min.isr': 1,
        // The two kinds of listener differ, so a node that dials one as the other gets nowhere.
        'inter.broker.listener.name': betweenNodes === 'scram' ? 'SSL' : 'SASL_PLAINTEXT',
      },
    });
    const controllers = `controller.quorum.bootstrap.servers=localhost:${cluster.node(1).controllerPort}`;
    addSettings(cluster.node(3), 'controller.quorum.voters=', controllers);
    await cluster.startAll();
    await createTopic(cluster, 'copied', {
      assignment: [
        [2, 3],
        [3, 2],
      ],
    });
    const quorums = { 'ledger.ensemble.size': 2, 'ledger.write.quorum': 2, 'ledger.ack.quorum': 2 };
    await createTopic(cluster, 'striped', {
      partitions: 1,
      configs: { 'storage.mode': 'ledger', ...quorums },
    });

    const options = { bootstrapServers: cluster.bootstrapServers, tls: tlsOptions(cluster.security.admin) };
    const producer = new Producer({ ...options, transactionalId: 'secure' });
    const value = 'v'.repeat(300_000);
    await producer.transaction(async (transaction) => {
      await transaction.send({ topic: 'striped', value });
      for (const partition of [0, 1]) await transaction.send({ topic: 'copied', partition, value });
    });
    await producer.close();
    const read = async (topics: string[], count: number) => {
      const values: string[] = [];
      const from = { autoOffsetReset: 'earliest', isolationLevel: 'read_committed' } as const;
      for await (const record of new Consumer({ ...options, ...from, topics }))
        if (values.push(String(record.value)) === count) break;
      expect(values.every((each) => each === value)).toBe(true);
    };
    await read(['copied', 'striped'], 3);
    await cluster.node(2).kill();
    await waitForIsr(cluster, 'copied', [3]);
    await read(['copied'], 2);
  },
);

test.runIf(isFull)('nodes form a quorum and replicate while clients have no room at all', async () => {
  const cluster = await create({
    nodes: 3,
    security: {},
    settings: { 'listener.name.controller.max.connections': 0, 'max.connections': 8 },
  });
  await cluster.startAll();
  await createTopic(cluster, 'full', { assignment: [[1, 2, 3]] });
  await cluster.node(3).kill();
  await waitForIsr(cluster, 'full', [1, 2]);
  const leader = cluster.node(1);
  await waitFor('the limit', async () => {
    const connection = await RawConnection.open(leader.port, leader.access);
    onTestFinished(() => connection.close());
    await connection.call(Metadata, 12, { topics: [] }).catch(() => {});
    return linesWith(leader, 'already has max.connections (8)').length > 0;
  });
  await cluster.node(3).start();
  await waitFor(
    'node 3 to catch up',
    () => ask(cluster.node(2), Metadata, 12, { topics: [{ name: 'full' }] }),
    {
      until: ({ topics }) => topics[0]?.partitions[0]?.isrNodes.length === 3,
    },
  );
});

test.runIf(isFull)(
  'a node with a certificate that is foreign, or not that of a node, is kept out',
  async () => {
    const cluster = await create({ nodes: [{}, { roles: ['broker'] }, { roles: ['broker'] }], security: {} });
    const [controller, foreign, client] = [cluster.node(1), cluster.node(2), cluster.node(3)];
    giveKeystore(foreign, new CertificateAuthority().issue({ subject: 'node' }).keystore);
    giveKeystore(client, cluster.security.authority.issue({ subject: 'alice' }).keystore);
    await controller.start();
    const starts = [foreign.start(), client.start()];
    for (const start of starts) start.catch(() => {});
    await logged(controller, 'not signed by a trusted authority');
    await logged(controller, 'may not act as one');
    await logged(foreign, `Cannot reach the node at ${controller.controllerAddress}`);
    expect((await ask(controller, Metadata, 12, { topics: [] })).brokers).toHaveLength(1);

    writeFileSync(join(foreign.settingsFile, '..', 'own.pem'), readFileSync(cluster.security.keystoreFile));
    await starts[0];
    expect(await activeControllerId(cluster)).toBe(1);
  },
);
