import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { clientOptions, commandConfigOf, deliveryOf } from '../client-options.ts';
import { withConfig } from '../consume/flags.ts';
import { readCommandConfig } from './command-config.ts';

const directory = mkdtempSync(join(tmpdir(), 'lograft-command-config-'));
afterAll(() => rmSync(directory, { recursive: true }));

function file(name, contents) {
  writeFileSync(join(directory, name), contents);
  return join(directory, name).replaceAll('\\', '/');
}
const read = (...lines) => readCommandConfig(file('client.properties', lines.join('\n')));

const authority = new CertificateAuthority();
const own = authority.issue({ subject: 'shop' });
const MODULE = 'sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required';
const SCRAM = ['security.protocol=SASL_PLAINTEXT', 'sasl.mechanism=SCRAM-SHA-512'];
const SSL = 'security.protocol=SSL';

function captureNotices() {
  const notices: string[] = [];
  const spy = vi.spyOn(process.stderr, 'write').mockImplementation((text, done) => {
    notices.push(String(text));
    (done as unknown as () => void)();
    return true;
  });
  onTestFinished(() => spy.mockRestore());
  return notices;
}

test('reads a login over several lines, whatever its password holds', async () => {
  const { client } = await read(
    ...SCRAM,
    `${MODULE} \\`,
    '  username="shop" \\',
    String.raw`  password="a #b;=\\"c";`,
  );
  expect(client).toEqual({ sasl: { mechanism: 'SCRAM-SHA-512', username: 'shop', password: 'a #b;="c' } });
});

test('reads keys and certificates from files, or from the settings themselves', async () => {
  const tls = { ca: authority.certificate, key: own.key, cert: own.certificateChain, verifyHostname: true };
  const byFile = await read(
    SSL,
    `ssl.truststore.location=${file('ca.pem', tls.ca)}`,
    `ssl.keystore.location=${file('own.pem', own.keystore)}`,
  );
  expect(byFile.client).toEqual({ tls });
  const inline = (pem) => pem.trim().replaceAll('\n', ' \\\n');
  const byText = await read(
    SSL,
    `ssl.truststore.certificates=${inline(tls.ca)}`,
    `ssl.keystore.key=${inline(tls.key)}`,
    `ssl.keystore.certificate.chain=${inline(tls.cert)}`,
  );
  expect(byText.client).toEqual({ tls });
});

test('only an empty algorithm switches off the check of the host name', async () => {
  const verifies = async (value) =>
    (await read(SSL, `ssl.endpoint.identification.algorithm=${value}`)).client?.tls;
  expect(await verifies('')).toMatchObject({ verifyHostname: false });
  expect(await verifies('HTTPS')).toMatchObject({ verifyHostname: true });
  await expect(verifies('none')).rejects.toThrow('takes one of https');
});

test.each([
  [[`${MODULE} username="a" password="secret";`], 'sasl.jaas.config has no effect without security.protocol'],
  [['security.protocol=TLS'], 'client.properties:1: security.protocol takes one of'],
  [['security.protocl=SSL'], 'the nearest is security.protocol'],
  [['security.protocol=SASL_SSL'], 'sasl.mechanism must be set'],
  [['security.protocol=SASL_SSL', 'sasl.mechanism=GSSAPI'], 'takes one of PLAIN'],
  [[SSL, 'ssl.keystore.location=C:/keys\\', 'ssl.key.password=secret'], 'runs into the next setting'],
  [[SSL, 'ssl.keystore.location=C:/keys\\', 'password=secret'], 'names "C:/keyspassword…"'],
  [['security.protocol=SSL\\', 'password=secret'], 'not "SSLpassword…"'],
  [SCRAM, 'sasl.jaas.config must name the user'],
  [[...SCRAM, `${MODULE} username="a" password="secret"`], 'must end with a semicolon'],
  [[...SCRAM, `${MODULE} username="a"`, 'password="secret";'], 'If line 4 continues the one before'],
  [[...SCRAM, 'sasl.password=secret'], "is librdkafka's setting"],
  [[SSL, `ssl.truststore.location=${file('t.jks', Buffer.from('feedfeed00000002', 'hex'))}`], 'keytool'],
  [[SSL, 'ssl.keystore.type=PKCS12', 'ssl.keystore.location=k.p12'], 'openssl pkcs12'],
  [[SSL, 'ssl.truststore.location=missing.pem'], 'names "missing.pem", which does not exist'],
  [[SSL, `ssl.keystore.location=${file('odd.pem', own.key + authority.certificate)}`], 'does not match'],
  [[SSL, 'ssl.keystore.location=-----BEGIN PRIVATE KEY----- secret'], "takes a file's path"],
  [[SSL, 'ssl.enabled.protocols=TLSv1.1'], 'a list with TLSv1.2 or TLSv1.3'],
])('refuses a file, and quotes no secret: %#', async (lines, message) => {
  const reading = read(...lines);
  await expect(reading).rejects.toThrow(message);
  await expect(reading).rejects.not.toThrow('secret');
});

test("names the settings that it ignores, but neither Java's tuning nor what may be a secret", async () => {
  const notices = captureNotices();
  await read('linger.ms=5', 'partitioner.class=Mine', 'Secret123');
  expect(notices).toEqual([expect.stringMatching(/: ignoring partitioner\.class, line 3\.\n$/)]);
});

test('a flag wins over the file, and the file over the environment', async () => {
  vi.stubEnv('LOGRAFT_BOOTSTRAP_SERVER', 'environment:1');
  const settings = 'bootstrap.servers=SSL://file:1\nacks=1\ngroup.id=g\nauto.offset.reset=earliest';
  vi.stubEnv('LOGRAFT_COMMAND_CONFIG', file('default.properties', settings));
  const flags = (given = {}) => given as never;
  const config = await commandConfigOf(flags());
  expect(clientOptions(flags(), config).bootstrapServers).toEqual(['file:1']);
  expect(clientOptions(flags({ 'bootstrap-server': ['flag:1'] }), config).bootstrapServers).toEqual([
    'flag:1',
  ]);
  expect(deliveryOf(flags(), config).acks).toBe(1);
  expect(deliveryOf(flags({ 'request-required-acks': 0 }), config).acks).toBe(0);
  expect(withConfig(flags(), config)).toMatchObject({ group: 'g', 'from-beginning': true });
  expect(withConfig(flags({ last: 1 }), config)).toEqual({ last: 1 });
  expect(
    (await commandConfigOf(flags({ 'command-config': file('other.properties', '') }))).acks,
  ).toBeUndefined();
});
