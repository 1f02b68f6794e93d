// A real client of a secured cluster carries on while its certificates are replaced, and gets in past stalled logins.
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { SaslAuthenticate, SaslHandshake } from '@lograft/protocol';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { tlsOptions } from '../support/access.ts';
import { createTopic, waitForIsr } from '../support/admin.ts';
import { type ClusterNode, waitFor } from '../support/index.ts';
import { RawConnection, requestFrame } from '../support/raw-connection.ts';
import { secretsLogged } from '../support/secrets.ts';
import { FIRST_USER } from '../support/security.ts';
import { useCluster } from '../support/use-cluster.ts';
import { franzGo } from './groups/index.ts';
import { Traffic } from './secure/traffic.ts';

const STALLED_OF_EACH_KIND = 400;

const cluster = await useCluster({
  nodes: 3,
  security: {},
  settings: {
    'group.initial.rebalance.delay.ms': 0,
    'offsets.topic.num.partitions': 1,
    // Far fewer than will stall.
    'max.connections': 100,
  },
});
afterEach(() => expect(secretsLogged(cluster)).toEqual([]));
const { security } = cluster;
const byPassword = security.byPassword(FIRST_USER);

const startTraffic = (name: string) =>
  Traffic.start(franzGo, `127.0.0.1:${cluster.node(1).portOf('SASL_SSL')}`, name, byPassword);

async function servedSerial(port: number): Promise<string | undefined> {
  const socket = connect({ host: '127.0.0.1', port, ...tlsOptions(security.admin) });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerX509Certificate()?.serialNumber;
  } finally {
    socket.end();
  }
}

const tlsPortsOf = (node: ClusterNode) => [node.port, node.portOf('SASL_SSL'), node.controllerPort];
const servedSerials = async () =>
  new Set(await Promise.all(cluster.nodes.flatMap(tlsPortsOf).map(servedSerial)));

function replaceKeystore(pem: string): void {
  writeFileSync(`${security.keystoreFile}.new`, pem);
  renameSync(`${security.keystoreFile}.new`, security.keystoreFile);
}

test('every listener takes up a new certificate under traffic, and keeps it when the next is broken', async () => {
  await createTopic(cluster, 'reloaded', { assignment: [[1, 2, 3]] });
  const traffic = await startTraffic('reloaded');
  await traffic.round();
  const renewed = security.authority.issue({ subject: 'node' });
  const { serialNumber } = new X509Certificate(renewed.certificateChain);
  const isServed = async () => [...(await servedSerials())].join() === serialNumber;
  expect(await isServed()).toBe(false);

  replaceKeystore(renewed.keystore);
  await traffic.flowUntil('the new certificate', isServed);

  replaceKeystore(security.authority.issue({ subject: 'node' }).key + renewed.certificateChain);
  await traffic.flowUntil('each node to name the file', () =>
    cluster.nodes.every(({ log }) =>
      log.some((line) => line.includes('store.pem') && line.includes('match')),
    ),
  );
  expect(await isServed()).toBe(true);
  await traffic.finish();

  // The others must now dial it anew.
  replaceKeystore(renewed.keystore);
  await cluster.node(3).stop();
  await cluster.startAll();
  await waitForIsr(cluster, 'reloaded', [1, 2, 3]);
});

const handshake = requestFrame(SaslHandshake, 1, { mechanism: 'SCRAM-SHA-512' });
const scramOpening = requestFrame(SaslAuthenticate, 1, { authBytes: Buffer.from('n,,n=root,r=abcdefgh') });

const STALLS = [
  { access: byPassword, bytes: Buffer.concat([handshake, scramOpening]) },
  { access: undefined, bytes: Buffer.alloc(0) },
  { access: undefined, bytes: Buffer.from('160301020001', 'hex') },
];

test('a client gets in past connections that are silent, or stop within TLS or SCRAM, and those are ended', async () => {
  const node = cluster.node(1);
  await createTopic(cluster, 'crowded', { assignment: [[1, 2, 3]] });
  const stalled: RawConnection[] = [];
  onTestFinished(() => {
    for (const connection of stalled) connection.close();
  });
  for (const { access, bytes } of STALLS) {
    const stall = async (): Promise<void> => {
      const connection = await RawConnection.open(node.portOf('SASL_SSL'), access);
      connection.write(bytes);
      stalled.push(connection);
    };
    await Promise.all(Array.from({ length: STALLED_OF_EACH_KIND }, stall));
  }
  const traffic = await startTraffic('crowded');
  await traffic.round();
  await traffic.finish();

  for (const connection of stalled) while ((await connection.nextFrame()) !== 'closed');
  await waitFor('the cause', () =>
    node.log.some((line) => line.includes('did not finish its TLS handshake or login')),
  );
  expect(node.log.filter((line) => line.includes('TLS handshake or login')).length).toBeLessThan(
    stalled.length,
  );
});
