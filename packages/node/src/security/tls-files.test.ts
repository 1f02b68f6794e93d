import { createPrivateKey } from 'node:crypto';
import { rmSync } from 'node:fs';
import { OperatorError } from '@lograft/host';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { describe, expect, test } from 'vitest';
import { configWith, fileWriter } from './pem-files.fixture.ts';
import { TlsFiles } from './tls-files.ts';

const authority = new CertificateAuthority();
const node = authority.issue({ subject: 'node' });
const other = authority.issue({ subject: 'other' });
const PASSWORD = 'open-sesame';

function encrypted(type: 'pkcs8' | 'sec1') {
  const options = { type, format: 'pem', cipher: 'aes-256-cbc', passphrase: PASSWORD } as const;
  return createPrivateKey(node.key).export(options).toString();
}

/** `poll` fires the timer by hand, and resolves when the next is set. */
async function open(settings) {
  const warnings: string[] = [];
  const time = { shiftMs: 0 };
  let fire = () => {};
  let onScheduled = () => {};
  const clock = {
    wallMs: () => Date.now() + time.shiftMs,
    after(_delayMs, callback) {
      fire = callback;
      onScheduled();
      return { cancel() {} };
    },
  };
  const logger = { info() {}, warn: (_fields, message) => void warnings.push(message) };
  const host = { clock, logger, fail: expect.unreachable } as never;
  const files = await TlsFiles.open(host, 'SSL', configWith(settings).listeners[0]!.tls!);
  async function poll(count: number) {
    for (let index = 0; index < count; index++)
      await new Promise<void>((resolve) => ((onScheduled = resolve), fire()));
  }
  return { files, warnings, poll, time };
}

const openKeystore = (contents, settings = {}) =>
  open({ 'ssl.keystore.location': fileWriter()('node.pem', contents), ...settings });

test.each([
  ['the certificate first', node.certificateChain + node.key],
  ['its authority first', authority.certificate + node.keystore],
  ['CRLF and a byte order mark', `\uFEFF${node.keystore.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${node.keystore}`, 'utf16le')],
  [
    "OpenSSL's notes between blocks",
    `Bag Attributes\n  a: b\n${node.key}subject=CN = x\n${node.certificateChain}`,
  ],
  ['an encrypted key', encrypted('pkcs8') + node.certificateChain],
  ['an encrypted key in the older format', encrypted('sec1') + node.certificateChain],
])('a keystore may have %s', async (_, contents) => {
  const { files } = await openKeystore(contents, { 'ssl.key.password': PASSWORD });
  expect([files.principal, files.options.identity?.key]).toEqual(['User:CN=node', node.key]);
});

test('PEM may be given in the settings, on one line', async () => {
  const { files } = await open({
    'ssl.keystore.key': encrypted('pkcs8').replaceAll('\n', ' '),
    'ssl.key.password': PASSWORD,
    'ssl.keystore.certificate.chain': node.certificateChain.replaceAll('\n', ''),
    'ssl.truststore.certificates': authority.certificate.replaceAll('\n', ' '),
  });
  expect(files.options).toMatchObject({ identity: { key: node.key }, trusted: authority.certificate });
});

describe('the start stops, naming the file and what to do', () => {
  const locked = encrypted('pkcs8') + node.certificateChain;
  test.each([
    ['does not match its certificate: use the key', other.key + node.certificateChain],
    ['has no private key: put', node.certificateChain],
    ['has no certificate: put', node.key],
    ['more than one private key: keep', other.key + node.keystore],
    ['is cut short', node.keystore.slice(0, -40)],
    ['(JKS), and only PEM is read: convert it with "keytool', Buffer.from('feedfeed00000002', 'hex')],
    ['PKCS12, and only PEM is read: convert it with "openssl pkcs12', Buffer.from('30820a0002010330', 'hex')],
    ['is in DER', createPrivateKey(node.key).export({ type: 'pkcs8', format: 'der' })],
    ['give its password in ssl.key.password', locked],
    ['ssl.key.password does not decrypt', locked, { 'ssl.key.password': `${PASSWORD}!` }],
    ['is given as JKS, and only PEM is read: convert', node.keystore, { 'ssl.keystore.type': 'JKS' }],
  ])('%s', async (cause, contents, settings = {}) => {
    const error = await openKeystore(contents, settings).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(OperatorError);
    expect(error.message).toContain('node.pem" (ssl.keystore.location) ');
    expect(error.message).toContain(cause);
    expect(error.message).not.toContain(PASSWORD);
  });
});

test('an expired certificate starts, with a warning', async () => {
  const { warnings } = await openKeystore(authority.issue({ subject: 'node', validForMs: -1000 }).keystore);
  expect(warnings).toEqual([expect.stringMatching(/node\.pem.* expired on/)]);
});

describe('reloading', () => {
  async function watched() {
    const write = fileWriter();
    const path = write('node.pem', node.keystore);
    const trusted = write('ca.pem', authority.certificate);
    return {
      write,
      path,
      ...(await open({ 'ssl.keystore.location': path, 'ssl.truststore.location': trusted })),
    };
  }

  test('a file counts once it has been read the same twice', async () => {
    const { write, files, poll, warnings } = await watched();
    const both = new CertificateAuthority().certificate + authority.certificate;
    write('node.pem', other.key);
    await poll(1);
    write('node.pem', other.keystore);
    write('ca.pem', both);
    await poll(1);
    expect(files.principal).toBe('User:CN=node');
    await poll(1);
    expect([files.principal, files.options.trusted, warnings]).toEqual(['User:CN=other', both, []]);
  });

  test('each bad replacement is logged once and changes nothing, and a good one then counts', async () => {
    const { write, path, files, poll, warnings } = await watched();
    const before = files.options;
    for (const replace of [
      () => write('node.pem', other.key + node.certificateChain),
      () => write('node.pem', authority.issue({ subject: 'late', validForMs: -1000 }).keystore),
      () => rmSync(path),
    ]) {
      replace();
      await poll(4);
      expect(files.options).toBe(before);
    }
    expect(warnings).toEqual(
      ['does not match', 'expired on', 'does not exist'].map((cause) =>
        expect.stringMatching(`keeps its old key and certificates: .*node.pem.*${cause}`),
      ),
    );
    write('node.pem', other.keystore);
    await poll(2);
    expect(files.principal).toBe('User:CN=other');
  });

  test('a certificate that is not valid yet is taken up when it is', async () => {
    const { write, files, poll, time } = await watched();
    time.shiftMs = -2 * 86_400_000;
    write('node.pem', other.keystore);
    await poll(3);
    expect(files.principal).toBe('User:CN=node');
    time.shiftMs = 0;
    await poll(1);
    expect(files.principal).toBe('User:CN=other');
  });
});
