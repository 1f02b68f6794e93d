// The rarer turns of SASL, by real clients. A tap shows that they really took them.
import { appendFileSync } from 'node:fs';
import { Fetch, Produce, SaslAuthenticate, SaslHandshake } from '@lograft/protocol';
import { afterAll, expect, test } from 'vitest';
import type { Login } from '../support/access.ts';
import { createTopic } from '../support/admin.ts';
import { allow, rightsToUse } from '../support/rights.ts';
import { FIRST_USER, PLAIN_USER } from '../support/security.ts';
import { useCluster } from '../support/use-cluster.ts';
import { franzGo, java, kafkaJs, librdkafka, ourClient, type Peer, saramaV0 } from './groups/index.ts';
import { Tap } from './secure/tap.ts';
import { Traffic } from './secure/traffic.ts';

/** Clients renew a session when as little as a twentieth of it is left, so a shorter one would be lost to a pause of a busy machine. */
const SESSION_MS = 6000;

const cluster = await useCluster({
  nodes: 1,
  security: {},
  settings: {
    'connections.max.reauth.ms': SESSION_MS,
    'group.initial.rebalance.delay.ms': 0,
    'offsets.topic.num.partitions': 1,
  },
});
const node = cluster.node(1);
const tap = await Tap.listen(node.portOf('SASL_PLAINTEXT'));
afterAll(() => tap.close());
appendFileSync(
  node.settingsFile,
  `advertised.listeners=SSL://${node.address},SASL_PLAINTEXT://${tap.address}\n`,
);

let topicCount = 0;

async function startTraffic(peer: Peer, login: Login) {
  const name = `app-${++topicCount}`;
  await createTopic(cluster, name, { partitions: 1 });
  await allow(cluster, `User:${login.username}`, rightsToUse(name));
  tap.connections.length = 0;
  return Traffic.start(peer, tap.address, name, cluster.security.byPassword(login, 'SASL_PLAINTEXT'));
}

/** Whether some connection has carried such a request both before and after logging in anew. */
function outlivedItsSession(apiKey: number): boolean {
  return tap.connections.some((requests) => {
    const keys = requests.map((request) => request.apiKey);
    const renewal = keys.indexOf(SaslHandshake.key, keys.indexOf(apiKey));
    return keys.includes(apiKey) && renewal !== -1 && keys.includes(apiKey, renewal);
  });
}

const RENEWING = process.env.LOGRAFT_TEST_FULL ? [java, librdkafka, kafkaJs, franzGo, ourClient] : [java];

test.for(RENEWING)('$name logs in again on its busy connections, and misses no record', async (peer) => {
  const traffic = await startTraffic(peer, FIRST_USER);
  await traffic.flowUntil('sessions to be renewed', () => [Produce.key, Fetch.key].every(outlivedItsSession));
  await traffic.finish();
});

test.for([PLAIN_USER, FIRST_USER])('sarama logs in by $mechanism after a handshake v0', async (login) => {
  const traffic = await startTraffic(saramaV0, login);
  await traffic.round();
  await traffic.finish();
  expect(new Set(tap.connections.map(([first]) => first))).toContainEqual({
    apiKey: SaslHandshake.key,
    version: 0,
  });
  expect(tap.connections.flat().map(({ apiKey }) => apiKey)).not.toContain(SaslAuthenticate.key);
});
