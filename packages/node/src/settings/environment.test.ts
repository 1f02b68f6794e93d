import { expect, test } from 'vitest';
import { nodeSettings, parseNodeConfig, readEnvironment } from './index.ts';

const settingsOf = (environment) =>
  Object.fromEntries(readEnvironment(environment).map(({ key, value }) => [key, value]));

test('one underscore is a dot, two are an underscore, and three a dash', () => {
  expect(
    settingsOf({
      PATH: '/bin',
      KAFKA_NODE_ID: '2',
      LOGRAFT_NODE_ID: '1\r',
      LOGRAFT_LISTENER_NAME_SASL__SSL_SCRAM___SHA___512_SASL_JAAS_CONFIG: 'Module required a="b";',
    }),
  ).toEqual({
    'node.id': '1',
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': 'Module required a="b";',
  });
});

test("a listener with ENV in its name is not taken for one of Docker's links", () => {
  expect(settingsOf({ LOGRAFT_LISTENER_NAME_PROD__ENV_SSL_CLIENT_AUTH: 'required' })).toEqual({
    'listener.name.prod_env.ssl.client.auth': 'required',
  });
});

test('every setting has a variable', () => {
  const names = nodeSettings.map(({ name }) => name);
  const variables = names.map((name) => [`LOGRAFT_${name.toUpperCase().replaceAll('.', '_')}`, 'x']);
  expect(Object.keys(settingsOf(Object.fromEntries(variables)))).toEqual(names);
});

test('an empty value is a value, but for the first user', () => {
  expect(
    settingsOf({ LOGRAFT_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM: '', LOGRAFT_BOOTSTRAP_USER: '' }),
  ).toEqual({ 'ssl.endpoint.identification.algorithm': '' });
});

test("the other commands' variables, and those that Kubernetes and Docker inject, are passed over", () => {
  const ofService = (prefix) => ({
    [`${prefix}_SERVICE_HOST`]: '10.0.0.11',
    [`${prefix}_SERVICE_PORT`]: '9092',
    [`${prefix}_SERVICE_PORT_TCP_CLIENTS`]: '9092',
    [`${prefix}_PORT`]: 'tcp://10.0.0.11:9092',
    [`${prefix}_PORT_9092_TCP`]: 'tcp://10.0.0.11:9092',
    [`${prefix}_PORT_9092_TCP_PROTO`]: 'tcp',
    [`${prefix}_PORT_9092_TCP_PORT`]: '9092',
    [`${prefix}_PORT_9092_TCP_ADDR`]: '10.0.0.11',
    [`${prefix}_PORT_9092_TCP_PORT_END`]: '9094',
    [`${prefix}_NAME`]: '/app/lograft',
    [`${prefix}_ENV_LOGRAFT_NODE_ID`]: '7',
  });
  expect(
    settingsOf({
      LOGRAFT_BOOTSTRAP_SERVER: 'localhost:9092',
      LOGRAFT_COMMAND_CONFIG: 'admin.properties',
      LOGRAFT_VERSION: '1.2.3',
      ...ofService('LOGRAFT'),
      ...ofService('LOGRAFT_0'),
      ...ofService('LOGRAFT_HTTP'),
    }),
  ).toEqual({});
});

test.each([
  [
    'LOGRAFT_NUM_PARTITION',
    '3',
    /^"LOGRAFT_NUM_PARTITION" is not a .* did you mean LOGRAFT_NUM_PARTITIONS\?$/,
  ],
  ['LOGRAFT_PORT', '9092', '"LOGRAFT_PORT" is not a setting'],
  ['LOGRAFT_INTER_BROKER_LISTNER_NAME', 'A', 'did you mean LOGRAFT_INTER_BROKER_LISTENER_NAME?'],
  ['LOGRAFT_RETENTION_MS', '1', "is a topic's setting; for a node it is LOGRAFT_LOG_RETENTION_MS."],
  ['LOGRAFT_ZOOKEEPER_CONNECT', 'a:1', '"LOGRAFT_ZOOKEEPER_CONNECT" is refused'],
  ['LOGRAFT_NUM_PARTITIONS', 'three', /^LOGRAFT_NUM_PARTITIONS: num.partitions takes a whole number/],
  ['LOGRAFT_LOG_DIRS', '"/data"', 'LOGRAFT_LOG_DIRS is in quotes'],
  ['LOGRAFT_LISTENER_NAME_A_SCRAM_SHA_512_SASL_JAAS_CONFIG', 'secret', 'write _ as __ and - as ___'],
  ['LOGRAFT_BOOTSTRAP_USR', 'admin:secret', 'did you mean LOGRAFT_BOOTSTRAP_USER?'],
  ['LOGRAFT_BOOTSTRAP_USER', 'secret', 'LOGRAFT_BOOTSTRAP_USER: bootstrap.user takes name:password'],
  ['LOGRAFT_BOOTSTRAP_USER: admin:secret', '=', /^LOGRAFT_BOOTSTRAP_USER must be followed by an equals sign/],
  ['LOGRAFT_NODE_ID', '1 LOGRAFT_BOOTSTRAP_USER=admin:secret', 'runs into the next variable'],
])('%s=%s is refused, and gives no secret away', (name, value, cause) => {
  const parse = () => parseNodeConfig(readEnvironment({ LOGRAFT_NODE_ID: '1', [name]: value }));
  expect(parse).toThrow(cause);
  expect(parse).not.toThrow(/secret/i);
});
