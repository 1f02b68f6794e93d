import { expect, test } from 'vitest';
import { parseNodeConfig } from './node-config.ts';

const SECURED = {
  'node.id': '1',
  'process.roles': 'broker,controller',
  listeners: 'CLIENT://localhost:9092,CONTROLLER://localhost:9093',
  'listener.security.protocol.map': 'CLIENT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT',
  'controller.quorum.voters': '1@localhost:9093',
  'log.dirs': 'data',
};
const ROOT = { 'bootstrap.user': 'root:hunter:2' };

const parse = (settings: Record<string, string>) =>
  parseNodeConfig(
    Object.entries({ ...SECURED, ...settings }).map(([key, value]) => ({ key, value, origin: 'test' })),
  );

test('nodes log in as the bootstrap user, unless a JAAS text names another', () => {
  const root = { username: 'root', password: 'hunter:2' };
  expect(parse(ROOT).nodeLogins).toMatchObject([root]);
  expect(
    parse({ ...ROOT, 'sasl.jaas.config': 'ScramLoginModule required username="node" password="p";' }),
  ).toMatchObject({ bootstrapUser: root, nodeLogins: [{ username: 'node', password: 'p' }] });
});

test("one listener's mechanisms, users and lifetimes do not reach another", () => {
  const [client, controller] = parse({
    ...ROOT,
    'listener.name.client.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.client.plain.sasl.jaas.config': 'PlainLoginModule required user_pat="p";',
    'listener.name.client.plain.connections.max.reauth.ms': '5000',
  }).listeners.map(({ sasl }) =>
    [sasl!.sessionLifetimesMs, sasl!.plainUsers].map((map) => Object.fromEntries(map)),
  );
  expect(client).toEqual([{ PLAIN: 5000, 'SCRAM-SHA-512': 0 }, { pat: 'p' }]);
  expect(controller).toEqual([{ 'SCRAM-SHA-256': 0, 'SCRAM-SHA-512': 0 }, {}]);
});

test.each<[RegExp, Record<string, string>]>([
  [/has no login: set LOGRAFT_BOOTSTRAP_USER/, {}],
  [/takes name:password/, { 'bootstrap.user': 'hunter2' }],
  [/takes name:password/, { 'bootstrap.user': ':hunter2' }],
  [/without quotes/, { 'bootstrap.user': '"root:hunter2"' }],
  [/no GSSAPI/, { ...ROOT, 'sasl.enabled.mechanisms': 'GSSAPI' }],
  [/no node could log in/, { ...ROOT, 'sasl.mechanism.controller.protocol': 'PLAIN' }],
  [
    /must end with a semicolon/,
    { ...ROOT, 'sasl.jaas.config': 'PlainLoginModule required user_a="hunter2"' },
  ],
  [
    /cannot load Java classes/,
    { ...ROOT, 'listener.name.client.plain.sasl.server.callback.handler.class': 'a.B' },
  ],
  [/PLAIN and SCRAM only/, { ...ROOT, 'sasl.kerberos.service.name': 'kafka' }],
])('a mistake is named, as %s, and no password is', (cause, settings) => {
  expect(() => parse(settings)).toThrow(cause);
  expect(() => parse(settings)).not.toThrow(/hunter/);
});
