import { OperatorError } from '@lograft/host';
import { ApiVersions, BufferPool, decodeResponse, ErrorCode } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { Echo, echo, frameOf, NOTHING, OtherEcho, PeerEcho, PORTS, startServer } from './server.fixture.ts';
import { Server } from './server.ts';

const prefixed = (length: number, body = Buffer.of()) => Buffer.concat([Buffer.of(0, 0, 0, length), body]);

test.each([
  ['an empty frame', PORTS.client, prefixed(0), /is empty/],
  ['a frame over the limit', PORTS.client, Buffer.of(127, 0, 0, 0), /over the limit/],
  ['half a header', PORTS.client, prefixed(3, Buffer.alloc(3)), /too short/],
  ['half a body', PORTS.client, prefixed(16, echo('label').subarray(4, 20)), /./],
  ['an unknown API', PORTS.client, echo('a', { api: { ...Echo, key: 499 } }), /API key 499/],
  ['too new a version', PORTS.client, echo('a').fill(3, 7, 8), /version 3 of Echo/],
  ['too old a version', PORTS.client, echo('a').fill(0, 7, 8), /version 0 of Echo/],
  ["a node's API from a client", PORTS.client, echo('a', { api: PeerEcho }), /not served on this listener/],
  ["a client's API on the controller listener", PORTS.controller, echo('a'), /not served on this listener/],
])('%s costs the connection, and one line that says why', async (_, port, bytes, cause) => {
  const { connect, started, warnings, outstanding } = await startServer();
  const client = await connect(port);
  await client.send(bytes, echo('behind'));
  expect([client.isClosed, started, outstanding()]).toEqual([true, [], NOTHING]);
  expect(warnings()).toEqual([expect.stringMatching(cause)]);
});

describe('ApiVersions', () => {
  async function ask(port: number, frame: Buffer, version: number) {
    const client = await (await startServer()).connect(port);
    await client.send(frame);
    const { errorCode, apiKeys } = decodeResponse(ApiVersions, version, client.frames[0]!.bytes).body;
    return { errorCode, keys: apiKeys.map(({ apiKey }) => apiKey) };
  }

  test('lists what this listener serves, and no more', async () => {
    const frame = frameOf(ApiVersions, 0, {});
    expect((await ask(PORTS.client, frame, 0)).keys).toEqual([ApiVersions.key, Echo.key, OtherEcho.key]);
    expect((await ask(PORTS.controller, frame, 0)).keys).toEqual([ApiVersions.key, PeerEcho.key]);
  });

  test('of a version from the future is refused in version 0, with the versions to try', async () => {
    expect(await ask(PORTS.client, frameOf(ApiVersions, 0, {}).fill(99, 7, 8), 0)).toEqual({
      errorCode: ErrorCode.UNSUPPORTED_VERSION,
      keys: [ApiVersions.key],
    });
  });
});

test.each([true, false])(
  'an early client waits to hear that serving is %s, and a node does not',
  async (isServing) => {
    const { connect, readiness, pass } = await startServer();
    let announce: (isServing: boolean) => void = () => {};
    readiness.whenServing = new Promise((resolve) => (announce = resolve));
    const [client, peer] = [await connect(), await connect(PORTS.controller)];
    await client.send(echo('early'));
    await peer.send(echo('peer', { api: PeerEcho }));
    expect([client.replies(), peer.replies()]).toEqual([[], ['peer']]);

    announce(isServing);
    await pass();
    expect([client.replies(), client.isClosed]).toEqual(isServing ? [['early'], false] : [[], true]);
  },
);

describe('a partial frame', () => {
  test('times out, however steadily it trickles', async () => {
    const { connect, warnings, outstanding } = await startServer();
    const client = await connect();
    const frame = echo('a', { paddingBytes: 100 });
    let sentBytes = 0;
    while (!client.isClosed && sentBytes < frame.length)
      await client.send(frame.subarray(sentBytes, ++sentBytes));
    expect(sentBytes).toBeGreaterThanOrEqual(20);
    expect([warnings(), outstanding()]).toEqual([
      [expect.stringMatching(/incomplete after 10000 ms/)],
      NOTHING,
    ]);
  });

  test('has its own time, even if every read ends inside one', async () => {
    const { connect } = await startServer();
    const client = await connect();
    const [head, tail] = [echo('a').subarray(0, 10), echo('a').subarray(10)];
    await client.send(head);
    for (let count = 0; count < 50; count++) await client.send(Buffer.concat([tail, head]));
    expect([client.isClosed, client.frames.length]).toEqual([false, 50]);
  });

  test('is not timed while the server declines to read it', async () => {
    const { connect, pass, finish } = await startServer();
    const client = await connect();
    await client.send(echo('slow'), ...Array.from({ length: 3 }, () => echo('a', { paddingBytes: 600_000 })));
    await pass(30_000);
    await finish('slow');
    expect(client.replies()).toEqual(['slow', 'a', 'a', 'a']);
  });
});

test('an idle connection is closed quietly, but not one that is active or waits for a reply', async () => {
  const { connect, pass, warnings } = await startServer();
  const [idle, active, waiting] = [await connect(), await connect(), await connect()];
  await waiting.send(echo('slow'));
  await pass(55_000);
  await active.send(echo('a'));
  expect(idle.isClosed).toBe(false);
  await pass(10_000);
  expect([idle.isClosed, active.isClosed, waiting.isClosed, warnings()]).toEqual([true, false, false, []]);
});

test.each([
  ['their own listener', 'CONTROLLER', PORTS.controller],
  ["the clients' listener", 'PLAINTEXT', PORTS.client],
])(
  'max.connections turns away clients until one leaves, and never nodes on %s',
  async (_, peerListenerName, port) => {
    const { connect, pass, warnings, outstanding } = await startServer({
      maxConnections: 1,
      peerListenerName,
    });
    const [first, second, peer] = [await connect(), await connect(), await connect(port)];
    await second.send(echo('second'));
    await peer.send(echo('peer', { api: PeerEcho }));
    expect([second.isClosed, second.replies(), peer.replies()]).toEqual([true, [], ['peer']]);
    expect(warnings()).toEqual([expect.stringMatching(/max.connections \(1\)/)]);

    first.socket.close();
    await pass();
    const third = await connect();
    await third.send(echo('third'));
    expect([third.replies(), outstanding()]).toEqual([['third'], NOTHING]);
  },
);

test('a port in use is an error that names the listener and the port', async () => {
  const { world, host, config } = await startServer();
  const listening = world.run(new Server(host, config, new BufferPool()).listen([], () => undefined));
  await expect(listening).rejects.toThrow(OperatorError);
  await expect(listening).rejects.toThrow(/PLAINTEXT listener .* port 9092 is already in use/);
});

test('closing drops the connections and their waiting requests, and refuses new ones', async () => {
  const { server, connect, started, finish, outstanding } = await startServer();
  const client = await connect();
  await client.send(echo('slow'), echo('waiting'));
  server.close();
  await finish('slow');
  expect([client.isClosed, started, outstanding()]).toEqual([true, ['slow'], NOTHING]);
  await expect(connect()).rejects.toMatchObject({ code: 'refused' });
});
