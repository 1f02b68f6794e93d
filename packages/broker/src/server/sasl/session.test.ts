import {
  ApiVersions,
  Connection,
  createLogIn,
  decodeResponse,
  ErrorCode,
  SASL_MECHANISMS,
  SaslAuthenticate,
  SaslHandshake,
  type SaslMechanism,
  saltPassword,
  SCRAM,
  SCRAM_MECHANISMS,
  scramKeys,
  scramSalt,
} from '@lograft/protocol';
import { expect, test, vi } from 'vitest';
import { Echo, echo, frameOf, NOTHING, PeerEcho, PORTS, startServer } from '../server.fixture.ts';

const DELAY_MS = 1000;
const MAX_RECEIVE_BYTES = 512 * 1024;

const handshake = (mechanism: string, version = 1) => frameOf(SaslHandshake, version, { mechanism });
const token = (text: string) => frameOf(SaslAuthenticate, 1, { authBytes: Buffer.from(text) });
const lengthOf = (sizeBytes: number) => Buffer.from(sizeBytes.toString(16).padStart(8, '0'), 'hex');
const bare = (text: string) => Buffer.concat([lengthOf(text.length), Buffer.from(text)]);

/** alice is a SCRAM user, pat is known by the settings, and each has the password `secret of` and the name. */
async function startSaslServer({ lifetimeMs = 0, mechanisms = [...SASL_MECHANISMS], ...limits } = {}) {
  const sasl = {
    sessionLifetimesMs: new Map(mechanisms.map((each) => [each, lifetimeMs])),
    plainUsers: new Map([['pat', 'secret of pat']]),
    maxReceiveBytes: MAX_RECEIVE_BYTES,
    failureDelayMs: DELAY_MS,
  };
  const secured = { protocol: 'SASL_PLAINTEXT', authenticates: true, sasl };
  const fixture = await startServer({
    listeners: [
      { ...secured, name: 'CLIENT', bind: { host: '', port: PORTS.client }, isController: false },
      { ...secured, name: 'CONTROLLER', bind: { host: '', port: PORTS.controller }, isController: true },
    ],
    nodeLogins: [{ username: 'node', password: 'secret of node' }],
    ...limits,
  });
  const { world, host, clientHost, image } = fixture;
  const salting = { salt: scramSalt(host.random.bytes(17)), iterations: 4096 };
  const credentials = await world.run(
    Promise.all(
      SCRAM_MECHANISMS.map(async (mechanism) => ({
        mechanism: SCRAM[mechanism].code,
        ...salting,
        ...scramKeys(mechanism, await saltPassword(host.work, mechanism, 'secret of alice', salting)),
      })),
    ),
  );
  image.users.replay({ kind: 'decoyKey', value: { key: host.random.bytes(32) } });
  image.users.replay({ kind: 'user', value: { name: 'alice', id: 'a', isSuperUser: false, credentials } });

  async function open(port = PORTS.client) {
    const options = { clientId: 'test', connectTimeoutMs: 1000 };
    const connection = await world.run(Connection.open(clientHost, { host: 'server', port }, options));
    const body = (label: string) => ({ label, padding: [], replyBytes: 0 });
    return {
      logIn: (mechanism: SaslMechanism, username: string, password = `secret of ${username}`) =>
        world.run(createLogIn(clientHost, { mechanism, username, password })(connection, 5000)),
      ask: (label: string, api = Echo) => world.run(connection.request(api, 1, body(label), 5000)),
    };
  }
  return { ...fixture, open };
}

test.each(SASL_MECHANISMS)(
  'by %s, a wrong password and an unknown name are told apart only in the log',
  async (mechanism) => {
    const { open, world, host, warnings, started } = await startSaslServer();
    const hashing = vi.spyOn(host.work, 'run');
    async function refusalOf(username: string) {
      const client = await open();
      const startMs = world.nowMs;
      hashing.mockClear();
      const error = await client.logIn(mechanism, username, 'a secret guess').catch((each: Error) => each);
      await expect(client.ask('stranger')).rejects.toThrow(Error);
      return {
        error,
        delays: Math.floor((world.nowMs - startMs) / DELAY_MS),
        hashings: hashing.mock.calls.length,
      };
    }
    const known = await refusalOf('alice');
    expect(known).toMatchObject({ error: { error: 'SASL_AUTHENTICATION_FAILED' }, delays: 1 });
    expect(await refusalOf('nobody\n')).toEqual(known);
    expect(warnings()).toEqual([
      expect.stringMatching(/failed, as the password is wrong for "alice"$/),
      expect.stringMatching(/failed, as there is no user "nobody\\n"$/),
    ]);

    const client = await open();
    await client.logIn(mechanism, 'alice');
    await client.ask('alice');
    expect(started).toEqual(['alice']);
    expect(JSON.stringify(world.trace.lines)).not.toContain('secret');
  },
);

