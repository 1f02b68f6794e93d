import { describe, expect, test } from 'vitest';
import { BufferPool } from '../buffer-pool.ts';
import { bytes, defineApi, string } from '../schema/index.ts';
import { Connection, type ConnectionOptions, isConnectionError } from './connection.ts';
import { decodeRequest, encodeResponse } from './headers.ts';
import { type Behaviour, PEER, reply, twoMachines } from './peer.fixture.ts';

const Echo = defineApi({
  name: 'Echo',
  key: 9999,
  versions: { min: 0, max: 1 },
  flexibleFrom: 1,
  request: { data: bytes, note: string.default('') },
  response: { data: bytes },
});
const OPTIONS = { clientId: 'test', connectTimeoutMs: 1000 };
const HELLO = { data: Buffer.from('hello') };
const TIMEOUT_MS = 5000;

const echo: Behaviour = (request, socket) =>
  reply(socket, encodeResponse(Echo, request, decodeRequest(Echo, request.version, request.frame)));
const silence: Behaviour = () => {};

async function connected(behaviour: Behaviour, options: Partial<ConnectionOptions> = {}, seed = 1) {
  const scene = twoMachines(seed);
  await scene.startPeer(behaviour);
  const connection = await scene.world.run(Connection.open(scene.client, PEER, { ...OPTIONS, ...options }));
  return { ...scene, connection, ask: () => connection.request(Echo, 1, HELLO, TIMEOUT_MS) };
}

test.each([1, 2, 3, 4, 5])('pipelined requests each get their own reply, to keep (seed %i)', async (seed) => {
  const { world, connection } = await connected(echo, { pool: new BufferPool() }, seed);
  const payloads = [0, 1, 5000, 700_000, 3, 5000, 40_000, 40_000].map((sizeBytes, index) =>
    Buffer.alloc(sizeBytes, `payload ${index}.`),
  );
  const replies = await world.run(
    Promise.all(payloads.map((data, index) => connection.request(Echo, index % 2, { data }, TIMEOUT_MS))),
  );
  expect(replies.map(({ data }, index) => data.equals(payloads[index]!))).not.toContain(false);
  await world.advance(2 * TIMEOUT_MS);
  expect(connection.isOpen).toBe(true);
});

test("a leased reply's memory goes back to the pool when released", async () => {
  const pool = new BufferPool();
  const { world, connection } = await connected(echo, { pool });
  const data = Buffer.alloc(20_000);
  const { response, frame } = await world.run(connection.requestLeased(Echo, 1, { data }, TIMEOUT_MS));
  frame.release();
  expect(pool.lease(20_000).bytes.buffer).toBe(response.data.buffer);
});

test('a request without a reply does not disturb the next', async () => {
  const versions: number[] = [];
  const { world, connection, ask } = await connected((request, socket) => {
    versions.push(request.version);
    if (request.version === 1) echo(request, socket);
  });
  await world.run(connection.send(Echo, 0, HELLO));
  expect(await world.run(ask())).toEqual(HELLO);
  expect(versions).toEqual([0, 1]);
});

test('a send waits while the peer does not read, and no longer than the connection lasts', async () => {
  const { world, connection, machine } = await connected(silence);
  machine.pause();
  const sent = connection.send(Echo, 1, { data: Buffer.alloc(4_000_000) });
  await expect(world.run(sent, 60_000)).rejects.toThrow(/deadlock|not done/);
  connection.close();
  await world.run(sent);
});

test('a request that cannot be encoded fails alone', async () => {
  const { world, connection, ask } = await connected(echo);
  const tooLong = connection.request(Echo, 1, { ...HELLO, note: 'x'.repeat(40_000) }, TIMEOUT_MS);
  await expect(tooLong).rejects.toThrow('too long to send');
  expect(await world.run(ask())).toEqual(HELLO);
});

test('opening tells a refusal from silence', async () => {
  const { world, client } = twoMachines(1);
  const open = () => world.run(Connection.open(client, PEER, OPTIONS));
  await expect(open()).rejects.toMatchObject({ code: 'refused' });
  world.network.isolate(PEER.host);
  await expect(open()).rejects.toMatchObject({ code: 'timed-out' });
});

describe('the connection closes, and every request fails for the same reason, when the peer', () => {
  const sends =
    (wire: string): Behaviour =>
    (_request, socket) =>
      reply(socket, [Buffer.from(wire, 'latin1')]);

  test.each<[string, Behaviour, string]>([
    ['is silent', silence, 'no answer to Echo within 5000 ms'],
    ['stops in the middle of a frame', sends('\0\0\x01\0half'), 'no answer to Echo'],
    ['hangs up', (_request, socket) => socket.close(), 'the peer closed the connection'],
    [
      'skips a reply',
      (request, socket) => request.correlationId > 1 && echo(request, socket),
      'out of order',
    ],
    ['is a web server', sends('HTTP/1.1 400 Bad Request\r\n'), 'speaks HTTP'],
    ['declares too long a reply', sends('\0\0\x03\xe9'), 'over the limit of 1000'],
    ['sends a body that does not parse', sends('\0\0\0\x06\0\0\0\x01\0\x7f'), 'a field needs 126 bytes'],
  ])('%s', async (_name, behaviour, cause) => {
    const { world, connection, ask, sockets } = await connected(behaviour, { maxResponseBytes: 1000 });
    const errors = await world.run(Promise.all([ask(), ask()].map((asked) => asked.catch((error) => error))));
    const reason = await connection.closed;
    expect(reason.message).toContain(cause);
    expect(isConnectionError(reason)).toBe(true);
    expect(errors).toEqual([reason, reason]);
    await expect(ask()).rejects.toBe(reason);
    await world.runUntil(() => sockets.size === 0);
  });
});

test('a reply to nothing closes the connection, and leaves the reply before it good', async () => {
  const { world, connection, ask } = await connected((request, socket) => {
    echo(request, socket);
    echo(request, socket);
  });
  expect(await world.run(ask())).toEqual(HELLO);
  expect((await world.run(connection.closed)).message).toContain('a request that was not made');
});

test("an idle connection learns of its peer's death", async () => {
  const { world, connection, machine } = await connected(echo);
  machine.kill();
  expect(await world.run(connection.closed)).toMatchObject({ code: 'reset' });
  expect(connection.isOpen).toBe(false);
});

test('closing fails what is in flight, and a reply that was on its way is ignored', async () => {
  const { world, connection, ask } = await connected((request, socket) => {
    echo(request, socket);
    connection.close();
  });
  await expect(world.run(ask())).rejects.toThrow('closed on this side');
  await world.advance(2 * TIMEOUT_MS);
});
