// Who may do what through the console of a secured cluster.
import { readFileSync } from 'node:fs';
import { Admin, Producer } from '@lograft/client/node';
import type { Bytes, CallName, RequestTo } from '@lograft/console/contract';
import { encodeRequest, Metadata, Relay } from '@lograft/protocol';
import { beforeAll, expect, test } from 'vitest';
import { ConsoleUser } from '../support/console.ts';
import { Cluster, waitFor } from '../support/index.ts';
import { httpGet, nodesWithHttp } from '../support/metrics.ts';
import { ask } from '../support/raw-connection.ts';
import { addUser, allow, deleteUser, revoke, type Right } from '../support/rights.ts';
import { FIRST_USER } from '../support/security.ts';
import { useCluster } from '../support/use-cluster.ts';

const [secure, plain] = [await nodesWithHttp(2, 'https'), await nodesWithHttp(1)];
const cluster = await useCluster({
  security: { betweenNodes: 'scram' },
  nodes: [
    // A node with no logs of its own, so that whatever its console shows has crossed to a broker.
    {
      roles: ['controller'],
      settings: { ...secure.nodes[0]?.settings, 'listener.name.http.ssl.client.auth': 'requested' },
    },
    {
      roles: ['broker'],
      settings: {
        ...secure.nodes[1]?.settings,
        'console.mode': 'read-only',
        'console.allowed.hosts': 'Kafka.example',
      },
    },
    { roles: ['broker'], settings: { ...plain.nodes[0]?.settings } },
  ],
});
const ca = readFileSync(cluster.security.truststoreFile);
const asRoot = () => ({
  bootstrapServers: cluster.serversOf({ protocol: 'SASL_SSL' }),
  tls: { ca },
  sasl: FIRST_USER,
});

const [topic, groupId] = ['payroll', 'auditors'];
const place = { topic, partition: 0 };
const value: Bytes = { encoding: 'utf8', data: 'the salary' };

/** The type makes a new call take its place here. */
const REQUESTS: { [Name in Exclude<CallName, 'session' | 'signIn' | 'signOut'>]: RequestTo<Name> } = {
  cluster: {},
  topics: { includeInternal: true },
  topic: { topic },
  topicConfigs: { topic },
  segments: { ...place, brokerId: 2 },
  ledgers: place,
  createTopic: { topic: 'another' },
  configureTopic: { topic, changes: { 'retention.ms': '1' } },
  growTopic: { topic, partitionCount: 2 },
  deleteTopic: { topic },
  records: { topic, from: 'oldest' },
  record: { ...place, offset: 0 },
  commits: place,
  produce: { topic, key: null, value },
  groups: {},
  group: { groupId },
  rebalances: { groupId },
  previewReset: { groupId, topic, to: 'latest' },
  resetOffsets: { groupId, offsets: [{ ...place, offset: 1 }] },
  transactions: {},
  fault: { brokerId: 2, action: 'kill' },
};

beforeAll(async () => {
  await using admin = new Admin(asRoot());
  await using producer = new Producer(asRoot());
  await admin.createTopic({ name: topic, replicationFactor: 2 });
  await producer.send({ topic, value: value.data });
  await admin.alterGroupOffsets(groupId, [{ ...place, offset: 0 }]);
});

async function signedIn(name: string, nodeId = 1): Promise<ConsoleUser> {
  const user = new ConsoleUser(secure.urlOf(nodeId), { ca });
  // The console's node may be the last to hear of a new user.
  await waitFor('a sign-in', () => user.call('signIn', { name, password: `secret-of-${name}` }));
  return user;
}

async function newUser(name: string, rights: readonly Right[]): Promise<ConsoleUser> {
  await addUser(cluster, name);
  if (rights.length > 0) await allow(cluster, `User:${name}`, rights);
  return signedIn(name);
}

/** By status, and all that the calls that succeeded said. */
async function tryEverything(user: ConsoleUser): Promise<{ by: Record<number, string[]>; shown: string }> {
  const outcome = { by: {} as Record<number, string[]>, shown: '' };
  for (const [name, request] of Object.entries(REQUESTS)) {
    const { status, body } = await user.post(name, JSON.stringify(request));
    (outcome.by[status] ??= []).push(name);
    if (status === 200) outcome.shown += body;
  }
  return outcome;
}

test('nothing is served before a sign-in, after a sign-out, or for a wrong password', async () => {
  const user = new ConsoleUser(secure.urlOf(1), { ca });
  expect(await user.call('session', {})).toEqual({
    access: 'signed-out',
    isReadOnly: false,
    hasFaults: false,
  });
  expect(await user.refusal('signIn', { name: 'root', password: 'secret-of-another' })).toMatchObject({
    status: 401,
  });
  expect((await tryEverything(user)).by).toEqual({ 401: Object.keys(REQUESTS) });

  const { setCookie } = await user.post(
    'signIn',
    JSON.stringify({ name: 'root', password: FIRST_USER.password }),
  );
  expect(setCookie).toMatch(/^__Host-.*HttpOnly; Secure; SameSite=Strict/);
  expect(await user.call('session', {})).toMatchObject({ access: 'signed-in', user: 'root' });
  expect(await user.readAll(REQUESTS.records)).toMatchObject([{ value }]);
  expect(await user.refusal('records', REQUESTS.records, { origin: secure.urlOf(2) })).toMatchObject({
    status: 403,
  });
  expect(await user.refusal('fault', REQUESTS.fault)).toMatchObject({ status: 404 });
  const { cookie } = user;
  await user.call('signOut', {});
  expect(await user.refusal('topics', {}, { cookie })).toMatchObject({ status: 401 });
  expect(cluster.logTails(1000)).not.toContain('secret-of');
});