test("an unknown name's challenge has a real one's form, and a salt of its own that never changes", async () => {
  const { connect } = await startSaslServer();
  async function saltingOf(name: string) {
    const client = await connect();
    await client.send(handshake('SCRAM-SHA-256'), token(`n,,n=${name},r=abc`));
    const { authBytes } = decodeResponse(SaslAuthenticate, 1, client.frames[1]!.bytes).body;
    const [, salt, iterations] = /^r=abc[\w-]{32},s=(.+),i=(\d+)$/.exec(authBytes.toString())!;
    return `${atob(salt!)} ${iterations}`;
  }
  for (const name of ['alice', 'nobody']) expect(await saltingOf(name)).toMatch(/^[\da-z]{23,26} 4096$/);
  expect(await saltingOf('nobody')).toBe(await saltingOf('nobody'));
  expect(await saltingOf('nobody')).not.toBe(await saltingOf('no one'));
});

test('after a handshake of version 0 the tokens are bare, and success by PLAIN is an empty frame', async () => {
  const { world, clientHost, started, pass } = await startSaslServer();
  async function answerTo(password: string) {
    const socket = await world.run(clientHost.network.connect({ host: 'server', port: PORTS.client }, 1000));
    let received = Buffer.of();
    let isClosed = false;
    socket.read({
      nextBuffer: () => undefined,
      onBytes: (bytes) => (received = Buffer.concat([received, bytes])),
      onClose: () => (isClosed = true),
    });
    socket.write([handshake('PLAIN', 0), bare(`\0pat\0${password}`), echo(`silent ${password}`)], () => {});
    await pass(2 * DELAY_MS);
    return { afterHandshake: received.subarray(4 + received.readInt32BE()).toString('hex'), isClosed };
  }
  expect(await answerTo('secret of pat')).toEqual({ afterHandshake: '00000000', isClosed: false });
  expect(await answerTo('guess')).toEqual({ afterHandshake: '', isClosed: true });
  expect(started).toEqual(['silent secret of pat']);
});

test.each<[RegExp, Buffer[]]>([
  [/API key 500 before logging in/, [echo('early')]],
  [/API key 1000 before logging in/, [echo('early', { api: PeerEcho })]],
  [/API key 36 before logging in/, [token('\0pat\0secret of pat')]],
  [
    /API key 500 in the middle of a login/,
    [handshake('SCRAM-SHA-256'), token('n,,n=alice,r=a'), echo('early')],
  ],
  [/began a login in the middle of another/, [handshake('PLAIN'), handshake('PLAIN')]],
  [/asked to log in by "GSSAPI", and the listener takes PLAIN, SCRAM/, [handshake('GSSAPI')]],
  [/asked to act as another user/, [handshake('PLAIN'), token('alice\0pat\0secret of pat')]],
  [/PLAIN message is malformed/, [handshake('PLAIN'), token('\0pat\0')]],
  [/asks for channel binding/, [handshake('SCRAM-SHA-256'), token('p=tls-unique,,n=alice,r=a')]],
  [
    /does not answer the challenge/,
    [handshake('SCRAM-SHA-256'), token('n,,n=alice,r=a'), token(`c=biws,r=a,p=${btoa('p'.repeat(32))}`)],
  ],
  [/over the limit of 524288/, [lengthOf(MAX_RECEIVE_BYTES + 1)]],
  [/8 requests without logging in/, Array.from({ length: 9 }, () => frameOf(ApiVersions, 0, {}))],
])('a connection is closed, with the cause %s', async (cause, frames) => {
  const { connect, pass, warnings, started, outstanding } = await startSaslServer();
  const client = await connect();
  await client.send(...frames, echo('behind'));
  await pass(2 * DELAY_MS);
  expect(client.isClosed).toBe(true);
  expect(warnings()).toEqual([expect.stringMatching(cause)]);
  expect(started).toEqual([]);
  expect(outstanding()).toEqual(NOTHING);
});

test('ApiVersions may come first, and a large request may follow right behind the login', async () => {
  const { connect, started } = await startSaslServer();
  const client = await connect();
  const large = echo('large', { paddingBytes: 2 * MAX_RECEIVE_BYTES });
  await client.send(
    frameOf(ApiVersions, 0, {}),
    handshake('PLAIN'),
    token('\0alice\0secret of alice'),
    large,
  );
  expect(decodeResponse(ApiVersions, 0, client.frames[0]!.bytes).body.errorCode).toBe(ErrorCode.NONE);
  expect(started).toEqual(['large']);
});

