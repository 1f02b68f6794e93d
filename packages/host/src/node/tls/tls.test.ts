import { afterEach, expect, test } from 'vitest';
import type { Socket } from '../../network.ts';
import type { ClientAuth, DialTls, TlsOptions } from '../../tls/options.ts';
import { createNodeHost } from '../node-host.ts';
import { CertificateAuthority } from './certificates.ts';

const authority = new CertificateAuthority('Ours');
const foreign = new CertificateAuthority('Theirs');
const trusted = authority.certificate;
const node = authority.issue({ subject: 'node' });
const alice = authority.issue({ subject: 'CN=alice,OU=a\\, b,O=Example' });

let host = createNodeHost();
afterEach(() => {
  host.close();
  host = createNodeHost();
});

/** An echo server. `outcomes` has each handshake's subject or failure. */
async function serve(clientAuth: ClientAuth = 'none', changes: TlsOptions = {}) {
  const state = { options: { identity: node, trusted, ...changes } as TlsOptions };
  const outcomes: unknown[] = [];
  const { port } = await host.network.listen(
    { host: '127.0.0.1', port: 0 },
    (socket, handshake) =>
      void handshake!.then(
        (subject) => {
          outcomes.push(subject);
          socket.read({
            nextBuffer: () => undefined,
            onBytes: (bytes) => socket.write([Buffer.from(bytes)], () => {}),
            onClose() {},
          });
        },
        ({ code, message }) => outcomes.push(`${code}: ${message}`),
      ),
    { clientAuth, current: () => state.options },
  );
  const endpoint = { host: '127.0.0.1', port };
  const dial = (options: Partial<DialTls> = {}) =>
    host.network.connect(endpoint, 30_000, { trusted, verifies: 'host', ...options });
  return { state, outcomes, endpoint, dial };
}

function echo(socket: Socket, sent = Buffer.from('hello, server')) {
  return new Promise<Buffer>((resolve, reject) => {
    const received: Buffer[] = [];
    let count = 0;
    socket.read({
      nextBuffer: () => undefined,
      onBytes(bytes) {
        received.push(Buffer.from(bytes));
        if ((count += bytes.length) >= sent.length) resolve(Buffer.concat(received));
      },
      onClose: (error) => reject(error ?? new Error('closed')),
    });
    socket.write([sent], () => {});
  });
}

test("bytes pass both ways, and the server learns the client's subject", async () => {
  const { dial, outcomes } = await serve('required');
  const sent = host.random.bytes(3_000_000);
  expect((await echo(await dial({ identity: alice }), sent)).equals(sent)).toBe(true);
  expect(outcomes).toEqual(['CN=alice,OU=a\\, b,O=Example']);
});

test.for(['TLSv1.2', 'TLSv1.3'] as const)("a client's certificate is judged under %s", async (protocol) => {
  const expired = authority.issue({ subject: 'late', validForMs: -1000 });
  const forged = new CertificateAuthority('Ours').issue({ subject: 'mallory' });
  const cases = [
    ['required', undefined, /^tls: the peer showed no certificate/],
    ['required', expired, /^tls: the peer's certificate has expired \("CN=late", issued by "CN=Ours"/],
    ['required', forged, /^tls: the peer's certificate is not signed by a trusted authority/],
    [
      'requested',
      foreign.issue({ subject: 'eve' }),
      /not signed by a trusted authority \("CN=eve", issued by "CN=Theirs"/,
    ],
  ] as const;
  for (const [clientAuth, identity, cause] of cases) {
    const { dial, outcomes } = await serve(clientAuth, { protocols: [protocol] });
    await expect(dial({ identity }).then(echo)).rejects.toThrow();
    await expect.poll(() => outcomes).toEqual([expect.stringMatching(cause)]);
  }
  for (const [clientAuth, identity] of [
    ['requested', undefined],
    ['none', alice],
  ] as const) {
    const { dial, outcomes } = await serve(clientAuth, { protocols: [protocol] });
    await echo(await dial({ identity }));
    expect(outcomes).toEqual([undefined]);
  }
});

test("a server's certificate is judged, as it is at each connection", async () => {
  const { dial, state } = await serve();
  const failure = (message: RegExp) => ({ code: 'tls', message: expect.stringMatching(message) });
  state.options = { identity: foreign.issue({ subject: 'node' }) };
  await expect(dial({ verifies: 'chain' })).rejects.toMatchObject(failure(/not signed by a trusted/));
  state.options = { identity: authority.issue({ subject: 'node', validForMs: -1000 }) };
  await expect(dial()).rejects.toMatchObject(failure(/has expired/));
  state.options = { identity: authority.issue({ subject: 'node', hosts: ['elsewhere'] }) };
  await expect(dial()).rejects.toMatchObject(
    failure(/is for "DNS:elsewhere", and not for the host 127.0.0.1/),
  );
  await echo(await dial({ verifies: 'chain' }));
  await echo(await dial({ serverName: 'elsewhere' }));
  await echo(await dial({ trusted: undefined, verifies: 'nothing' }));
  await expect(dial({ trusted: undefined })).rejects.toMatchObject(failure(/not signed by a trusted/));
});

test('a chain may end at a root or at a trusted intermediate', async () => {
  const intermediate = new CertificateAuthority('Middle', authority);
  const { dial } = await serve('none', { identity: intermediate.issue({ subject: 'node' }) });
  await echo(await dial());
  await echo(await dial({ trusted: intermediate.certificate }));
  await expect(dial({ trusted: foreign.certificate })).rejects.toMatchObject({ code: 'tls' });
});

test('plaintext on a TLS port is named as such', async () => {
  const { endpoint, outcomes } = await serve();
  const frame = Buffer.from('0000000e0012000000000001000474657374', 'hex');
  await expect(echo(await host.network.connect(endpoint, 30_000), frame)).rejects.toThrow();
  await expect.poll(() => outcomes).toEqual(['tls: the peer does not speak TLS, and may be using plaintext']);
});

test('versions and suites must overlap', async () => {
  const suite = 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384';
  const { dial, outcomes } = await serve('none', { cipherSuites: [suite] });
  await echo(await dial({ cipherSuites: [suite, 'TLS_AES_128_GCM_SHA256'] }));
  await expect(dial({ protocols: ['TLSv1.3'] })).rejects.toThrow('no version of TLS in common');
  await expect(
    dial({ cipherSuites: ['TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256'] }),
  ).rejects.toMatchObject({ code: 'tls' });
  await expect.poll(() => outcomes.at(-1)).toMatch('no cipher suite in common');
  await expect(dial({ cipherSuites: ['ALL'] })).rejects.toThrow('"ALL" is not the standard name');
  await expect(dial({ cipherSuites: [suite], protocols: ['TLSv1.3'] })).rejects.toThrow(
    'none of the cipher suites is for TLSv1.3',
  );
});

test('a refusal is still a refusal, and silence in the handshake is a timeout', async () => {
  const listener = await host.network.listen({ host: '127.0.0.1', port: 0 }, () => {});
  const endpoint = { host: '127.0.0.1', port: listener.port };
  const options = { trusted, verifies: 'host' } as const;
  await expect(host.network.connect(endpoint, 50, options)).rejects.toMatchObject({ code: 'timed-out' });
  listener.close();
  await expect(host.network.connect(endpoint, 30_000, options)).rejects.toMatchObject({ code: 'refused' });
});