test('a user without rights is refused, or shown lists with nothing in them', async () => {
  const user = await newUser('nobody', []);
  const { by, shown } = await tryEverything(user);
  const lists = ['cluster', 'topics', 'groups', 'transactions'];
  const refused = Object.keys(REQUESTS).filter((name) => ![...lists, 'fault'].includes(name));
  expect(by).toEqual({ 200: lists, 403: refused, 404: ['fault'] });
  expect(shown).not.toMatch(/payroll|auditors|salary|__consumer|traffic|disk|problems/);
  expect(await user.call('cluster', {})).toMatchObject({
    topicCount: 0,
    nodes: [{ replicaCount: 0 }, { replicaCount: 0 }],
  });
});

test('every right to look but Read gives no record, by any call or with the cursor of another', async () => {
  const user = await newUser('observer', [
    ['DESCRIBE', 'TOPIC', '*'],
    ['DESCRIBE_CONFIGS', 'TOPIC', '*'],
    ['DESCRIBE', 'GROUP', '*'],
    ['DESCRIBE', 'CLUSTER', 'kafka-cluster'],
  ]);
  const { by, shown } = await tryEverything(user);
  expect(by[403]).toEqual([
    'createTopic',
    'configureTopic',
    'growTopic',
    'deleteTopic',
    'records',
    'record',
    'produce',
    'resetOffsets',
  ]);
  expect(shown).toContain('"lagRecords":1');
  expect(shown).not.toContain('salary');
  const { next } = await (await signedIn('root')).call('records', { topic, from: 'tail' });
  for (const query of [
    { from: next },
    { from: 'tail' },
    { from: 'newest', search: { text: 'salary' } },
    { topic: '__consumer_offsets', from: 'oldest' },
  ])
    expect(await user.refusal('records', { topic, ...query })).toMatchObject({
      code: 'TOPIC_AUTHORIZATION_FAILED',
    });
});

test('a right counts only while it lasts, and a session only while its user does', async () => {
  const user = await newUser('reader', [['READ', 'TOPIC', topic]]);
  expect(await user.readAll(REQUESTS.records)).toMatchObject([{ value }]);
  await revoke(cluster, 'User:reader');
  expect(await user.refusal('records', REQUESTS.records)).toMatchObject({ status: 403 });
  await deleteUser(cluster, 'reader');
  // Another of the same name does not inherit it.
  await newUser('reader', []);
  expect(await user.refusal('topics', {})).toMatchObject({ status: 401 });
});

test.runIf(process.platform === 'linux')("an ACL's host is the browser's, and not the node's", async () => {
  await addUser(cluster, 'roamer');
  await using admin = new Admin(asRoot());
  await admin.createAcls([
    {
      principal: 'User:roamer',
      host: '127.0.0.2',
      operation: 'READ',
      resourceType: 'TOPIC',
      resourceName: topic,
    },
  ]);
  const here = await signedIn('roamer');
  const there = Object.assign(new ConsoleUser(here.url, { ca, localAddress: '127.0.0.2' }), {
    cookie: here.cookie,
  });
  expect(await there.readAll(REQUESTS.records)).toHaveLength(1);
  expect(await here.refusal('records', REQUESTS.records)).toMatchObject({ status: 403 });
});

test('a certificate signs its holder in', async () => {
  const { keystore } = cluster.security.authority.issue({ subject: 'admin' });
  const user = new ConsoleUser(secure.urlOf(1), { ca, key: keystore, cert: keystore });
  expect(await user.call('session', {})).toMatchObject({
    access: 'signed-in',
    user: 'CN=admin',
    canSignOut: false,
  });
  expect(await user.readAll(REQUESTS.records)).toHaveLength(1);
});

test('a read-only console changes nothing, even for a super user, and answers to the names it is given', async () => {
  const user = await signedIn('root', 2);
  const { by } = await tryEverything(user);
  expect(by[403]).toEqual([
    'createTopic',
    'configureTopic',
    'growTopic',
    'deleteTopic',
    'produce',
    'resetOffsets',
    'fault',
  ]);
  expect(await user.readAll(REQUESTS.records)).toHaveLength(1);
  const statusAs = async (host: string) =>
    (await httpGet(user.url, { ca, servername: 'localhost', headers: { host } })).status;
  expect([await statusAs('kafka.example:443'), await statusAs('other.example')]).toEqual([200, 403]);
});

test('without TLS nobody can sign in, and the console says why', async () => {
  const user = new ConsoleUser(plain.urlOf(1));
  expect(await user.call('session', {})).toMatchObject({
    access: 'closed',
    reason: expect.stringContaining('https://'),
  });
  expect(await user.refusal('signIn', { name: 'root', password: FIRST_USER.password })).toMatchObject({
    status: 403,
  });
  const authorization = `Basic ${btoa(`root:${FIRST_USER.password}`)}`;
  expect(await user.refusal('records', REQUESTS.records, { authorization })).toMatchObject({ status: 403 });
});

test("only a node can speak in a user's name", async () => {
  const { nodes, urlOf } = await nodesWithHttp(1);
  const settings = {
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'inter.broker.listener.name': 'PLAINTEXT',
    'console.mode': 'off',
  };
  const open = await Cluster.start({ nodes, settings });
  try {
    const frame = Buffer.concat(
      encodeRequest(Metadata, { version: 4, correlationId: 1, clientId: '' }, { topics: null }),
    ).subarray(4);
    const request = { principal: 'User:root', address: '127.0.0.1', frame };
    expect(await ask(open.node(1), Relay, 0, request)).toMatchObject({
      frame: null,
      errorMessage: expect.stringContaining('authenticates'),
    });
    expect((await httpGet(urlOf(1))).status).toBe(404);
  } finally {
    await open.destroy();
  }
});
