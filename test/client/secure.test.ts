// What our client and commands do when they are refused. test/interop has the ways in, on both products.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Admin, Consumer, Producer } from '@lograft/client/node';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { describe, expect, test } from 'vitest';
import { commandConfig, tlsOptions } from '../support/access.ts';
import { lograft, run } from '../support/index.ts';
import { FIRST_USER } from '../support/security.ts';
import { useCluster } from '../support/use-cluster.ts';

const SESSION_MS = 2000;

const cluster = await useCluster({
  nodes: 1,
  security: {},
  settings: {
    'listener.name.sasl_plaintext.scram-sha-512.connections.max.reauth.ms': SESSION_MS,
    'group.initial.rebalance.delay.ms': 0,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.num.partitions': 1,
  },
});
const { security } = cluster;
const ca = security.authority.certificate;
const loginOf = (username) => ({ ...FIRST_USER, username, password: `secret-of-${username}` });
const at = (protocol) => ({ bootstrapServers: cluster.serversOf({ protocol }) });
const as = (username) => ({ ...at('SASL_SSL'), tls: { ca }, sasl: loginOf(username) });
const root = { ...at('SSL'), tls: tlsOptions(security.admin) };
const reading = (topic) => ({ topics: [topic], autoOffsetReset: 'earliest' });
const allow = (name, operation, resourceType, resourceName) => ({
  principal: `User:${name}`,
  operation,
  resourceType,
  resourceName,
});

/** Makes clients that are closed when the test ends, and collects their events. */
function clientsOf({ task, onTestFinished }) {
  const events: { type: string; error?: { code: string } }[] = [];
  const collect = (event) => event.clientId === task.id && events.push(event);
  subscribe('lograft:client', collect);
  onTestFinished(() => void unsubscribe('lograft:client', collect));
  function client(Client, options) {
    const made = new Client({ clientId: task.id, ...options });
    onTestFinished(() => made.close().catch(() => {}));
    return made;
  }
  /** A user and a topic of that name. */
  async function enrol(name, ...acls) {
    const admin = client(Admin, { ...root, clientId: 'root' });
    await admin.createTopic({ name, partitions: 1 });
    await admin.setUserPassword(name, loginOf(name).password);
    await admin.createAcls(acls);
    return admin;
  }
  return { client, events, enrol };
}

const readAll = (consumer) => consumer.run(() => {});

const failureOf = (call) =>
  call.then(
    () => expect.unreachable('it was let in'),
    (error) => error,
  );
const everythingIn = (value) =>
  inspect(value, { depth: Infinity, showHidden: true, maxStringLength: null, maxArrayLength: null });