test('a session is renewed by logging in again, and otherwise ends at its next request', async () => {
  const { open, pass, started, warnings } = await startSaslServer({ lifetimeMs: 3000 });
  const client = await open();
  expect(await client.logIn('SCRAM-SHA-512', 'alice')).toBe(3000);
  await pass(4000);
  await client.logIn('SCRAM-SHA-512', 'alice');
  await client.ask('renewed');
  await pass(4000);
  expect(warnings()).toEqual([]);
  await expect(client.ask('expired')).rejects.toThrow(Error);
  expect(started).toEqual(['renewed']);
  expect(warnings()).toEqual([expect.stringContaining('connections.max.reauth.ms')]);
});

test.each<[RegExp, SaslMechanism, string, string?]>([
  [/renew the session of "alice" as "pat"/, 'PLAIN', 'pat'],
  [/its session began with PLAIN/, 'SCRAM-SHA-256', 'alice'],
  [/the password is wrong/, 'PLAIN', 'alice', 'guess'],
])('a renewal is refused, with the cause %s', async (cause, ...login) => {
  const { open, warnings } = await startSaslServer({ lifetimeMs: 30_000 });
  const client = await open();
  await client.logIn('PLAIN', 'alice');
  await expect(client.logIn(...login)).rejects.toMatchObject({ error: 'SASL_AUTHENTICATION_FAILED' });
  expect(warnings()).toEqual([expect.stringMatching(cause)]);
});

test('nothing that was sent behind a failed renewal is served', async () => {
  const { connect, pass, started } = await startSaslServer({ lifetimeMs: 30_000 });
  const client = await connect();
  const login = (password: string) => [handshake('PLAIN'), token(`\0pat\0${password}`)];
  await client.send(...login('secret of pat'), echo('before'), ...login('guess'), echo('after'));
  await pass(2 * DELAY_MS);
  expect(started).toEqual(['before']);
  expect(client.isClosed).toBe(true);
});

test("the node's own login opens only the listener for nodes, and there does not expire", async () => {
  const { open, pass } = await startSaslServer({ lifetimeMs: 3000 });
  await expect((await open()).logIn('SCRAM-SHA-256', 'node')).rejects.toThrow(/invalid credentials/);
  const peer = await open(PORTS.controller);
  await peer.logIn('SCRAM-SHA-256', 'node');
  await pass(4000);
  expect(await peer.ask('peer', PeerEcho)).toMatchObject({ label: 'peer' });
});

test('a broker that has not caught up hangs up rather than refuse, since clients give up at a refusal', async () => {
  const { open, readiness } = await startSaslServer();
  readiness.whenServing = Promise.resolve(false);
  await expect((await open()).logIn('SCRAM-SHA-256', 'newcomer')).rejects.toMatchObject({ code: 'reset' });
});

test('guesses are hashed one at a time, not at all once their sender has gone, and hold up no known password', async () => {
  const { open, connect, host, pass } = await startSaslServer();
  await (await open()).logIn('PLAIN', 'alice');
  const guessers = [];
  for (let count = 0; count < 5; count++) guessers.push(await connect());
  const hashing = vi
    .spyOn(host.work, 'run')
    .mockImplementation(
      () => new Promise((resolve) => void host.clock.after(3000, () => resolve(new Uint8Array(64)))),
    );
  for (const { socket } of guessers) socket.write([handshake('PLAIN'), token('\0alice\0guess')], () => {});
  await pass();

  await (await open()).logIn('PLAIN', 'alice');
  expect(hashing).toHaveBeenCalledTimes(1);
  for (const { socket } of guessers) socket.close();
  await pass(20_000);
  expect(hashing).toHaveBeenCalledTimes(1);
});

test('a thousand stalled logins keep no client out, and are closed in the end', async () => {
  const { open, world, clientHost, pass, server } = await startSaslServer();
  const dial = () => clientHost.network.connect({ host: 'server', port: PORTS.client }, 1000);
  for (const socket of await world.run(Promise.all(Array.from({ length: 1100 }, dial)))) {
    socket.read({ nextBuffer: () => undefined, onBytes() {}, onClose() {} });
    socket.write([handshake('PLAIN')], () => {});
  }
  const client = await open();
  await client.logIn('SCRAM-SHA-256', 'alice');
  await pass(12_000);
  await client.ask('still here');
  expect(server['connections'].size).toBe(1);
});

test("a user who logs in at the controller's listener cannot use up the memory that nodes need", async () => {
  const { open, connect } = await startSaslServer({ maxQueuedRequestBytes: 10_000 });
  const before = await open(PORTS.controller);
  await before.logIn('PLAIN', 'node');
  await before.ask('first', PeerEcho);

  const user = await connect(PORTS.controller);
  await user.send(handshake('PLAIN'), token('\0pat\0secret of pat'));
  await user.send(echo('never whole', { paddingBytes: 50_000 }).subarray(0, -1));
  const after = await open(PORTS.controller);
  await after.logIn('PLAIN', 'node');
  for (const label of ['second', 'third'])
    for (const node of [before, after]) expect(await node.ask(label, PeerEcho)).toMatchObject({ label });
});
