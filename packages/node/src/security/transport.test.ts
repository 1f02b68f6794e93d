import { OperatorError } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { expect, onTestFinished, test } from 'vitest';
import { configWith } from './pem-files.fixture.ts';
import { Transport } from './transport.ts';

const authority = new CertificateAuthority();
const { key, certificateChain } = authority.issue({ subject: 'CN=node,O=Example' });
const KEYS = { 'ssl.keystore.key': key, 'ssl.keystore.certificate.chain': certificateChain };
const MUTUAL = { 'ssl.truststore.certificates': authority.certificate, 'ssl.client.auth': 'required' };
const MAP = 'listener.security.protocol.map';

async function open(settings) {
  const warnings: string[] = [];
  const host = createNodeHost({ logger: { ...console, warn: (_fields, text) => void warnings.push(text) } });
  onTestFinished(() => host.close());
  return { warnings, transport: await Transport.open(host, configWith({ ...KEYS, ...settings })) };
}

test.each([
  ['PLAINTEXT://localhost:1,CONTROLLER://[::1]:2', {}, []],
  [
    'PLAINTEXT://:1,CONTROLLER://10.0.0.1:2',
    {},
    [/PLAINTEXT .* port 1 .*ANONYMOUS/, /CONTROLLER .* pose as a node/],
  ],
  ['SSL://:1,CONTROLLER://127.0.0.1:2', {}, [/SSL is open beyond loopback with no authentication/]],
  ['SSL://:1,CONTROLLER://127.0.0.1:2', { ...MUTUAL, 'ssl.client.auth': 'requested' }, [/ANONYMOUS/]],
  ['SSL://:1,CONTROLLER://:2', { ...MUTUAL, [MAP]: 'CONTROLLER:SSL' }, []],
  [
    'SASL_SSL://:1,CONTROLLER://127.0.0.1:2',
    { ...MUTUAL, 'bootstrap.user': 'a:b' },
    [/SASL_SSL asks for no certificates.* listener.name.sasl_ssl.ssl.client.auth/],
  ],
  ['SASL_SSL://:1,CONTROLLER://:2', { ...MUTUAL, [MAP]: 'CONTROLLER:SSL' }, []],
  [
    'SSL://:1,CONTROLLER://127.0.0.1:2',
    { ...MUTUAL, 'listener.name.controller.ssl.client.auth': 'required' },
    [/CONTROLLER asks for no certificates.* it is PLAINTEXT/],
  ],
])('the notice of open listeners, for %s (%#)', async (listeners, settings, expected) => {
  const { transport, warnings } = await open({ listeners, ...settings });
  transport.warnOfOpenDoors();
  expect(warnings).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test("a node's own principal is that of the certificate that it dials with, by that listener's rules", async () => {
  const { transport } = await open({
    ...MUTUAL,
    [MAP]: 'CONTROLLER:SSL',
    'inter.broker.listener.name': 'CONTROLLER',
    'listener.name.controller.ssl.principal.mapping.rules': 'RULE:^CN=(.*),O=Example$/$1/U',
  });
  const principals = ['User:NODE', 'User:CN=node,O=Example', 'User:ANONYMOUS'];
  expect(principals.filter((each) => transport.isOwnPrincipal(each))).toEqual(['User:NODE']);
});

test('a certificate that no listener of the nodes asks for makes nobody a node', async () => {
  const { transport } = await open({ [MAP]: 'CONTROLLER:SSL' });
  expect(transport.isOwnPrincipal('User:CN=node,O=Example')).toBe(false);
});

test.each([
  ['needs a key and its certificate', {}],
  ['needs ssl.keystore.certificate.chain beside it', { 'ssl.keystore.key': key }],
  ['are both set; keep one', { ...KEYS, 'ssl.keystore.location': 'a.pem' }],
  ['their authority in ssl.truststore.location', { ...KEYS, 'ssl.client.auth': 'required' }],
  ['RULE:pattern/replacement/', { ...KEYS, 'ssl.principal.mapping.rules': 'RULE:^CN=(?=a).*/a/' }],
  ['RULE:pattern/replacement/', { ...KEYS, 'ssl.principal.mapping.rules': 'RULE:^CN=(.*)/$1' }],
  ['address:count', { ...KEYS, 'max.connections.per.ip.overrides': 'example.com:5' }],
  ['must let some address in', { ...KEYS, 'max.connections.per.ip': '0' }],
])('settings are refused: %s', (cause, settings) => {
  expect(() => configWith(settings)).toThrow(OperatorError);
  expect(() => configWith(settings)).toThrow(cause);
  expect(() => configWith(settings)).not.toThrow(key.slice(40, 60));
});