describe.concurrent('the client', () => {
  const foreign = new CertificateAuthority();
  const showing = ({ keystore }) => ({ ...at('SSL'), tls: { ca, key: keystore, cert: keystore } });

  test.for([
    [
      'a wrong password',
      { ...as('root'), sasl: { ...FIRST_USER, password: 'secret-of-nobody' } },
      'SASL_AUTHENTICATION_FAILED',
      /login of user "root"/,
    ],
    ['an unknown user', as('nobody'), 'SASL_AUTHENTICATION_FAILED', /login of user "nobody"/],
    [
      'a broker that it does not trust',
      { ...as('root'), tls: { ca: foreign.certificate } },
      'TLS_FAILED',
      /certificate/,
    ],
    [
      'a broker of another name',
      { ...as('root'), tls: { ca, servername: 'other.example' } },
      'TLS_FAILED',
      /other\.example/,
    ],
    ['its foreign certificate', showing(foreign.issue({ subject: 'admin' })), 'TLS_FAILED', /certificate/],
    [
      'its expired certificate',
      showing(security.authority.issue({ subject: 'admin', validForMs: -1000 })),
      'TLS_FAILED',
      /certificate/,
    ],
    ['a missing certificate', { ...at('SSL'), tls: { ca } }, 'TLS_FAILED', /certificate/],
    ['missing TLS', { ...as('root'), tls: false }, 'SECURITY_PROTOCOL_MISMATCH', /speaks SASL_SSL/],
    ['a missing login', at('SASL_PLAINTEXT'), 'SECURITY_PROTOCOL_MISMATCH', /speaks SASL_PLAINTEXT/],
    [
      'needless TLS',
      { ...as('root'), ...at('SASL_PLAINTEXT') },
      'SECURITY_PROTOCOL_MISMATCH',
      /speaks SASL_PLAINTEXT/,
    ],
    ['a needless login', { ...root, sasl: FIRST_USER }, 'SECURITY_PROTOCOL_MISMATCH', /speaks SSL/],
  ] as const)('gives up at once on %s', async ([, options, code, message], context) => {
    const { client, events } = clientsOf(context);
    const failures = await Promise.all([
      failureOf(client(Admin, options).listTopics()),
      failureOf(client(Producer, options).send({ topic: 'any', value: 'v' })),
      failureOf(readAll(client(Consumer, { ...options, ...reading('any'), groupId: 'any' }))),
    ]);
    for (const failure of failures) {
      expect(failure).toMatchObject({
        code,
        message: expect.stringMatching(message),
        isRetriable: false,
        isOutcomeUnknown: false,
      });
      expect(everythingIn(failure)).not.toMatch(/secret-of|PRIVATE KEY/);
    }
    expect(events.filter(({ type }) => type === 'retry')).toEqual([]);
  });

  test('shows no password or key to whoever inspects it', async (context) => {
    const { client, enrol } = clientsOf(context);
    await enrol('seen');
    const options = { ...as('root'), tls: root.tls };
    const [admin, producer] = [client(Admin, options), client(Producer, options)];
    const consumer = client(Consumer, { ...options, ...reading('seen'), groupId: 'seen' });
    await admin.setUserPassword('seen', 'secret-of-another');
    await producer.send({ topic: 'seen', value: 'v' });
    await consumer[Symbol.asyncIterator]().next();
    const keyLine = readFileSync(security.admin.keystoreFile!, 'utf8').split('\n')[1];
    for (const shown of [admin, producer, consumer].map(everythingIn)) {
      expect(shown).not.toContain('secret-of');
      expect(shown).not.toContain(keyLine);
    }
  });

  test('names what it is denied, does not retry, and carries on once it is allowed', async (context) => {
    const { client, events, enrol } = clientsOf(context);
    const admin = await enrol('dana', allow('dana', 'DESCRIBE', 'TOPIC', 'dana'));
    const record = { topic: 'dana', value: 'v' };
    const expectDenial = async (call, type, subject) =>
      expect(await failureOf(call)).toMatchObject({
        code: `${type}_AUTHORIZATION_FAILED`,
        message: expect.stringContaining(subject),
        isRetriable: false,
        isOutcomeUnknown: false,
      });
    const [own, producer] = [client(Admin, as('dana')), client(Producer, as('dana'))];
    const consume = (options) => readAll(client(Consumer, { ...as('dana'), ...options }));

    await expectDenial(producer.send(record), 'TOPIC', 'topic "dana"');
    await expectDenial(producer.send({ ...record, topic: 'hidden' }), 'TOPIC', 'topic "hidden"');
    await expectDenial(client(Producer, { ...as('dana'), acks: 1 }).send(record), 'TOPIC', 'topic "dana"');
    const transactor = client(Producer, { ...as('dana'), transactionalId: 'tx' });
    await expectDenial(
      transactor.transaction((transaction) => transaction.send(record)),
      'TRANSACTIONAL_ID',
      '"tx"',
    );
    await expectDenial(consume(reading('dana')), 'TOPIC', 'topic "dana"');
    await expectDenial(consume(reading('hidden')), 'TOPIC', 'topic "hidden"');
    await expectDenial(consume({ ...reading('dana'), groupId: 'g' }), 'GROUP', 'group "g"');
    await expectDenial(own.createTopic({ name: 'more' }), 'TOPIC', 'topic "more"');
    await expectDenial(own.deleteTopic('dana'), 'TOPIC', 'topic "dana"');
    await expectDenial(own.describeGroup('g'), 'GROUP', 'group "g"');
    await expectDenial(own.listAcls(), 'CLUSTER', 'ACLs');
    await expectDenial(own.createAcls([allow('dana', 'ALL', 'TOPIC', '*')]), 'CLUSTER', 'ACLs');
    await expectDenial(own.listUsers(), 'CLUSTER', 'users');
    await expectDenial(own.setUserPassword('root', 'mine'), 'CLUSTER', 'user "root"');
    expect((await admin.listUsers()).map(({ name }) => name)).toContain('dana');
    expect(await own.listTopics()).toEqual(['dana']);
    expect(events.filter(({ error }) => error?.code.includes('AUTHORIZATION'))).toEqual([]);

    await admin.createAcls([
      allow('dana', 'WRITE', 'TOPIC', 'dana'),
      allow('dana', 'WRITE', 'TRANSACTIONAL_ID', 'tx'),
    ]);
    expect(await producer.send(record)).toMatchObject({ offset: 0 });
    await transactor.transaction((transaction) => transaction.send(record));
  });

  test.for([
    [
      'topic',
      'TOPIC_AUTHORIZATION_FAILED',
      (admin, name) => admin.deleteAcls([{ resourceType: 'TOPIC', resourceName: name }]),
    ],
    [
      'group',
      'GROUP_AUTHORIZATION_FAILED',
      (admin, name) => admin.deleteAcls([{ resourceType: 'GROUP', resourceName: name }]),
    ],
    ['user', 'SASL_AUTHENTICATION_FAILED', (admin, name) => admin.deleteUser(name)],
  ] as const)('stops consuming when its %s is taken away', async ([what, code, revoke], context) => {
    const { client, enrol } = clientsOf(context);
    const name = `loses-${what}`;
    const admin = await enrol(name, allow(name, 'ALL', 'TOPIC', name), allow(name, 'READ', 'GROUP', name));
    const producer = client(Producer, as(name));
    await producer.send({ topic: name, value: 'v' });
    const consumer = client(Consumer, {
      ...as(name),
      ...reading(name),
      groupId: name,
      heartbeatIntervalMs: 100,
    });
    expect(await failureOf(consumer.run(() => revoke(admin, name)))).toMatchObject({ code });
    if (what !== 'group')
      expect(await failureOf(producer.send({ topic: name, value: 'v' }))).toMatchObject({ code });
  });

  test('renews a session on the same connection, for as long as its password holds', async (context) => {
    const { client, events, enrol } = clientsOf(context);
    const [admin] = await Promise.all(
      ['stays', 'lapses'].map((name) => enrol(name, allow(name, 'WRITE', 'TOPIC', name))),
    );
    const stays = client(Producer, { ...at('SASL_PLAINTEXT'), sasl: loginOf('stays') });
    const lapses = client(Producer, { ...at('SASL_PLAINTEXT'), sasl: loginOf('lapses'), clientId: 'lapses' });
    await stays.send({ topic: 'stays', value: 'v' });
    await lapses.send({ topic: 'lapses', value: 'v' });
    await admin.setUserPassword('lapses', 'another');
    await sleep(SESSION_MS + 100);

    events.length = 0;
    expect(await stays.send({ topic: 'stays', value: 'v' })).toMatchObject({ offset: 1 });
    expect(events).toEqual([]);
    expect(await failureOf(lapses.send({ topic: 'lapses', value: 'v' }))).toMatchObject({
      code: 'SASL_AUTHENTICATION_FAILED',
      isOutcomeUnknown: false,
    });
  });

  test("the console commands take Kafka's older names for --command-config", async () => {
    const access = security.byPassword(FIRST_USER);
    const cli = (line, input = '') =>
      run(
        lograft(...line.split(' '), commandConfig(access), '--bootstrap-server', cluster.serversOf(access)),
        { input },
      );
    expect(await cli('produce --topic older --producer.config', 'v\n')).toMatchObject({ exitCode: 0 });
    expect(await cli('consume --topic older --until-end --consumer.config')).toMatchObject({ stdout: 'v\n' });
  });
});
