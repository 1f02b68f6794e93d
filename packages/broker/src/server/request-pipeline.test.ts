import { setImmediate } from 'node:timers/promises';
import { Lease, ProtocolError } from '@lograft/protocol';
import { expect, test, vi } from 'vitest';
import { RequestPipeline } from './request-pipeline.ts';
import { echo, NOTHING, OtherEcho, startServer } from './server.fixture.ts';

const numbered = (prefix: string, length: number) =>
  Array.from({ length }, (_, index) => `${prefix}${index}`);

test('a slow request holds back those behind it, but no other connection', async () => {
  const { connect, started, finish, outstanding } = await startServer();
  const [client, other] = [await connect(), await connect()];
  const labels = ['slow', 'b', 'c', 'd', 'e'];
  await client.send(...labels.map((label) => echo(label)));
  await other.send(echo('other'));
  expect([started, client.replies(), other.replies()]).toEqual([['slow', 'other'], [], ['other']]);

  await finish('slow');
  expect(client.replies()).toEqual(labels);
  expect(outstanding()).toEqual(NOTHING);
});

test('a request that has taken effect lets the next of its API start, and still answers first', async () => {
  const { connect, started, held, finish, usedBytes, pass } = await startServer();
  const client = await connect();
  await client.send(
    echo('slow', { paddingBytes: 10_000 }),
    echo('b'),
    echo('c', { api: OtherEcho }),
    echo('d'),
  );
  held('slow').call.letNextStart();
  await pass();
  expect([started, client.replies()]).toEqual([['slow', 'b'], []]);
  expect(usedBytes()).toBeLessThan(1000);

  await finish('slow');
  expect(client.replies()).toEqual(['slow', 'b', 'c', 'd']);
});

test('the end of an earlier request does not let a later one overtake', async () => {
  const { connect, started, held, finish } = await startServer();
  await (await connect()).send(echo('slow1'), echo('slow2'), echo('c'));
  held('slow1').call.letNextStart();
  await finish('slow1');
  expect(started).toEqual(['slow1', 'slow2']);
});

test('only so many requests wait for their turn to answer', async () => {
  const { connect, started, held, finish, pass } = await startServer();
  const client = await connect();
  const labels = ['slow', ...numbered('r', 400)];
  await client.send(...labels.map((label) => echo(label)));
  held('slow').call.letNextStart();
  await pass();
  expect(started).toHaveLength(256);
  await finish('slow');
  expect(client.replies()).toEqual(labels);
});

test('a long run of requests is cut into slices, between which the event loop turns', async () => {
  const { connect, started, host, world } = await startServer();
  const client = await connect();
  // Each request takes a millisecond.
  vi.spyOn(host.clock, 'monotonicMs').mockImplementation(() => started.length);
  const startedCounts = [0];
  world.afterEachEvent(() => startedCounts.push(started.length));
  const labels = numbered('r', 30);
  await client.send(...labels.map((label) => echo(label)));
  const perEvent = startedCounts.map((count, index) => count - (startedCounts[index - 1] ?? 0));
  expect(Math.max(...perEvent)).toBeLessThanOrEqual(2);
  expect(client.replies()).toEqual(labels);
});

test('more reads in the same turn earn a connection no more time', async () => {
  let [nowMs, startedCount] = [0, 0];
  const turnEnds: (() => void)[] = [];
  const pipeline = new RequestPipeline(
    { monotonicMs: () => nowMs, endOfTurn: (callback: () => void) => turnEnds.push(callback) },
    { onFrameDone() {}, onProgress() {} },
    {},
    {
      async dispatch() {
        nowMs += 0.125;
        startedCount += 1;
      },
    },
    Infinity,
  );
  for (let read = 0; read < 10; read++) {
    for (let index = 0; index < 3; index++) pipeline.push(new Lease(Buffer.alloc(1)), { apiKey: 0 });
    await setImmediate();
  }
  // The first was alone when it came, and a slice holds eight.
  expect(startedCount).toBe(9);
  turnEnds.shift()!();
  await setImmediate();
  expect(startedCount).toBe(17);
});

test('reading stops while requests cannot start', async () => {
  const { connect, finish, usedBytes, outstanding } = await startServer();
  const client = await connect();
  const labels = numbered('r', 50);
  await client.send(echo('slow'), ...labels.map((label) => echo(label, { paddingBytes: 100_000 })));
  expect(usedBytes()).toBeLessThan(1_500_000);
  await finish('slow');
  expect([client.replies(), outstanding()]).toEqual([['slow', ...labels], NOTHING]);
});

test.each(['reads again', 'hangs up'])(
  'a client that does not read is served no further until it %s',
  async (end) => {
    const { connect, started, pass, outstanding } = await startServer();
    const client = await connect();
    const labels = numbered('r', 20);
    client.socket.pause();
    await client.send(...labels.map((label) => echo(label, { replyBytes: 200_000 })));
    expect(started.length).toBeLessThan(6);

    if (end === 'reads again') client.socket.resume();
    else client.socket.close();
    await pass(2000);
    expect([client.replies(), outstanding()]).toEqual([end === 'reads again' ? labels : [], NOTHING]);
  },
);

test('a request with no reply leaves no gap in the replies', async () => {
  const { connect } = await startServer();
  const client = await connect();
  await client.send(echo('a'), echo('silent'), echo('c'));
  expect(client.replies()).toEqual(['a', 'c']);
});

test('requests that arrived whole still run after their client has closed, as acks=0 needs', async () => {
  const { connect, started, held, finish, pass, outstanding } = await startServer();
  const client = await connect();
  const labels = ['slow', ...numbered('silent', 5)];
  await client.send(...labels.map((label) => echo(label)), echo('torn').subarray(0, -1));
  client.socket.close();
  await pass();
  let hasHeardOfClose = false;
  held('slow').call.caller.onClose(() => (hasHeardOfClose = true));

  await finish('slow');
  expect([started, hasHeardOfClose, outstanding()]).toEqual([labels, true, NOTHING]);
});

test('a protocol error closes the connection, and nothing behind it runs', async () => {
  const { connect, started, held, pass, warnings, outstanding } = await startServer();
  const client = await connect();
  await client.send(echo('slow'), echo('b'));
  held('slow').fail(new ProtocolError('that was wrong'));
  await pass();
  expect([client.isClosed, started, outstanding()]).toEqual([true, ['slow'], NOTHING]);
  expect(warnings()).toEqual([expect.stringMatching(/from client:\d+: that was wrong/)]);
});

test('any other error stops the node', async () => {
  const { world, machine, connect, held } = await startServer();
  await (await connect()).send(echo('slow'));
  const [bug, failure] = [new TypeError('a bug'), machine.expectFailure()];
  held('slow').fail(bug);
  expect(await world.run(failure)).toBe(bug);
});
